"""A world whose rows, graph and truth all come from one declaration of nodes."""

from collections.abc import Mapping
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, model_validator

from windtunnel.core.data import RowData
from windtunnel.core.errors import InputError, suggestion, unknown
from windtunnel.core.estimands import split_estimand
from windtunnel.core.options import Names
from windtunnel.core.seeding import stream
from windtunnel.core.world import World
from windtunnel.dgp.graph.nodes import Node
from windtunnel.dgp.graph.sample import Sample
from windtunnel.dgp.graph.structure import Structure
from windtunnel.dgp.graph.truth import MEDIATION_ESTIMANDS, TOTAL_ESTIMANDS, GraphTruth

Drawn = float | tuple[float, float]
"""A dial that is pinned to a number, or drawn for each replicate between a low and a high."""

MOST_ROWS = 5_000_000
_DECLARATION = ("nodes", "variants")


class GraphSimulation(NamedTuple):
    data: RowData
    truth: GraphTruth


class GraphWorld(World):
    """Pass `nodes`, or subclass and override `declare`. Any further keyword is a dial that nodes may read."""

    model_config = ConfigDict(extra="allow")

    nodes: Mapping[str, Node] = {}
    variants: Mapping[str, Mapping[str, Mapping[str, Any]]] = {}
    """Other ways to analyse the same rows, for the robustness grid: family, then label, then dials."""

    rows: int = Field(5000, ge=10, le=MOST_ROWS, description="Rows drawn, before any row filter.")
    treatment: str = Field(description="The 0/1 column whose effect is wanted.")
    outcome: str = Field(description="The column that the effect is on.")
    covariates: Names | None = Field(
        None, description="What the analyst adjusts for. Unset, every column that the treatment cannot move."
    )
    confounders: Names = Field((), description="The covariates that no selection prior may shrink.")
    mediator: str | None = Field(None, description="The column that the analyst treats as the mediator.")
    true_mediator: str | None = Field(
        None, description="The node that splits direct from indirect truth. Unset, `mediator`."
    )
    intermediates: Names = Field((), description="Causes of mediator and outcome that the treatment affects.")
    cluster: str | None = Field(None, description="The name of an extra column that numbers the clusters.")
    cluster_size: int = Field(1, ge=1, description="Consecutive rows in each cluster.")
    keep: str | None = Field(
        None, description="A row filter: the analyst sees only rows where this node is 1."
    )
    estimands: Names = Field((), description="What estimators are asked for. Unset, it follows the roles.")
    main: Names = Field((), description="The estimands that decide the verdict. Unset, it follows the roles.")

    def declare(self) -> Mapping[str, Node]:
        return self.nodes

    def structure(self) -> Structure:
        return Structure(self.declare(), self.dials)

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Self:
        allowed = [*World.model_fields, *_DECLARATION]
        entries = dict(document)
        dials = _table(entries.pop("dials", {}), "dials")
        for key in entries.keys() - allowed:
            if key in cls.model_fields:
                raise InputError(f"{key!r} is a dial: move it under [dials].")
            raise unknown("entry in a world file", key, ["dials", "extends", *allowed])
        return cls(**{**dials, **entries})

    @property
    def dials(self) -> dict[str, Any]:
        return {key: value for key, value in super().dials.items() if key not in _DECLARATION}

    def simulate(self, seed: int) -> GraphSimulation:  # type: ignore[override]
        structure = self.structure()
        clusters = np.arange(self.rows) // self.cluster_size
        drawn = {name: _draw(name, value, seed) for name, value in self if name in structure.dials}
        sample = Sample(structure, drawn, seed, clusters)
        kept = _binary(sample, "row filter", self.keep) == 1 if self.keep else slice(None)
        treated = _binary(sample, "treatment", self.treatment)[kept]
        if not 0 < treated.sum() < len(treated):
            raise InputError(
                f"One arm is empty: {self.treatment!r} is 1 in {treated.sum():.0f} of {len(treated)} rows. "
                "Change its equation or ask for more rows."
            )
        if not isinstance(sample.scope[self.outcome], np.ndarray):
            raise InputError(f"The outcome {self.outcome!r} is a category; it must be a number.")
        columns = {self.cluster: clusters[kept]} if self.cluster else {}
        columns |= {name: sample.scope[name][kept] for name in structure.observed}
        covariates = self.adjusted_for(structure)
        data = RowData(
            frame=pd.DataFrame(columns),
            treatment=self.treatment,
            outcome=self.outcome,
            covariates=covariates,
            confounders=[name for name in self.confounders if name in covariates],
            mediator=self.mediator,
            intermediates=list(self.intermediates),
            cluster=self.cluster,
            estimands=list(self.estimands),
            main=list(self.main),
        )
        data.estimands = list(dict.fromkeys([*data.estimands, *data.main]))
        truth = GraphTruth(sample, kept, self.treatment, self.outcome, self.true_mediator or self.mediator)
        return GraphSimulation(data, truth)

    def adjusted_for(self, structure: Structure) -> list[str]:
        if self.covariates is not None:
            return list(dict.fromkeys(self.covariates))
        taken = (self.outcome, self.mediator, self.keep)
        return [name for name in structure.baseline(self.treatment) if name not in taken]

    @model_validator(mode="before")
    @classmethod
    def _read_nodes(cls, entries: dict[str, Any]) -> dict[str, Any]:
        if "nodes" not in entries:
            return entries
        nodes = {}
        for name, node in _table(entries["nodes"], "nodes").items():
            try:
                given = {"equation": node} if callable(node) else node
                nodes[name] = node if isinstance(node, Node) else Node(**_table(given, f"nodes.{name}"))
            except InputError as error:
                raise InputError(f"Node {name!r}: {error}") from None
        return {**entries, "nodes": nodes}

    @model_validator(mode="after")
    def _check(self) -> Self:
        structure = self.structure()
        self._check_dials(structure)
        self._check_roles(structure)
        known = [*TOTAL_ESTIMANDS, *MEDIATION_ESTIMANDS]
        for estimand in (*self.estimands, *self.main):
            if (kind := split_estimand(estimand)[0]) not in known:
                raise unknown("estimand", estimand, known)
            if kind in MEDIATION_ESTIMANDS and not (self.mediator or self.true_mediator):
                raise InputError(f"{estimand!r} needs a mediator: set the `mediator` dial.")
        return self

    def _check_dials(self, structure: Structure) -> None:
        own = self.model_extra or {}
        for name in own.keys() & structure.nodes.keys():
            raise InputError(f"{name!r} is both a node and a dial. Rename one.")
        for name in own.keys() - structure.dials:
            others = [dial for dial in self.dials if dial != name]
            raise InputError(f"Unknown dial {name!r}: no node reads it. {suggestion(name, others)}")
        numeric = {read for node in structure.nodes.values() if not node.equation for read in node.inputs}
        numeric |= own.keys()
        for name in sorted(structure.dials):
            value = self.dials[name]
            is_backwards = _is_range(value) and value[0] > value[1]
            if is_backwards or (name in numeric and not _is_range(value) and not _is_number(value)):
                raise InputError(f"Bad value {value!r} for dial {name!r}: give a number, or [low, high].")

    def _check_roles(self, structure: Structure) -> None:
        seen = [("treatment", self.treatment), ("outcome", self.outcome), ("mediator", self.mediator)]
        seen += [("covariate", name) for name in dict.fromkeys(self.covariates or ())]
        seen += [("intermediate", name) for name in self.intermediates]
        others = [("row filter", self.keep), ("true mediator", self.true_mediator)]
        for role, name in [*seen, *others, *(("confounder", name) for name in self.confounders)]:
            if name is not None and name not in structure.nodes:
                raise unknown(role, name, structure.observed)
        roles: dict[str, str] = {}
        for role, name in seen:
            if name is None:
                continue
            if structure.nodes[name].hidden:
                raise InputError(f"{name!r} is hidden, so it cannot be the analyst's {role}.")
            if roles.setdefault(name, role) != role:
                raise InputError(f"{name!r} is both {roles[name]} and {role}. Give it one role.")
        if self.true_mediator in (self.treatment, self.outcome):
            raise InputError(f"{self.true_mediator!r} cannot mediate its own effect. Name another node.")
        if self.cluster in structure.nodes:
            raise InputError(f"`cluster` names a new column, but {self.cluster!r} is already a node.")
        treatment = structure.nodes[self.treatment]
        if treatment.levels or len(treatment.cuts) > 1 or (treatment.kind == "linear" and treatment.sd):
            raise _not_binary("treatment", self.treatment)


def _draw(dial: str, value: Any, seed: int) -> Any:
    return float(stream(seed, f"dial/{dial}").uniform(*value)) if _is_range(value) else value


def _binary(sample: Sample, role: str, name: str) -> np.ndarray:
    column = sample.scope[name]
    if not isinstance(column, np.ndarray) or not ((column == 0) | (column == 1)).all():
        raise _not_binary(role, name)
    return column


def _not_binary(role: str, name: str) -> InputError:
    return InputError(
        f'The {role} {name!r} is not binary (0 or 1). Give it kind = "logistic", or use a threshold of it.'
    )


def _table(entry: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(entry, Mapping):
        raise InputError(f"[{name}] must be a table of names and values, not {entry!r}.")
    return entry


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and isfinite(value)


def _is_range(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and all(map(_is_number, value))
