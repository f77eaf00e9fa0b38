"""A data set in the model's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from windtunnel.core.arrays import Floats
from windtunnel.core.data import MediaData
from windtunnel.core.errors import InputError
from windtunnel.core.estimands import Contrast, experiment_contrast, media_contrast, readout
from windtunnel.core.response import lagged
from windtunnel.models.media.baseline import Columns, standard_columns
from windtunnel.models.media.model import Channels, Contrasts, Curves, Lags, Tests, reach_and_swing
from windtunnel.models.media.options import MediaPriors

_MOST_KNOTS = 26
_REGISTER = 16  # Numbers in the widest vector register.


@dataclass(frozen=True)
class Structure:
    """One version of the model. None compiles a part out; False keeps it in, switched off."""

    columns: Columns
    delayed: bool | None = None
    hill: bool | None = None
    overruled: frozenset[str] | None = None
    signed: bool = False
    student_t: bool = False


class _RoughFit(NamedTuple):
    """With each curve at its prior's centre. Swings and means are in the swings' standard errors."""

    swings: Floats
    means: Floats
    errors: Floats
    noise: float


class Problem:
    """Channels are held in order of name, so that their order in the data changes nothing."""

    def __init__(self, data: MediaData, priors: MediaPriors, may_delay: bool) -> None:
        self.data, self.priors = data, priors
        self.names = sorted(data.channels)
        self.spend = data.spend
        outcome = data.column(data.outcome)
        _check(data, outcome, self.spend)
        self.centre, self.unit = outcome.mean(), outcome.std()
        self.outcome = (outcome - self.centre) / self.unit
        self.level = max(np.abs(outcome).mean() / self.unit, 1.0)
        self.typical = {name: path[path > 0].mean() for name, path in self.spend.items()}
        weeks = data.period_days / 7
        window = priors.carryover_weeks or (26 if may_delay else 13)
        lags = min(ceil(window / weeks - 0.01), len(outcome))
        # Decay is per week on weekly data. Otherwise its unit lies midway (in logs) between a week and a
        # period, so that one prior spans both fast daily decay and slow weekly decay.
        knots, self._hats = _interpolation(lags)
        spans = self._hats.sum(1) if len(knots) < lags else None
        self.lags = Lags((knots * np.sqrt(weeks)).astype(np.float32), spans)
        self.lagged = np.array([self.lag(name, self.spend[name]) for name in self.names])
        self.columns = standard_columns(data, priors, self.level)

    def lag(self, name: str, path: Floats) -> np.ndarray:
        each_lag = lagged((path / self.typical[name]).astype(np.float32), self._hats.shape[1])
        return each_lag if self.lags.spans is None else self._hats @ each_lag

    @cached_property
    def _padded(self) -> np.ndarray:
        """`lagged` in whole registers, since a ragged end slows each gradient."""
        *rest, periods = self.lagged.shape
        return np.concatenate([self.lagged, np.zeros((*rest, -periods % _REGISTER), np.float32)], axis=-1)

    @cached_property
    def effect_scale(self) -> Floats:
        equal = self.priors.split == "equal"
        weights = np.array([1.0 if equal else self.spend[name].sum() for name in self.names])
        return self.priors.media_share * self.level * weights / weights.sum()

    @cached_property
    def _rough(self) -> _RoughFit:
        ones = np.ones(len(self.names))
        decay = self.priors.decay_prior[0] / sum(self.priors.decay_prior)
        shapes = Curves(decay * ones, self.priors.half_saturation * ones).shape(self.lags, np)(self.lagged)
        basis = self.columns.factors[0]
        reach, swing = reach_and_swing(shapes, len(self.outcome), np)
        stacked = np.vstack([self.outcome, shapes / swing[:, None]])
        stacked -= stacked @ basis.T @ basis
        outcome, regressors = stacked[0], stacked[1:]
        noise = np.mean((outcome - np.linalg.lstsq(regressors.T, outcome)[0] @ regressors) ** 2) + 1e-8
        precision = regressors @ regressors.T / noise + np.diag((self.effect_scale * swing / reach) ** -2.0)
        covariance = np.linalg.inv(precision)
        errors = np.sqrt(np.diag(covariance))
        scores = covariance @ regressors @ outcome / noise / errors
        return _RoughFit(scores, scores * reach / swing, errors, np.sqrt(noise))

    @property
    def rough_scores(self) -> Floats:
        """Each effect over its standard error, before any curve is fitted."""
        return self._rough.swings

    @cached_property
    def _pinned(self) -> np.ndarray | None:
        if self.tests is None:
            return None
        channels = [self.names.index(test.channel) for test in self.data.experiments]
        return np.bincount(channels, self.tests.readouts**2, len(self.names)) > self.rough_scores**2

    def start(self, structure: Structure) -> dict[str, Any]:
        rough, least = self._rough, -np.inf if structure.signed else 0
        effect = rough.swings if self._pinned is None else np.where(self._pinned, rough.means, rough.swings)
        tested = rough.means * np.isin(self.names, list(structure.overruled or ()))
        return {
            "effect": effect.clip(least),
            "tested_effect": tested.clip(least),
            "noise": np.log(rough.noise),
        }

    @cached_property
    def tests(self) -> Tests | None:
        tests = self.data.experiments
        if not tests:
            return None
        paths = self._paths([experiment_contrast(test, self.spend, self.data.dates) for test in tests])
        errors = np.array([test.se for test in tests], dtype=np.float64)
        return Tests(paths.per(errors / self.unit), np.array([readout(test) for test in tests]) / errors)

    @cached_property
    def asked(self) -> tuple[Contrasts, Floats]:
        """The estimands' contrasts with weights near 1, and what turns each into the data's units."""
        paths = self._paths([media_contrast(name, self.spend) for name in self.data.estimands])
        sizes = np.abs(np.hstack([paths.weights, paths.recorded])).max(1)
        return paths.per(sizes), sizes * self.unit

    def arguments(self, structure: Structure) -> dict[str, Any]:
        priors, overruled = self.priors, structure.overruled
        channels = Channels(
            self._padded,
            self.lags,
            self.effect_scale,
            self._rough.errors,
            self._pinned,
            np.array(priors.decay_prior),
            np.array([np.log(priors.half_saturation), priors.half_saturation_spread]),
            None if structure.delayed is None else float(structure.delayed),
            None if structure.hill is None else float(structure.hill),
            None if overruled is None else np.array([name in overruled for name in self.names]),
        )
        shared = {"outcome": self.outcome, "tests": self.tests, "asked": self.asked[0]}
        return {"channels": channels, "baseline": structure.columns.baseline, **shared}

    def static(self, structure: Structure) -> dict[str, Any]:
        selection = self.priors.selection if structure.columns.selectable.size else "none"
        return {"selection": selection, "signed": structure.signed, "student_t": structure.student_t}

    def _paths(self, contrasts: Sequence[Contrast]) -> Contrasts:
        """Each distinct path once. The response is additive over channels, and zero without spend."""
        always = np.ones(len(self.outcome), dtype=bool)
        paths: dict[tuple[str, bytes, bytes], tuple[Floats, np.ndarray, Floats]] = {}
        recorded = np.zeros((len(contrasts), len(self.names)))
        for row, contrast in enumerate(contrasts):
            window = always if contrast.window is None else contrast.window
            for sign, plan in ((1, contrast.treated), (-1, contrast.untreated)):
                for name, path in plan.items():
                    if path is self.spend[name] and window is always:
                        recorded[row, self.names.index(name)] += sign * len(path) / contrast.per
                    elif path.any():
                        key = (name, path.tobytes(), window.tobytes())
                        weights = paths.setdefault(key, (path, window, np.zeros(len(contrasts))))[2]
                        weights[row] += sign / contrast.per
        keys = sorted(paths, key=lambda key: (key[0], paths[key][0].sum()))
        return Contrasts(
            np.array([self.names.index(key[0]) for key in keys], dtype=int),
            np.reshape([self.lag(key[0], paths[key][0]) for key in keys], (-1, *self.lagged.shape[1:])),
            np.array([paths[key][1] for key in keys], dtype=np.float32).reshape(-1, len(always)),
            np.reshape([paths[key][2] for key in keys], (-1, len(contrasts))).T,
            recorded,
        )


@cache
def _interpolation(lags: int) -> tuple[np.ndarray, np.ndarray]:
    """Knots, ever further apart, and the (knot, lag) weights that join them with straight lines.

    Carryover is smooth, so daily data needs far fewer knots than lags, and a gradient costs that much less.
    """
    knots = np.arange(lags)
    if lags > _MOST_KNOTS:
        knots = np.unique(np.geomspace(1, lags, _MOST_KNOTS).round().astype(int)) - 1
    hats = [np.interp(np.arange(lags), knots, unit) for unit in np.eye(len(knots))]
    return knots, np.array(hats, dtype=np.float32)


def _check(data: MediaData, outcome: Floats, spend: dict[str, Floats]) -> None:
    for role, columns in (("mediator", data.mediators), ("collider", data.colliders)):
        for name in columns:
            if name in data.controls:
                raise InputError(
                    f"{name!r} is declared a {role}, and adjusting for it would bias a total effect. "
                    "Leave it out of the controls."
                )
    if not np.ptp(outcome) > 0:
        raise InputError(f"The outcome {data.outcome!r} must be a number in every period, and must vary.")
    for name, path in spend.items():
        if not (path.min() >= 0 and path.max() > 0):
            raise InputError(f"Spend on {name!r} must be zero or more in every period, and not always zero.")
