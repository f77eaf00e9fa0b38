"""Everything in the outcome that is not media, as columns with Normal priors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from windtunnel.core.arrays import Floats
from windtunnel.core.data import MediaData
from windtunnel.core.design import design_matrix, standardise, start_up, trend_and_season
from windtunnel.core.errors import InputError
from windtunnel.models.media.likelihood import Candidates
from windtunnel.models.media.model import Baseline
from windtunnel.models.media.options import MediaPriors

WIDE = 2.0
"""The prior SD of trend, season and other calendar terms, in SDs of the outcome."""
MOST_WAVES = 200
_INTERCEPT = 10.0
_DEFAULT_NONZERO = 3
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Columns:
    """A baseline's columns, each already multiplied by its prior SD. Controls come first."""

    fixed: Floats
    selectable: Floats
    terms: list[str]
    """The names of the controls in `fixed`, then of those in `selectable`."""
    per_unit: Floats
    """What turns each named term's coefficient into outcome SDs per unit of the control."""
    inclusion: float
    slab_scale: float
    flexible: Floats | None = None
    """Columns whose prior SD is in multiples of the noise, times one learned factor."""
    padded_to: int = 1
    """Padding the basis to a multiple of this many rows lets unlike baselines share a compilation."""

    @cached_property
    def factors(self) -> tuple[Floats, Floats, Floats]:
        left, values, right = np.linalg.svd(self.fixed, full_matrices=False)
        return left.T, values, right

    @cached_property
    def flexible_factors(self) -> tuple[Floats, Floats, Floats]:
        """As `factors`, of the part of the flexible columns that the fixed ones cannot express."""
        assert self.flexible is not None
        basis = self.factors[0]
        rest = self.flexible - basis.T @ (basis @ self.flexible)
        spectrum, turn = np.linalg.eigh(rest.T @ rest)
        kept = spectrum > _NEGLIGIBLE * spectrum.max(initial=0)
        values = np.sqrt(spectrum[kept])
        return (rest @ turn[:, kept] / values).T, values, turn[:, kept].T

    @cached_property
    def baseline(self) -> Baseline:
        basis, values, _ = self.factors
        fixed, flexible = values**2, None
        if self.flexible is not None:
            further, sizes, _ = self.flexible_factors
            basis = np.vstack([basis, further])
            padding = -len(basis) % self.padded_to
            basis = np.pad(basis, ((0, padding), (0, 0)))
            flexible = np.pad(sizes**2, (len(fixed), padding))
            fixed = np.pad(fixed, (0, len(basis) - len(fixed)))
        candidates = None
        if self.selectable.size:
            along = self.selectable.T @ basis.T
            across = self.selectable.T - along @ basis
            candidates = Candidates(along, across, across @ across.T)
        return Baseline(basis, fixed, flexible, candidates, self.inclusion, self.slab_scale)


def standard_columns(data: MediaData, priors: MediaPriors, level: float) -> Columns:
    """Controls, intercept and calendar terms. `level` is the outcome's size in its own SDs."""
    design = design_matrix(data.frame, data.controls)
    exempt = np.array(
        [priors.selection == "none" or name in data.confounders for name in design.sources], bool
    )
    order = np.argsort(~exempt, kind="stable")
    controls, spread = standardise(design.values), design.values.std(0)
    per_unit = np.where(exempt, priors.control_scale, 1.0) / np.where(spread > 0, spread, np.inf)
    dates = data.dates
    calendar = trend_and_season(dates, priors.harmonics).values[:, 0 if priors.trend else 1 :]
    if data.period_days < 2:
        calendar = np.hstack([calendar, indicators(dates.astype(int) % 7)[:, 1:]])
    intercept = np.full((len(calendar), 1), _INTERCEPT * level)
    return Columns(
        fixed=np.hstack(
            [priors.control_scale * controls[:, exempt], intercept, WIDE * calendar, start_up(dates)]
        ),
        selectable=controls[:, ~exempt],
        terms=[design.terms[index] for index in order],
        per_unit=per_unit[order],
        inclusion=_inclusion(priors.expected_nonzero, int((~exempt).sum())),
        slab_scale=priors.control_scale,
    )


def _inclusion(expected: float | None, count: int) -> float:
    if expected is None or count == 0:
        return min(_DEFAULT_NONZERO / max(count, 1), 0.5)
    if expected >= count:
        raise InputError(
            f"expected_nonzero is {expected:g}, but must be under the number of controls that are not "
            f"confounders, which is {count}."
        )
    return expected / count


def indicators(codes: np.ndarray) -> Floats:
    return (codes[:, None] == np.unique(codes)).astype(np.float64)


def weeks_of_year(data: MediaData) -> np.ndarray:
    """Each period's week of the year, from 0 to 51, or its month if periods are that long."""
    dates = data.dates
    if data.period_days > 20:
        return dates.astype("datetime64[M]").astype(int) % 12
    return np.minimum((dates - dates.astype("datetime64[Y]")).astype(int) // 7, 51)


def drift_columns(periods: int, persistence: float = 1.0) -> Floats:
    """An AR(1) process of unit variance, or at a persistence of 1 a random walk, as its slowest waves."""
    frequencies = np.pi * np.arange(1, min(periods, MOST_WAVES + 1)) / periods
    spectrum = 1 / (1 + persistence**2 - 2 * persistence * np.cos(frequencies))
    return np.cos(np.outer(np.arange(periods) + 0.5, frequencies)) * np.sqrt(2 * spectrum / spectrum.sum())
