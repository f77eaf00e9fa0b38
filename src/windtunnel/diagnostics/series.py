"""A fit's residuals, prepared once for all the alarms that read them.

How an estimator made its fitted values is unknown, so the alarms regress its residuals on the terms that a
media model would have fitted. What is left has a known distribution, whatever the estimator did with those
terms. Terms that it fitted beyond them leave less in the residuals, and make an alarm rarer.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf, dtrtrs

from windtunnel.core.arrays import Floats
from windtunnel.core.data import MediaData
from windtunnel.core.design import design_matrix, standardise, start_up, trend_and_season
from windtunnel.core.response import carry_over, carryover_weights, lagged, saturate
from windtunnel.core.result import Result

_FEWEST_DEGREES = 8
_DAYS_A_YEAR = 365.25
_HARMONICS = 2
_WEEKLY_DECAY = 0.4
_CARRYOVER_DAYS = 42
_MOST_MEMORY = 0.95
_COLLINEAR = 1e-9
_EXACT_FIT = 1e-12


class Projection(NamedTuple):
    basis: Floats
    """(period, term), orthonormal."""
    residuals: Floats

    @property
    def degrees(self) -> int:
        return self.basis.shape[0] - self.basis.shape[1]

    @property
    def variance(self) -> float:
        return float(self.residuals @ self.residuals) / self.degrees

    def remainder(self, columns: Floats) -> Floats:
        return columns - self.basis @ (self.basis.T @ columns)


def project(values: Floats, terms: Floats) -> Projection:
    """Least squares on columns of similar scale. On tall ones, a pivoted Cholesky is far quicker than QR."""
    factor, pivots, rank, _ = dpstrf(terms.T @ terms, tol=_COLLINEAR * len(terms))
    basis = dtrtrs(factor[:rank, :rank], terms.T[pivots[:rank] - 1], trans=1)[0].T
    return Projection(basis, values - basis @ (basis.T @ values))


class Series:
    """Media data with fitted values."""

    def __init__(self, data: MediaData, result: Result, fitted: Floats) -> None:
        self.data, self.result, self.fitted = data, result, fitted
        self.dates = data.dates
        self.outcome = data.column(data.outcome)
        self.errors = self.outcome - fitted
        self.spend = np.array([data.column(channel) for channel in data.channels])
        """(channel, period)"""
        self.period_days = data.period_days

    @property
    def testable(self) -> bool:
        """Whether enough noise is left, after the usual terms, to test anything."""
        plain = self.plain
        return plain.degrees >= _FEWEST_DEGREES and plain.variance > _EXACT_FIT * float(self.outcome.var())

    @cached_property
    def calendar(self) -> Floats:
        """A constant, the trend, the yearly season and the fading effect of earlier spend."""
        # Within a fraction of a year, the harmonics would stand in for any slow movement at all.
        years = len(self.dates) * self.period_days / _DAYS_A_YEAR
        waves = trend_and_season(self.dates, min(_HARMONICS, round(2 * years))).values
        return np.column_stack([np.ones(len(waves)), waves, start_up(self.dates)[:, :2]])

    @cached_property
    def exposure(self) -> Floats:
        """(period, channel): spend under a middling carryover and saturation, standardised."""
        ages = np.arange(0, _CARRYOVER_DAYS, self.period_days) / 7
        carried = carry_over(lagged(self.spend, len(ages)), carryover_weights(_WEEKLY_DECAY, ages))
        usual = np.abs(carried).mean(1, keepdims=True)
        return standardise(saturate(np.abs(carried) / np.where(usual > 0, usual, 1.0)).T)

    @cached_property
    def controls(self) -> tuple[Floats, list[str]]:
        """Standardised terms and their names; none if they are so many that the fit must have shrunk them."""
        design = design_matrix(self.data.frame, self.data.controls)
        kept = len(design.terms) if len(design.terms) < len(self.dates) / 3 else 0
        return standardise(design.values[:, :kept]), design.terms[:kept]

    @cached_property
    def terms(self) -> Floats:
        return np.column_stack([self.calendar, self.exposure, self.controls[0]])

    @cached_property
    def plain(self) -> Projection:
        return project(self.errors, self.terms)

    @cached_property
    def autocorrelation(self) -> tuple[float, float, float]:
        """The residuals' lag-one autocorrelation, then its exact mean and SD under independent noise."""
        basis, residuals = self.plain
        degrees = self.plain.degrees
        # With A the symmetric lag matrix and M the residual maker, the moments need tr(MA) and tr(MAMA).
        shifted = np.zeros_like(basis)
        shifted[1:] += basis[:-1] / 2
        shifted[:-1] += basis[1:] / 2
        inner = basis.T @ shifted
        mean = -np.trace(inner) / degrees
        second = (len(basis) - 1) / 2 - 2 * np.vdot(shifted, shifted) + np.vdot(inner, inner)
        variance = 2 * (second - degrees * mean**2) / (degrees * (degrees + 2))
        return float(residuals[1:] @ residuals[:-1] / (residuals @ residuals)), mean, float(np.sqrt(variance))

    @cached_property
    def memory(self) -> float:
        """The noise's AR(1) coefficient, corrected for the part that fitting hides."""
        seen, expected, _ = self.autocorrelation
        return float(np.clip((seen - expected) * (1 + 4 / self.plain.degrees), 0, _MOST_MEMORY))

    def whiten(self, values: Floats) -> Floats:
        """The Prais–Winsten filter along the first axis, which turns AR(1) noise into independent noise."""
        filtered = values.copy()
        filtered[1:] -= self.memory * values[:-1]
        filtered[0] *= np.sqrt(1 - self.memory**2)
        return filtered

    @cached_property
    def white(self) -> Projection:
        """The regression again, allowing for autocorrelated noise."""
        return project(self.whiten(self.errors), self.whiten(self.terms)) if self.memory else self.plain
