"""The checks that need the model's own draws."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri, stdtrit

from windtunnel.core.arrays import Floats
from windtunnel.core.result import Alarm
from windtunnel.models.media.fitted import Flat
from windtunnel.models.media.model import EFFECT_TAIL
from windtunnel.models.media.problem import Problem, Structure

_FALSE_ALARMS = 0.005
_LEAST_CONTRACTION = 0.6
_LEAST_SERIES_SHARE = 0.05


def model_alarms(problem: Problem, structure: Structure, sites: Flat, replicated: Floats) -> Iterator[Alarm]:
    yield _predictive_check(problem.data.column(problem.data.outcome), replicated)
    yield _prior_dominated(problem, contraction(problem, structure, sites))
    if problem.tests is not None:
        yield _experiment_conflict(problem, structure, sites)


def _limit(tests: int) -> float:
    return float(-ndtri(_FALSE_ALARMS / 2 / tests))


def _predictive_check(outcome: Floats, replicated: Floats) -> Alarm:
    series = np.vstack([outcome, replicated])
    features = {
        "spread": series.std(1),
        "highest period": series.max(1),
        "lowest period": series.min(1),
        "change from one period to the next": np.abs(np.diff(series)).mean(1),
    }
    scores = {name: abs(x[0] - x[1:].mean()) / x[1:].std() for name, x in features.items()}
    worst = max(scores, key=scores.__getitem__)
    return Alarm(
        "predictive_check",
        bool(scores[worst] > _limit(len(scores))),
        statistic=float(scores[worst]),
        subject=worst,
        message=f"Outcomes simulated from the fit do not match the real one in its {worst}.",
        remedy="Plot the fit against the outcome, and add a control for what it misses.",
    )


def contraction(problem: Problem, structure: Structure, sites: Flat) -> Floats:
    """Per channel, the share of its contribution's prior variance that the data removed."""
    # Widths of intervals stand in for SDs, which a mere trimming of the prior's heavy tail would halve.
    ends = np.array([0.05, 0.95])
    prior = problem.effect_scale * np.ptp(stdtrit(EFFECT_TAIL, ends if structure.signed else (1 + ends) / 2))
    ordered = np.sort(sites["mean_effect"], axis=0)
    lower, upper = ordered[(ends * len(ordered)).astype(int)]
    return 1 - ((upper - lower) / prior) ** 2


def _prior_dominated(problem: Problem, learned: Floats) -> Alarm:
    names = [name for name, share in zip(problem.names, learned, strict=True) if share < _LEAST_CONTRACTION]
    return Alarm(
        "prior_dominated",
        bool(names),
        statistic=float(learned.min()),
        subject=problem.names[learned.argmin()],
        message=f"The data says little about {', '.join(names)}: the estimate is mostly the prior.",
        remedy="Vary that spend more, with some dark periods, or run a lift test.",
    )


def _experiment_conflict(problem: Problem, structure: Structure, sites: Flat) -> Alarm:
    """Each readout against what the fit would predict without it, in SDs of their difference."""
    assert problem.tests is not None
    channels = [test.channel for test in problem.data.experiments]
    predicted = sites["predicted_readouts"]
    # A fit that has seen a readout is pulled towards it, which shrinks the gap's variance to this.
    variance = np.maximum(1 - predicted.var(0), _LEAST_SERIES_SHARE)
    gaps = (predicted.mean(0) - problem.tests.readouts) / np.sqrt(variance)
    if structure.overruled:
        index = [problem.names.index(name) for name in channels]
        apart = predicted * (sites["fitted_amplitude"] / sites["amplitude"])[:, index]
        free = np.isin(channels, list(structure.overruled))
        gaps = np.where(free, (apart.mean(0) - problem.tests.readouts) / np.sqrt(1 + apart.var(0)), gaps)
    worst = int(np.abs(gaps).argmax())
    return Alarm(
        "experiment_conflict",
        bool(abs(gaps[worst]) > _limit(len(gaps))),
        statistic=float(gaps[worst]),
        subject=channels[worst],
        message=(
            f"The time series puts {channels[worst]}'s effect {'above' if gaps[worst] > 0 else 'below'} what "
            "its experiment found, by more than chance allows. One of the two is biased."
        ),
        remedy="Check the test's dates, totals and standard error. If they hold, doubt the other channels.",
    )
