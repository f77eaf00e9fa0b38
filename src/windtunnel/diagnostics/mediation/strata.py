"""Ways to split the rows, one covariate at a time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

MOST_LEVELS = 10


class Strata(NamedTuple):
    codes: np.ndarray
    """Each row's position in `labels`."""
    labels: list[str]

    def totals(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.codes, values, len(self.labels))

    def crossed(self, other: "Strata") -> "Strata":
        labels = [f"{first}, {second}" for first in self.labels for second in other.labels]
        return Strata(self.codes * len(other.labels) + other.codes, labels)


def everyone(rows: int) -> Strata:
    return Strata(np.zeros(rows, dtype=np.intp), ["all rows"])


def strata_of(column: pd.Series, parts: int = 3) -> Strata:
    """The levels of a category or of a number with few values; otherwise `parts` ranges of equal size."""
    # The first rows nearly always show that a number has many values, and counting them all is slow.
    many = (len(pd.unique(part)) > MOST_LEVELS for part in (column.iloc[:1000], column))
    if not (pd.api.types.is_numeric_dtype(column) and any(many)):
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        return Strata(codes, [f"{column.name} = {_short(level)}" for level in levels])
    values = column.to_numpy(dtype=np.float64)
    cuts = quantile_cuts(values, parts)
    ends = [values.min(), *cuts, values.max()]
    labels = [f"{column.name} {ends[part]:.4g} to {ends[part + 1]:.4g}" for part in range(len(cuts) + 1)]
    return Strata(np.searchsorted(cuts, values), labels)


def quantile_cuts(values: np.ndarray, parts: int) -> np.ndarray:
    """The distinct inner edges of `parts` ranges of equal size."""
    return np.unique(np.sort(values)[np.arange(1, parts) * len(values) // parts])


def _short(level: object) -> str:
    return f"{level:.6g}" if isinstance(level, float) else str(level)
