"""Add replicates, at pre-set looks, while a check is undecided."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from windtunnel.matrix.check import Check, Finding
from windtunnel.matrix.decision import FALSE_PASS, Look
from windtunnel.matrix.score import CellKey, Scores
from windtunnel.matrix.stream import Source, by_cell


@dataclass(frozen=True)
class Trial:
    checks: Sequence[Check]
    looks: Mapping[CellKey, Sequence[int]]
    """The replicate counts at which each cell may be judged."""
    false_fail: float = FALSE_PASS
    """Each check's chance of failing what truly holds."""

    def judge(self, source: Source) -> list[Finding]:
        """Judge these records as they are. A check on a cell that they lack is left out."""
        scores = self._scores(source, self.looks)
        totals = {cell: own.fits for cell, own in scores.items()}
        checks = [check for check in self.checks if scores.keys() >= set(check.cells)]
        return [finding for check in checks for finding in check.judge(scores, self._look(check, totals))]

    def settle(self, fetch: Callable[[dict[CellKey, int]], Source]) -> list[Finding]:
        """`fetch` gives the records of so many replicates of some cells, fitting them if need be."""
        totals = {cell: counts[0] for cell, counts in self.looks.items()}
        scores: dict[CellKey, Scores] = {}
        findings: dict[int, list[Finding]] = {}
        grown = dict(totals)
        while grown:
            scores |= self._scores(fetch(grown), grown)
            wanted: list[CellKey] = []
            for place, check in enumerate(self.checks):
                look = self._look(check, totals)
                if grown.keys() & check.cells:
                    findings[place] = check.judge(scores, look)
                outcomes = {finding.outcome for finding in findings[place]}
                if "undecided" in outcomes and "fail" not in outcomes and not look.last:
                    wanted += _lagging(check, totals)
            grown = {cell: next(n for n in self.looks[cell] if n > totals[cell]) for cell in wanted}
            totals |= grown
        return [finding for found in findings.values() for finding in found]

    def _scores(self, source: Source, cells: Iterable[CellKey]) -> dict[CellKey, Scores]:
        checked = [cell for cell in cells if any(cell in check.cells for check in self.checks)]
        return {cell: Scores(own) for cell, own in by_cell(source, checked).items()}

    def _look(self, check: Check, totals: Mapping[CellKey, int]) -> Look:
        last = any(totals[cell] >= self.looks[cell][-1] for cell in _lagging(check, totals))
        return Look(max(len(self.looks[cell]) for cell in check.cells), last, self.false_fail)


def _lagging(check: Check, totals: Mapping[CellKey, int]) -> list[CellKey]:
    """A pair of cells is compared on the replicates that both have, so only the shorter need grow."""
    fewest = min(totals[cell] for cell in check.cells)
    return [cell for cell in check.cells if totals[cell] == fewest]
