"""A run: cells, the fits that they have so far, and the workers that add more."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from windtunnel.core.arguments import check_level, whole_number
from windtunnel.core.errors import InputError
from windtunnel.io.folders import (
    MANIFEST,
    RECORDS,
    claim,
    clear,
    locked,
    new_folder,
    read_manifest,
    write_manifest,
)
from windtunnel.io.writing import jsonable
from windtunnel.matrix import pools
from windtunnel.matrix.identity import describe_cells, differences, edited
from windtunnel.matrix.messages import progress_bar, replay_line, say, users_frames
from windtunnel.matrix.plan import OPENING, Cell, Shard, ShardLike
from windtunnel.matrix.records import Key, Records, to_part
from windtunnel.matrix.schedule import Backlog, Scheduler
from windtunnel.matrix.store import FolderStore, MemoryStore, gather, replicate_shard, stream_of
from windtunnel.matrix.stream import Stream
from windtunnel.matrix.tally import Tally

TIMEOUT = 900.0
_MOST_NOTES = 3


class Run:
    """Use it in a `with` block. `wt.run` documents the options, apart from these two:

    `whole_cells` is for a caller that shares out the cells between shards itself, and wants every replicate
    that it asks for. `about` holds further entries for the manifest.
    """

    def __init__(
        self,
        cells: Iterable[Cell],
        seed: int = 0,
        out: PathLike[str] | str | bool | None = None,
        workers: int | None = None,
        *,
        level: float = 0.9,
        timeout: float | None = TIMEOUT,
        replace: bool = False,
        resume: bool = False,
        shard: ShardLike = None,
        whole_cells: bool = False,
        scheduler: Any = None,
        progress: bool = True,
        quiet: bool = False,
        about: Mapping[str, Any] | None = None,
    ) -> None:
        self.cells = list(dict.fromkeys(cells))
        self.seed, self.level = whole_number("seed", seed, 0), check_level(level)
        if timeout is not None and not timeout > 0:
            raise InputError(f"The timeout is {timeout!r}; give a positive number of seconds.")
        self._workers = None if workers is None else whole_number("workers", workers, 0)
        self._timeout, self._cluster, self._progress, self._quiet = timeout, scheduler, progress, quiet
        self.manifest = jsonable(
            {"kind": "run", **(about or {}), "seed": seed, "level": level, "shard": Shard.parse(shard)}
            | {"whole_cells": whole_cells, "timeout": timeout, "in_process": workers == 0 and not scheduler}
            | describe_cells(self.cells)
        )
        self._entries = dict(zip(self.cells, self.manifest["cells"], strict=True))
        for cell, entry in self._entries.items():
            entry["replay"] = replay_line(cell, self.seed, 0, level)
        self._shard = replicate_shard(self.manifest)
        self._tallies = {cell: Tally() for cell in self.cells}
        self._said: dict[Cell, set[str]] = {cell: set() for cell in self.cells}
        self._reported: set[Cell] = set()
        self._store: MemoryStore | FolderStore = MemoryStore()
        self.folder: Path | None = None
        with ExitStack() as held:
            self._scheduler = Scheduler(self._pool())
            held.callback(self._scheduler.pool.close)
            if out:
                self.folder = new_folder("run") if out is True else claim(Path(out))
                held.enter_context(locked(self.folder))
                self._open(self.folder, replace, resume)
            self._held = held.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: object, *details: object) -> None:
        with self._held:
            if raised is None:
                self.mark_finished()

    def mark_finished(self) -> None:
        """Until then the folder cannot be loaded, or a suite cut off between looks might seem to pass."""
        self._write_manifest(finished=True)

    def close(self) -> None:
        self._held.close()

    @property
    def stopped(self) -> set[Cell]:
        """The cells that get no more replicates, because their opening ones all failed alike or declined."""
        return {cell for cell, tally in self._tallies.items() if tally.stopped}

    def extend(self, targets: Mapping[Cell, int]) -> None:
        """Bring each cell up to a total number of replicates, fitting only those that are missing."""
        backlogs = []
        for cell, target in targets.items():
            entry, tally = self._entries[cell], self._tallies[cell]
            entry["replicates"] = max(entry["replicates"], whole_number("replicates", target, 1))
            backlogs.append(Backlog(cell, tally, self._shard.share(entry["replicates"])))
        self._write_manifest()
        finished = False
        try:
            with progress_bar(sum(backlog.waiting for backlog in backlogs), self._progress) as advance:
                for cell, rows in self._scheduler.work(backlogs):
                    part = to_part(rows)
                    self._store.add(cell.key, part)
                    self._enter(cell, part)
                    advance(len(rows))
            finished = True
        except KeyboardInterrupt:
            if self.folder is not None:
                self._say(f"Interrupted. To go on, run it again with --out {self.folder} --resume")
            raise
        finally:
            self._scheduler.pool.rest(abandon=not finished)
        for cell in targets:
            self._report_failure(cell)

    def stream(self, cells: Iterable[Key] | None = None) -> Stream:
        """The replicates asked for so far, even if the folder holds more."""
        store = self._store
        every = stream_of(self.manifest, lambda key, wanted: gather(store.parts(key), wanted))
        return every if cells is None else every.only(cells)

    def records(self) -> Records:
        return self.stream().load()

    def _pool(self) -> pools.Pool:
        if self.manifest["in_process"]:
            shipped = all(entry["shipped"] for entry in self.manifest["estimators"].values())
            return pools.InProcess(self.seed, self.level, users_code=not shipped)
        make_task = pools.task_maker(self.cells, self.seed, self.level, self._timeout)
        if self._cluster is None:
            return pools.Local(make_task, self._workers)
        return pools.Dask(make_task, self._cluster)

    def _open(self, folder: Path, replace: bool, resume: bool) -> None:
        store = self._store = FolderStore(folder, mend=True)
        if replace or not (folder / MANIFEST).exists():
            clear(folder)
            self._write_manifest()
            return
        stored = read_manifest(folder)
        difference = next(differences(stored, self.manifest), None)
        if difference is None and stored["shard"] != self.manifest["shard"]:
            difference = "it is shard {}/{}".format(*stored["shard"])
        if difference:
            raise InputError(f"{folder} holds another run: {difference}. Use another folder, or --replace.")
        clear(folder, keep=(MANIFEST, RECORDS))
        for cell in self.cells:
            if (doubt := self._doubt(cell, stored, resume)) and store.discard(cell.key):
                self._say(f"Refitting {cell}: {doubt}.")
            for part in store.parts(cell.key):
                self._enter(cell, part)
            # Whatever made these fits fail may have been mended.
            tally = self._tallies[cell]
            if tally.stopped or (tally.timed_out and stored["timeout"] != self.manifest["timeout"]):
                store.discard(cell.key)
                self._tallies[cell] = Tally()
        self._write_manifest()

    def _doubt(self, cell: Cell, stored: Mapping[str, Any], resume: bool) -> str | None:
        """Why the cell's stored fits may be stale."""
        labels = dict(zip(("worlds", "estimators"), cell.key, strict=True))
        for kind, label in labels.items():
            if label in edited(stored, self.manifest, kind):
                return f"{label} has changed"
        if not resume and (stored["in_process"] or self.manifest["in_process"]):
            return "with workers=0, loaded code may differ from its source; --resume keeps the stored fits"
        if not resume and not all(self.manifest[kind][label]["shipped"] for kind, label in labels.items()):
            return "your own code may read things that have changed; --resume keeps its stored fits"
        return None

    def _write_manifest(self, finished: bool = False) -> None:
        if self.folder is not None:
            write_manifest(self.folder, **self.manifest, finished=finished)

    def _enter(self, cell: Cell, part: pa.Table) -> None:
        self._tallies[cell].enter(part)
        said = self._said[cell]
        for note in part["notes"].combine_chunks().flatten().field("note").unique().to_pylist():
            # Notes that differ only in their figures are one note.
            wording = "".join(filter(str.isalpha, note))
            if wording not in said and len(said) < _MOST_NOTES:
                said.add(wording)
                self._say(f"Note from {cell}: {note}")

    def _report_failure(self, cell: Cell) -> None:
        tally = self._tallies[cell]
        if tally.cleared or not tally.opening or cell in self._reported:
            return
        self._reported.add(cell)
        replicate, first = min(tally.opening.items())
        if first["status"] == "skipped":
            self._say(f"Skipped {cell}: {first['message']}")
            return
        headline = f"Stopped {cell}: its first {OPENING}" if tally.stopped else f"All of {cell}'s"
        trace = users_frames(first["traceback"])
        lines = [
            f"{headline} fits failed alike.",
            trace,
            "" if first["message"] in trace else first["message"],
            "Replay the first under a debugger:",
            f"  {replay_line(cell, self.seed, replicate, self.level, pdb=True)}",
        ]
        self._say("\n".join(filter(None, lines)))

    def _say(self, text: str) -> None:
        if not self._quiet:
            say(text)
