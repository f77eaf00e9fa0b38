"""A suite lists cells and what each should show."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from itertools import product
from math import inf
from typing import Annotated, Any, ClassVar, Self

import pandas as pd
from pydantic import Field, model_validator

from windtunnel.core.errors import InputError, unknown
from windtunnel.core.options import Names, Options
from windtunnel.matrix.check import BandCheck, Check, VerdictCheck
from windtunnel.matrix.decision import looks
from windtunnel.matrix.intervals import Band
from windtunnel.matrix.measures import MEASURES
from windtunnel.matrix.score import CELL, CellKey
from windtunnel.matrix.settling import Trial
from windtunnel.matrix.stream import Source
from windtunnel.matrix.verdict import VERDICTS

FALSE_FAIL = 0.005
"""Shared among all the expectations of a suite. It is half the promised 1%, as far tails are inexact."""

Count = Annotated[int, Field(ge=2)]


class _Table(Options):
    setting_word: ClassVar[str] = "entry"


class Other(_Table):
    """Another cell, by what differs from this one."""

    world: str | None = None
    estimator: str | None = None


class Expectation(_Table):
    verdict: Names = ()
    measure: str | None = None
    of: Names = ()
    min: float | None = None
    max: float | None = None
    gate: bool = False
    against: Other | None = None
    pooled: bool = False

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        bounded = self.min is not None or self.max is not None
        if bool(self.verdict) == (self.measure is not None):
            raise InputError("An expectation needs either `verdict` or `measure`")
        if self.verdict and (bounded or self.gate or self.against or self.pooled):
            raise InputError("A `verdict` goes with `of` alone")
        for verdict in set(self.verdict) - set(VERDICTS):
            raise unknown("verdict", verdict, VERDICTS)
        if self.measure is not None and self.measure not in MEASURES:
            raise unknown("measure", self.measure, MEASURES)
        if self.measure and not (bounded and self.band.lower <= self.band.upper):
            raise InputError(f"{self.measure} needs `min`, `max`, or both with min ≤ max")
        return self

    @property
    def band(self) -> Band:
        return Band(-inf if self.min is None else self.min, inf if self.max is None else self.max)

    def check(self, cell: CellKey) -> Check:
        if self.measure is None:
            return VerdictCheck(cell, self.verdict, self.of)
        other = (self.against.world or cell[0], self.against.estimator or cell[1]) if self.against else None
        if other == cell:
            raise InputError(f"An expectation compares {' × '.join(cell)} with itself.")
        return BandCheck(cell, self.measure, self.band, self.of, self.gate, other, self.pooled)


class Entry(_Table):
    """Every pairing of some worlds and estimators."""

    world: Annotated[Names, Field(min_length=1)]
    estimator: Annotated[Names, Field(min_length=1)]
    replicates: Count = 100
    max_replicates: Count = 800
    expect: list[Expectation] = Field(default_factory=list)

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        """Builds the inner tables first, so that a mistake in one is named exactly."""
        expect = []
        for given in tables(table, "expect"):
            if isinstance(given.get("against"), dict):
                given = given | {"against": Other(**given["against"])}
            expect.append(Expectation(**given))
        return cls(**{**table, "expect": expect})

    def pairings(self) -> Iterator[CellKey]:
        return product(self.world, self.estimator)


def tables(document: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    found = document.get(key, [])
    if not isinstance(found, list) or not all(isinstance(table, dict) for table in found):
        raise InputError(f"`{key}` must be a list of tables: write [[cell]] and expect = [{{ ... }}].")
    return found


class Suite:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.checks: list[Check] = []
        counts: dict[CellKey, tuple[int, int]] = {}
        for entry in entries:
            for cell in entry.pairings():
                checks = [expectation.check(cell) for expectation in entry.expect]
                self.checks += [check for check in checks if check not in self.checks]
                for key in (cell, *(key for check in checks for key in check.cells)):
                    first, budget = counts.get(key, (0, 0))
                    first = max(first, entry.replicates)
                    counts[key] = first, max(first, budget, entry.max_replicates)
        self.looks = {cell: looks(*count) for cell, count in counts.items()}

    @classmethod
    def from_document(cls, document: list[dict[str, Any]]) -> "Suite":
        return cls([Entry.from_table(table) for table in document])

    def document(self) -> list[dict[str, Any]]:
        return [entry.model_dump(exclude_defaults=True) for entry in self.entries]

    def groups(self) -> list[list[CellKey]]:
        """The cells, with those that an expectation compares kept together."""
        group_of = {cell: [cell] for cell in self.looks}
        for check in self.checks:
            joined = list(dict.fromkeys(key for cell in check.cells for key in group_of[cell]))
            group_of |= dict.fromkeys(joined, joined)
        return [group for cell, group in group_of.items() if group[0] == cell]

    def _trial(self, cells: list[CellKey]) -> Trial:
        checks = [check for check in self.checks if set(check.cells) <= set(cells)]
        return Trial(
            checks, {cell: self.looks[cell] for cell in cells}, FALSE_FAIL / max(len(self.checks), 1)
        )

    def settle(self, cells: list[CellKey], fetch: Callable[[dict[CellKey, int]], Source]) -> None:
        self._trial(cells).settle(fetch)

    def judge(self, source: Source) -> pd.DataFrame:
        """The expectations on the cells that these records hold."""
        findings = self._trial(list(self.looks)).judge(source)
        columns = [*CELL, "expected", "measured", "replicates", "failed", "outcome", "advice"]
        return pd.DataFrame(map(asdict, findings), columns=columns)
