"""User-days on a music service: how much of what discovery does to listening goes through satisfaction?"""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
from pydantic import Field
from scipy.special import expit

from windtunnel.core.arrays import Floats
from windtunnel.core.options import Names
from windtunnel.dgp.graph.nodes import Node
from windtunnel.dgp.graph.world import MOST_ROWS, Drawn, GraphWorld

_SHARES = {"top50": 0.5, "top40": 0.4, "top30": 0.3, "top25": 0.25}
# Each definition of satisfaction, with the SD of its error against a signal of about 1.
_DEFINITIONS = {"composite": 0.3, "survey": 0.45, "completion": 0.6, "saves": 0.8, "thumbs": 1.0}
_SQUASH = 0.45  # Log-odds of satisfaction per unit of contentment.
_TYPICAL_SATISFACTION = 0.55
_DOSE_PER_POINT = 0.55  # Makes the gap in mean score across a threshold worth about one treatment.


class DiscoveryWorld(GraphWorld):
    """One hidden appetite drives all three outcomes, and the effects are sized in plays."""

    rows: int = Field(8000, ge=200, le=MOST_ROWS)
    treatment: str = "top30"
    outcome: str = "plays"
    mediator: str | None = "satisfaction"
    true_mediator: str | None = "satisfaction"
    covariates: Names | None = ("history", "recent", "tenure", "new_user", "weekend", "day")
    cluster: str | None = "user"
    cluster_size: int = Field(10, ge=1)
    score: str = Field("discovery", description="The continuous score that the treatments are cut from.")
    placebos: Names = Field(
        ("past_plays", "past_hours", "past_satisfaction"), description="Columns fixed before the treatment."
    )

    effect: Drawn = Field((1.0, 3.0), description="The plays that the treatment adds directly.")
    mediator_effect: Drawn = Field((-0.6, -0.2), description="Its effect on satisfaction, in noise SDs.")
    mediator_slope: Drawn = Field((3.0, 9.0), description="Plays per unit of satisfaction, which is 0 to 1.")
    dose: float = Field(
        0.0, ge=0, le=1, description="At 0 only being in the top 30% matters; at 1 the score itself acts."
    )
    interaction: float = Field(0.0, description="What the treatment adds to satisfaction's slope.")
    hidden_cause: float = Field(0.0, description="How much an unlogged mood lifts satisfaction and plays.")
    intermediate: float = Field(
        0.0, description="How much skipping, which the treatment raises, moves satisfaction and its slope."
    )
    skew: float = Field(0.0, ge=0, le=2, description="The log-normal shape of satisfaction's lower tail.")
    curve: float = Field(0.0, description="How many times steeper plays fall among the dissatisfied.")
    thin_support: float = Field(0.0, description="Extra SDs of satisfaction that treated new users lose.")
    outlier: float = Field(0.0, ge=0, description="Plays that a bot adds to the first row.")

    def declare(self) -> Mapping[str, Node]:
        return {
            **self._baseline(),
            **self._treatments(),
            **self._mediators(),
            **self._outcomes(),
            **self.nodes,
        }

    def _baseline(self) -> dict[str, Node]:
        return {
            "history": Node(per_cluster=True),
            "tenure": Node(per_cluster=True),
            "new_user": Node(kind="logistic", intercept=-1.4, per_cluster=True),
            "day": Node(equation=lambda row, cluster_size: row % cluster_size),
            "weekend": Node(equation=lambda day: day % 7 >= 5),
            "recent": Node(terms={"history": 0.6}, sd=0.8),
            # Each user's own level of score, satisfaction and plays. They are unrelated, so confound nothing.
            **{trait: Node(per_cluster=True, hidden=True) for trait in ("curiosity", "temper", "habit")},
            "past_plays": Node(intercept=11, terms={"history": 1.5, "tenure": 0.3, "habit": 0.8}, sd=2),
            "past_hours": Node(intercept=2.7, terms={"history": 0.3, "recent": 0.1, "habit": 0.2}, sd=0.5),
            "past_satisfaction": Node(intercept=0.55, terms={"history": 0.03, "temper": 0.04}, sd=0.06),
            "mood": Node(hidden=True),
        }

    def _treatments(self) -> dict[str, Node]:
        causes = {"history": 0.35, "recent": 0.25, "tenure": -0.15, "weekend": 0.3, "day": 0.02}
        return {
            "discovery": Node(terms=causes | {"curiosity": 0.3}, sd=0.85),
            **{
                name: Node(kind="threshold", of="discovery", top=top, dose=True)
                for name, top in _SHARES.items()
            },
            "exposure": _sum({"top30": 1 - self.dose, "discovery": _DOSE_PER_POINT * self.dose}),
        }

    def _mediators(self) -> dict[str, Node]:
        causes = {"history": 0.25, "recent": 0.15, "tenure": 0.1, "weekend": 0.2, "temper": 0.35}
        traps = {
            "mood": 0.6 * self.hidden_cause,
            "skipping": -self.intermediate,
            "exposure*new_user": -self.thin_support,
        }
        return {
            "skipping": Node(kind="logistic", intercept=-1, terms={"exposure": 1.5, "history": 0.2}),
            "whim": Node(equation=_skewed, hidden=True),
            "contentment": _sum(causes | traps | {"exposure*mediator_effect": 1, "whim": 0.94}, 0.5),
            "satisfaction": Node(equation=lambda contentment: expit(_SQUASH * contentment)),
            **{name: Node(equation=partial(_measured, error=error)) for name, error in _DEFINITIONS.items()},
        }

    def _outcomes(self) -> dict[str, Node]:
        causes = {
            "history": 1.0,
            "recent": 0.6,
            "tenure": 0.3,
            "new_user": -0.5,
            "weekend": 1.0,
            "day": -0.05,
        }
        effects = {"exposure*effect": 1, "enjoyment*mediator_slope": 1}
        traps = {
            "exposure*enjoyment": self.interaction,
            "mood": self.hidden_cause,
            "skipping": 1.5 * self.intermediate,
            "skipping*enjoyment": 8 * self.intermediate,
        }
        return {
            "enjoyment": Node(equation=_enjoyment, hidden=True),
            "appetite": _sum(causes | effects | traps | {"habit": 0.8}, 11),
            "plays": Node(equation=_plays, expected=_rate, noise="uniform"),
            "active_days": Node(
                equation=_active_days, expected=lambda appetite: 7 * _daily_chance(appetite), noise="uniform"
            ),
            "hours": Node(
                equation=lambda appetite, noise: _rate(appetite) / 4 * np.exp(0.25 * noise - 0.25**2 / 2),
                expected=lambda appetite: _rate(appetite) / 4,
            ),
        }


def _sum(terms: Mapping[str, float], intercept: float = 0.0) -> Node:
    """A hidden step with no noise of its own, and no arrow for a trap that is switched off."""
    live = {term: weight for term, weight in terms.items() if weight}
    return Node(terms=live, intercept=intercept, sd=0, hidden=True)


def _skewed(noise: Floats, skew: float) -> Floats:
    """Mean 0 and SD 1 at every `skew`, so that only the shape changes."""
    if not skew:
        return noise
    return -np.expm1(-skew * noise - skew**2 / 2) / np.sqrt(np.expm1(skew**2))


def _measured(contentment: Floats, noise: Floats, error: float = 0.0) -> Floats:
    return expit(_SQUASH * (contentment + error * noise))


def _enjoyment(satisfaction: Floats, curve: float) -> Floats:
    shortfall = 0.03 * np.logaddexp(0, (0.48 - satisfaction) / 0.03)
    return satisfaction - _TYPICAL_SATISFACTION - curve * shortfall


def _rate(appetite: Floats) -> Floats:
    return np.maximum(appetite, 0.1)


def _daily_chance(appetite: Floats) -> Floats:
    return np.minimum(_rate(appetite) / 24, 0.99)


def _plays(appetite: Floats, noise: Floats, row: np.ndarray, outlier: float) -> Floats:
    rate = _rate(appetite)
    most = int(rate.max() + 8 * np.sqrt(rate.max()))
    return _count(noise, np.exp(-rate), (rate / k for k in range(1, most + 1))) + outlier * (row == 0)


def _active_days(appetite: Floats, noise: Floats) -> Floats:
    chance = _daily_chance(appetite)
    return _count(noise, (1 - chance) ** 7, (chance / (1 - chance) * (8 - k) / k for k in range(1, 8)))


def _count(uniform: Floats, mass: Floats, ratios: Iterable[Floats]) -> Floats:
    """A count's quantile from its chance of zero and each next chance's ratio, far faster than SciPy's."""
    count, below = np.zeros(len(uniform)), mass.copy()
    for ratio in ratios:
        count += uniform > below
        mass = mass * ratio
        below += mass
    return count
