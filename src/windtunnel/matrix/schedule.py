"""Which replicates are missing, and which lane should take which next."""

from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from math import ceil
from time import monotonic

import numpy as np

from windtunnel.matrix.plan import OPENING, Cell
from windtunnel.matrix.pools import Pool
from windtunnel.matrix.records import Row
from windtunnel.matrix.tally import Tally

_BATCH_SECONDS = 1.0
_LARGEST_BATCH = 2000


class Backlog:
    """The replicates of one cell that are neither done nor under way. Only the next few are listed."""

    def __init__(self, cell: Cell, tally: Tally, wanted: range) -> None:
        self.cell, self.tally = cell, tally
        self.waiting, self.running = tally.count_missing(wanted), 0
        self._next, self._later = np.zeros(0, dtype=np.int64), wanted
        self._look_ahead()

    def available(self) -> int:
        """Later replicates wait on the opening ones, so whether a cell stops never depends on timing."""
        if self.tally.cleared:
            return self.waiting
        if self.waiting and self._next[0] >= OPENING and not self.running:
            # Other shards own the remaining opening replicates, but this one needs their outcome.
            borrowed = self.tally.missing(range(OPENING))[:1]
            self._next, self.waiting = np.concatenate([borrowed, self._next]), self.waiting + len(borrowed)
        return int(np.searchsorted(self._next, OPENING))

    def take(self, count: int) -> list[int]:
        taken, self._next = self._next[:count], self._next[count:]
        self.waiting -= len(taken)
        self.running += 1
        self._look_ahead()
        return taken.tolist()

    def _look_ahead(self) -> None:
        while self._later and len(self._next) < _LARGEST_BATCH:
            self._next = np.concatenate([self._next, self.tally.missing(self._later[:_LARGEST_BATCH])])
            self._later = self._later[_LARGEST_BATCH:]


@dataclass
class Scheduler:
    """Learns what fits and compiles cost, and keeps each lane on the estimators that it has compiled."""

    pool: Pool
    _warm: set[tuple[int, str]] = field(default_factory=set)
    _last: dict[int, Cell] = field(default_factory=dict)
    _first_fit: dict[str, float] = field(default_factory=dict)
    _per_fit: dict[Cell, float] = field(default_factory=dict)

    def work(self, backlogs: list[Backlog]) -> Iterator[tuple[Cell, list[Row]]]:
        """Finished batches. The caller enters each in its cell's tally before asking for the next."""
        running: dict[Future[list[Row]], tuple[int, Backlog, float]] = {}
        while True:
            width, busy = self.pool.width(), {lane for lane, _, _ in running.values()}
            for lane in range(width):
                if lane not in busy and (backlog := self._choose(lane, backlogs)):
                    start, batch = monotonic(), backlog.take(self._size(lane, backlog, width))
                    running[self.pool.submit(lane, backlog.cell, batch)] = lane, backlog, start
            if not running:
                return
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                (lane, backlog, start), rows = running.pop(future), future.result()
                backlog.running -= 1
                self._learn(lane, backlog.cell, (monotonic() - start) / len(rows))
                yield backlog.cell, rows

    def _choose(self, lane: int, backlogs: list[Backlog]) -> Backlog | None:
        under_way = {backlog.cell.estimator_label for backlog in backlogs if backlog.running}

        def would_compile_again(backlog: Backlog) -> bool:
            return not self._is_warm(lane, backlog.cell) and backlog.cell.estimator_label in under_way

        best = min(
            (backlog for backlog in backlogs if backlog.available()),
            key=lambda b: (
                b.cell != self._last.get(lane),
                not self._is_warm(lane, b.cell),
                would_compile_again(b),
                b.running,
            ),
            default=None,
        )
        return None if best and would_compile_again(best) and self._nearly_done(backlogs) else best

    def _nearly_done(self, backlogs: Iterable[Backlog]) -> bool:
        """Whether the busy lanes will finish before another could compile."""
        left = [backlog for backlog in backlogs if backlog.waiting and not backlog.tally.stopped]
        if not all(backlog.cell in self._per_fit for backlog in left):
            return False
        seconds = sum(backlog.waiting * self._per_fit[backlog.cell] for backlog in left)
        return seconds < min(self._first_fit[backlog.cell.estimator_label] for backlog in left)

    def _size(self, lane: int, backlog: Backlog, width: int) -> int:
        if not self._is_warm(lane, backlog.cell) or backlog.cell not in self._per_fit:
            return 1
        timely = ceil(_BATCH_SECONDS / max(self._per_fit[backlog.cell], 1e-6))
        return min(timely, _LARGEST_BATCH, ceil(backlog.available() / width))

    def _is_warm(self, lane: int, cell: Cell) -> bool:
        return (lane, cell.estimator_label) in self._warm

    def _learn(self, lane: int, cell: Cell, seconds: float) -> None:
        if self._is_warm(lane, cell):
            self._per_fit[cell] = seconds
        else:
            self._first_fit[cell.estimator_label] = seconds
        self._warm.add((lane, cell.estimator_label))
        self._last[lane] = cell
