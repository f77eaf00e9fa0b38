"""What a grid is run on: a user's table, or one replicate of a world."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from windtunnel.core.arguments import as_list, check_level
from windtunnel.core.data import RowData
from windtunnel.core.errors import InputError
from windtunnel.core.world import Truth, World
from windtunnel.io.rows import read_rows
from windtunnel.io.tables import Source

Variants = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""Family, then label, then the roles or dials that differ from the baseline."""


@dataclass(frozen=True)
class Case:
    data: RowData
    truth: Truth | None = None
    notes: Sequence[str] = ()
    """What was done to the table on reading."""

    def adjusting_for(self, covariates: Sequence[str], frame: pd.DataFrame | None = None) -> Self:
        """The same rows and question with other covariates, which `frame` may add."""
        data = replace(
            self.data,
            frame=self.data.frame if frame is None else frame,
            covariates=list(covariates),
            confounders=[name for name in self.data.confounders if name in covariates],
        )
        return replace(self, data=data)


@dataclass(frozen=True)
class Subject:
    name: str
    seed: int
    vary: Callable[..., Case]
    """The case with some roles or dials changed. `extra=[...]` brings in columns that have no role."""
    baseline: Case
    variants: Variants = field(default_factory=dict)
    world: World | None = None


def table_subject(table: Source, roles: Mapping[str, Any], variants: Variants, seed: int) -> Subject:
    def vary(**changes: Any) -> Case:
        given = {**roles, **changes}
        if "covariates" in changes:
            # Columns that this variant leaves out still decide which rows are complete.
            before = [*as_list(roles.get("covariates")), *as_list(roles.get("confounders"))]
            confounders = [
                name for name in as_list(roles.get("confounders")) if name in changes["covariates"]
            ]
            given |= {"extra": [*before, *as_list(changes.get("extra"))], "confounders": confounders}
        data, notes = read_rows(table, **given)
        return Case(data, notes=notes)

    name = "the table" if isinstance(table, pd.DataFrame) else str(table)
    return Subject(name, seed, vary, vary(), variants)


def world_subject(world: World, level: float, variants: Variants, seed: int) -> Subject:
    def vary(extra: Sequence[str] = (), **dials: Any) -> Case:
        data, truth = world.with_dials(**dials).simulate(seed)
        if not isinstance(data, RowData):
            raise InputError(f"{world.label} has no treatment. For a media table, use `windtunnel audit`.")
        return Case(replace(data, level=check_level(level)), truth)

    return Subject(world.label, seed, vary, vary(), {**getattr(world, "variants", {}), **variants}, world)
