"""Which replicates of a cell are done, at a byte each, and how its opening ones went."""

import numpy as np
import pyarrow as pa

from windtunnel.matrix.plan import OPENING


class Tally:
    def __init__(self) -> None:
        self._done = np.zeros(0, dtype=bool)
        self.timed_out = False
        self.opening: dict[int, dict[str, str]] = {}
        """The status, message and traceback of each opening replicate."""

    def enter(self, part: pa.Table) -> None:
        replicates = part["replicate"].to_numpy()
        self._reach(int(replicates.max()) + 1)
        self._done[replicates] = True
        self.timed_out |= "timeout" in part["status"].unique().to_pylist()
        if replicates.min() < OPENING:
            first = part.select(["replicate", "status", "message", "traceback"]).filter(replicates < OPENING)
            self.opening |= {row["replicate"]: row for row in first.to_pylist()}

    def missing(self, wanted: range) -> np.ndarray:
        return np.flatnonzero(self._lacks(wanted)) * wanted.step + wanted.start

    def count_missing(self, wanted: range) -> int:
        return int(np.count_nonzero(self._lacks(wanted)))

    def _lacks(self, wanted: range) -> np.ndarray:
        if self.stopped:
            return np.zeros(0, dtype=bool)
        self._reach(wanted.stop)
        return ~self._done[wanted.start : wanted.stop : wanted.step]

    @property
    def cleared(self) -> bool:
        """Whether an opening replicate gave an answer, or two failed in different ways."""
        rows = self.opening.values()
        ways = {(row["status"], row["message"].partition(":")[0]) for row in rows}
        return len(ways) > 1 or any(row["status"] in ("ok", "not_converged") for row in rows)

    @property
    def stopped(self) -> bool:
        return len(self.opening) == OPENING and not self.cleared

    def _reach(self, size: int) -> None:
        if size > len(self._done):
            self._done = np.pad(self._done, (0, size - len(self._done)))
