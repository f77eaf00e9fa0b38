"""Totals by key that add up over batches: the sum of two is what their rows would have given together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from windtunnel.matrix.intervals import Groups, Mean


def _grouped(frame: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, Groups]:
    """The first row of each distinct key, and each row's place among those."""
    codes = np.zeros(len(frame), dtype=np.intp)
    for key in keys:
        own, distinct = frame[key].array.factorize(use_na_sentinel=False)
        if len(distinct) > 1:
            codes = pd.factorize(codes * len(distinct) + own)[0]
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return firsts, Groups(codes, len(firsts))


def grouped(frame: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, Groups]:
    """The distinct keys in order of appearance, and each row's place among them."""
    firsts, groups = _grouped(frame, keys)
    return frame[keys].iloc[firsts].reset_index(drop=True), groups


def locate(frame: pd.DataFrame, among: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """For each row of `frame`, the place of its keys in `among`, or −1."""

    def tuples(table: pd.DataFrame, rows: Any) -> Iterable[tuple[Any, ...]]:
        return zip(*(table[key].array[rows].tolist() for key in keys), strict=True)

    places = {key: place for place, key in enumerate(tuples(among, slice(None)))}
    firsts, groups = _grouped(frame, keys)
    return np.array([places.get(key, -1) for key in tuples(frame, firsts)], dtype=np.intp)[groups.codes]


@dataclass(frozen=True)
class Means:
    """The mean of some columns for each row of `keys`."""

    keys: pd.DataFrame
    columns: Mapping[str, Mean]

    @classmethod
    def of(
        cls, frame: pd.DataFrame, keys: list[str], where_given: Mapping[str, Any] | None = None, **every: Any
    ) -> "Means":
        """A NaN makes the mean of `every` NaN. The columns of `where_given` leave it out."""
        distinct, groups = grouped(frame, keys)
        columns = {name: Mean.of(values, groups) for name, values in every.items()}
        for name, values in (where_given or {}).items():
            given = ~np.isnan(values)
            columns[name] = Mean.of(values[given], groups._replace(codes=groups.codes[given]))
        return cls(distinct, columns)

    def __getitem__(self, name: str) -> Mean:
        return self.columns[name]

    def at(self, keys: pd.DataFrame) -> "Means":
        """For these keys. One that never appeared has no values."""
        places = locate(keys, self.keys, list(self.keys))
        return Means(keys, {name: mean.at(places) for name, mean in self.columns.items()})

    def __add__(self, other: "Means") -> "Means":
        if other.keys.empty:
            return self
        if not self.keys.equals(other.keys):
            keys = grouped(pd.concat([self.keys, other.keys]), list(self.keys))[0]
            return self.at(keys) + other.at(keys)
        return Means(self.keys, {name: mean + other[name] for name, mean in self.columns.items()})


@dataclass(frozen=True)
class Firsts:
    """The first row of each key, with the `count` of its rows.

    With `most`, only so many are kept of those that differ in the last key alone. Their counts stay exact.
    """

    rows: pd.DataFrame
    keys: list[str]
    most: int | None

    @classmethod
    def of(cls, frame: pd.DataFrame, keys: list[str], most: int | None = None) -> "Firsts":
        firsts, groups = _grouped(frame, keys)
        rows = frame.iloc[firsts].assign(count=groups.sum(frame.get("count")).astype(int))
        if most is not None:
            rows = rows.groupby(_grouped(rows, keys[:-1])[1].codes).head(most)
        return cls(rows.reset_index(drop=True), keys, most)

    def __add__(self, other: "Firsts") -> "Firsts":
        if self.rows.empty or other.rows.empty:
            return other if self.rows.empty else self
        return Firsts.of(pd.concat([self.rows, other.rows]), self.keys, self.most)
