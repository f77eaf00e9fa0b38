"""Per-row effects, from replaying a sample under interventions."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from windtunnel.core.arrays import Floats, Mask
from windtunnel.core.errors import InputError, unknown
from windtunnel.core.estimands import split_estimand
from windtunnel.core.segments import segment_rows
from windtunnel.core.world import Truth
from windtunnel.dgp.graph.sample import Sample

# Each is Y(a, M(a*)) at the first (a, a*) minus the same at the second.
_NATURAL = {
    "direct": ((1, 0), (0, 0)),
    "indirect": ((1, 1), (1, 0)),
    "direct_treated": ((1, 1), (0, 1)),
    "indirect_control": ((0, 1), (0, 0)),
}
_INTERVENTIONAL = {
    "interventional_direct": ((1, 0), (0, 0)),
    "interventional_indirect": ((1, 1), (1, 0)),
    "interventional_total": ((1, 1), (0, 0)),
}
TOTAL_ESTIMANDS = ("ate", "att")
MEDIATION_ESTIMANDS = (*_NATURAL, "controlled_direct", *_INTERVENTIONAL)
_MEDIATOR_DRAWS = 8


class GraphTruth(Truth):
    def __init__(
        self, sample: Sample, kept: Mask | slice, treatment: str, outcome: str, mediator: str | None
    ) -> None:
        self._sample, self._kept = sample, kept
        self._treatment, self._outcome, self._mediator = treatment, outcome, mediator
        self._effects: dict[str, Floats] = {}
        self._crossed: dict[tuple[bool, int, int], Floats] = {}

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Every node on the data's rows, hidden ones included."""
        return pd.DataFrame({name: self._sample.scope[name][self._kept] for name in self._sample.nodes})

    @property
    def parameters(self) -> dict[str, Any]:
        """The dials that the equations read, as drawn for this replicate."""
        return {name: self._sample.scope[name] for name in sorted(self._sample.structure.dials)}

    @property
    def total(self) -> float:
        return self.value("ate")

    def scale(self, estimand: str) -> float:
        """The total effect, or the outcome's SD in a world where the treatment does nothing."""
        return abs(self.total) or float(self._sample.scope[self._outcome][self._kept].std())

    def value(self, estimand: str, rows: Mask | None = None) -> float:
        kind, segment = split_estimand(estimand)
        if kind == "controlled_direct" and segment and "=" not in segment:
            kind, segment = estimand, None
        effects = self.effects("ate" if kind == "att" else kind)
        chosen = np.ones(len(effects), dtype=bool) if rows is None else np.asarray(rows, dtype=bool)
        if kind == "att":
            chosen = chosen & (self._sample.scope[self._treatment][self._kept] == 1)
        if segment is not None:
            chosen = chosen & segment_rows(segment, self.frame)
        if not chosen.any():
            raise InputError(f"There are no rows to take {estimand!r} on.")
        return float(effects[chosen].mean())

    def effects(self, estimand: str = "ate") -> Floats:
        """The effect on each row of the data."""
        if estimand not in self._effects:
            self._effects[estimand] = self._contrast(estimand)[self._kept]
        return self._effects[estimand]

    def outcome_under(self, **do: Any) -> Floats:
        """Each row's expected outcome with these nodes set."""
        for name in do.keys() - self._sample.nodes.keys():
            raise unknown("node", name, self._sample.nodes)
        return self._sample.replay(self._outcome, do, expected=True)[self._kept]

    def through(self, mediator: str) -> "GraphTruth":
        """The same replicate, with direct and indirect effects split at another node."""
        return GraphTruth(self._sample, self._kept, self._treatment, self._outcome, mediator)

    def split(self, low: dict[str, Any], high: dict[str, Any]) -> dict[str, float]:
        """The total, direct and indirect effects of going from one setting of some nodes to another."""
        held = {str(self._mediator): self._sample.replay(str(self._mediator), low)}
        start, crossed, end = (float(self.outcome_under(**do).mean()) for do in (low, high | held, high))
        return {"ate": end - start, "direct": crossed - start, "indirect": end - crossed}

    def _contrast(self, estimand: str) -> Floats:
        if estimand == "ate":
            return self._outcome_at(1) - self._outcome_at(0)
        kind, level = split_estimand(estimand)
        if kind not in MEDIATION_ESTIMANDS:
            raise unknown("estimand", estimand, [*TOTAL_ESTIMANDS, *MEDIATION_ESTIMANDS])
        if self._mediator is None:
            raise InputError(f"{estimand!r} needs a mediator: set the world's `mediator` dial.")
        if kind == "controlled_direct":
            held = self._held_level(level)
            return self._outcome_at(1, held) - self._outcome_at(0, held)
        first, second = (_NATURAL | _INTERVENTIONAL)[kind]
        return self._psi(kind in _NATURAL, *first) - self._psi(kind in _NATURAL, *second)

    def _psi(self, natural: bool, arm: int, source: int) -> Floats:
        """Each row's outcome under `arm`, with its own or a drawn mediator from under `source`."""
        if (key := (natural, arm, source)) not in self._crossed:
            draws = [self._natural_mediator] if natural else self._drawn_mediators
            self._crossed[key] = np.mean([self._outcome_at(arm, under[source]) for under in draws], axis=0)
        return self._crossed[key]

    def _outcome_at(self, arm: int, mediator: Any = None) -> Floats:
        do = {self._treatment: float(arm)} | ({} if mediator is None else {str(self._mediator): mediator})
        return self._sample.replay(self._outcome, do, expected=True)

    def _held_level(self, written: str | None) -> float:
        if written is None:
            seen = self._sample.scope[str(self._mediator)][self._kept]
            return 0.0 if np.isin(seen, (0, 1)).all() else float(seen.mean())
        try:
            return float(written)
        except ValueError:
            raise InputError(f"controlled_direct[{written}] needs a number for the mediator.") from None

    def _mediator_by_arm(self, fresh: dict[str, Floats]) -> list[Floats]:
        return [
            self._sample.replay(str(self._mediator), {self._treatment: a}, fresh=fresh) for a in (0.0, 1.0)
        ]

    @cached_property
    def _natural_mediator(self) -> list[Floats]:
        return self._mediator_by_arm({})

    @cached_property
    def _drawn_mediators(self) -> list[list[Floats]]:
        """Draws given the baseline: every other cause of the mediator gets new noise."""
        structure = self._sample.structure
        held = structure.upstream(structure.baseline(self._treatment))
        redrawn = structure.upstream([str(self._mediator)]) - held
        noises = (self._sample.draw_noise(redrawn, f"redraw {draw}") for draw in range(_MEDIATOR_DRAWS))
        return [self._mediator_by_arm(fresh) for fresh in noises]
