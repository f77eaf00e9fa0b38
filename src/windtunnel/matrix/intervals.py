"""Monte Carlo intervals for means and shares, of one sample or of many at once.

Every `alpha` is the chance of missing on one side, so 0.05 gives the 90% interval.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import betaincinv, stdtrit

ALPHA = 0.05

_MOST_STRETCH = 2  # Further out, Hall's cubic nears its turning point and one outlier sends it anywhere.


class Measured(Protocol):
    """Numbers with their Monte Carlo uncertainty. Each is NaN where there are too few replicates."""

    @property
    def n(self) -> Any: ...

    @property
    def value(self) -> Any: ...

    def interval(self, alpha: float = ALPHA) -> tuple[Any, Any]: ...


class Groups(NamedTuple):
    """Which of `size` samples each value belongs to."""

    codes: np.ndarray
    size: int

    def sum(self, values: Any = None) -> np.ndarray:
        return np.bincount(self.codes, values, self.size).astype(np.float64)

    def mean(self, values: Any) -> np.ndarray:
        return divide(self.sum(values), self.sum())


def divide(top: Any, bottom: Any) -> Any:
    """NaN where the divisor is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)


def _grouped(values: Any, groups: Groups | None) -> tuple[np.ndarray, Groups]:
    values = np.asarray(values, dtype=np.float64)
    return values, Groups(np.zeros(len(values), dtype=np.intp), 1) if groups is None else groups


def linearised_ratio(top: Any, bottom: Any, means: tuple[Any, Any] | None = None) -> np.ndarray:
    """A value for each replicate, with the mean and the Monte Carlo error of mean(top) / mean(bottom).

    `means` gives those two, where these values are only part of a sample.
    """
    dividend, divisor = means or (np.mean(top), np.mean(bottom))
    ratio = divide(dividend, divisor)
    return ratio + divide(top - ratio * bottom, divisor)


def _unit(variance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(variance == 0, 1, variance))


@dataclass(frozen=True)
class Mean:
    n: np.ndarray
    value: np.ndarray
    variance: np.ndarray
    skew: np.ndarray

    @classmethod
    def of(cls, values: Any, groups: Groups | None = None) -> "Mean":
        values, groups = _grouped(values, groups)
        n = groups.sum()
        value = divide(groups.sum(values), n)
        centred = values - value[groups.codes]
        variance = divide(groups.sum(centred * centred), n)
        standard = centred / _unit(variance)[groups.codes]
        return cls(n, value, variance, divide(groups.sum(standard * standard * standard), n))

    def __add__(self, other: "Mean") -> "Mean":
        """Of both samples together. The moments stay centred, so a large mean costs them no precision."""
        sizes, *moments = map(np.stack, zip(vars(self).values(), vars(other).values(), strict=True))
        values, variances, skews = np.where(sizes > 0, moments, 0)
        weights = divide(sizes, sizes.sum(0))
        value = np.where(self.value == other.value, self.value, (weights * values).sum(0))
        gaps = np.where(sizes > 0, values - value, 0)
        variance = (weights * (variances + gaps**2)).sum(0)
        spreads, gaps = np.sqrt(variances) / _unit(variance), gaps / _unit(variance)
        skew = (weights * (skews * spreads**3 + 3 * spreads**2 * gaps + gaps**3)).sum(0)
        return Mean(sizes.sum(0), value, variance, skew)

    def at(self, places: np.ndarray) -> "Mean":
        """Some of the samples. The place −1 is an empty one."""
        moments = (np.append(moment, np.nan)[places] for moment in (self.value, self.variance, self.skew))
        return Mean(np.append(self.n, 0)[places], *moments)

    @property
    def mcse(self) -> np.ndarray:
        return np.sqrt(divide(self.variance, self.n - 1))

    @property
    def hits(self) -> np.ndarray:
        """The number of ones, among zeros and ones."""
        return np.rint(self.n * self.value)

    def interval(self, alpha: float = ALPHA) -> tuple[Any, Any]:
        """Student's interval, stretched on the side of the long tail by Hall's transformation.

        Hall would also shorten the other side. A sample's skew is too noisy to earn that.
        """
        t = stdtrit(self.n - 1, 1 - alpha)
        below, above = (np.clip(reach, t, _MOST_STRETCH * t) for reach in (self._hall(t), -self._hall(-t)))
        return self.value - below * self.mcse, self.value + above * self.mcse

    def _hall(self, quantile: Any) -> Any:
        a = divide(self.skew, 3 * np.sqrt(self.n))
        shifted = quantile - a / 2
        root = np.cbrt(1 + 3 * a * shifted)
        return 3 * shifted / (root * root + root + 1)  # (root − 1) / a, but finite at zero skew.


@dataclass(frozen=True)
class Share:
    n: np.ndarray
    hits: np.ndarray

    @classmethod
    def of(cls, values: Any, groups: Groups | None = None) -> "Share":
        values, groups = _grouped(values, groups)
        return cls(groups.sum(), groups.sum(values))

    @property
    def value(self) -> np.ndarray:
        return divide(self.hits, self.n)

    @property
    def mcse(self) -> np.ndarray:
        return np.sqrt(divide(self.value * (1 - self.value), self.n))

    def interval(self, alpha: float = ALPHA) -> tuple[Any, Any]:
        """The exact interval of Clopper and Pearson."""
        hits = np.where(self.n > 0, self.hits, np.nan)
        misses = self.n - hits
        lower = np.where(hits == 0, 0.0, betaincinv(hits, misses + 1, alpha))
        return lower, np.where(misses == 0, 1.0, betaincinv(hits + 1, misses, 1 - alpha))


@dataclass(frozen=True)
class Size:
    """A mean of values that cannot be negative; with `root`, the square root of a mean of squares."""

    mean: Mean
    root: bool = False

    @property
    def n(self) -> np.ndarray:
        return self.mean.n

    @property
    def value(self) -> np.ndarray:
        return self._rooted(self.mean.value)

    def interval(self, alpha: float = ALPHA) -> tuple[Any, Any]:
        """A sample that happens to be small is also tight, so the spread is scaled up to the upper end."""
        value = self.mean.value
        lower, upper = self.mean.interval(alpha)
        reach = np.where(upper == value, 0, divide(upper - value, value))
        upper = value * (1 + reach + reach**2 + reach**3)  # value / (1 − reach), cut short to stay finite.
        return self._rooted(np.maximum(lower, 0)), self._rooted(upper)

    def _rooted(self, values: Any) -> Any:
        return np.sqrt(np.maximum(values, 0)) if self.root else values


@dataclass(frozen=True)
class Band:
    """The values from `lower` to `upper`, both included. NaN lies neither inside nor outside."""

    lower: float = -np.inf
    upper: float = np.inf

    def holds(self, lower: Any, upper: Any) -> Any:
        return (lower >= self.lower) & (upper <= self.upper)

    def excludes(self, lower: Any, upper: Any) -> Any:
        return (upper < self.lower) | (lower > self.upper)
