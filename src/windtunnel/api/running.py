"""Run estimators on worlds; load, merge and replay what was run."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from windtunnel.api import names
from windtunnel.api.names import EstimatorLike, WorldLike
from windtunnel.core.arguments import check_level, whole_number
from windtunnel.core.data import MediaData, RowData
from windtunnel.core.errors import InputError
from windtunnel.core.result import Result, Skip
from windtunnel.core.world import World
from windtunnel.matrix import replicate as one
from windtunnel.matrix.merge import merge_shards
from windtunnel.matrix.plan import Cell, ShardLike
from windtunnel.matrix.results import Results
from windtunnel.matrix.run import TIMEOUT, Run
from windtunnel.matrix.store import read_run
from windtunnel.matrix.stream import Stream
from windtunnel.report.html import write_page
from windtunnel.report.pages.run import run_page

Worlds = WorldLike | Iterable[WorldLike] | Mapping[str, WorldLike]
Estimators = EstimatorLike | Iterable[EstimatorLike] | Mapping[str, EstimatorLike]
Folder = str | PathLike[str]


def run(
    worlds: Worlds,
    estimators: Estimators | None = None,
    replicates: int = 100,
    seed: int = 0,
    *,
    out: Folder | bool | None = None,
    workers: int | None = None,
    level: float = 0.9,
    timeout: float | None = TIMEOUT,
    replace: bool = False,
    resume: bool = False,
    shard: ShardLike = None,
    scheduler: Any = None,
    progress: bool = True,
    quiet: bool = False,
    keep_records: bool = True,
) -> Results:
    """Fit every estimator to `replicates` seeded copies of every world.

    Args:
        worlds, estimators: One, a list, or a dict by label. With no estimators, each world gets the
            standard one for its kind of data.
        out: A folder to write to or resume in, or True for a new one under `runs/`. None writes nothing.
        workers: Worker processes, one a core by default. 0 fits in this process, with no time limit.
        level: The share that intervals should hold.
        timeout: Seconds that one fit may take, compiling included. None sets no limit.
        replace: Discard the results in `out`.
        resume: Keep stored fits that involve your own code, unless that code is seen to have changed.
        shard: "I/N" takes every Nth replicate; `merge` joins the shards.
        scheduler: A Dask client, or a scheduler's address.
        progress: Show a bar if stderr is a terminal.
        quiet: Do not print notes and tracebacks. The records keep them.
        keep_records: False leaves the records in `out`, so that memory stays flat. The results then
            hold every score, but nothing of single fits.
    """
    whole_number("replicates", replicates, 1)
    with Run(
        cells(worlds, estimators),
        seed,
        out,
        workers,
        level=level,
        timeout=timeout,
        replace=replace,
        resume=resume,
        shard=shard,
        scheduler=scheduler,
        progress=progress,
        quiet=quiet,
    ) as running:
        running.extend(dict.fromkeys(running.cells, replicates))
        return finish(running, keep_records)


def load(folder: Folder) -> Results:
    """A stored run, scored afresh from its records."""
    return _stored(Path(folder), keep_records=True)


def merge(
    folders: Iterable[Folder], out: Folder | None = None, *, replace: bool = False, keep_records: bool = True
) -> Results:
    """Join every shard of one run in `out`, or in a new folder under `runs/`."""
    shards = [Path(folder) for folder in ([folders] if isinstance(folders, str | PathLike) else folders)]
    return _publish(_stored(merge_shards(shards, None if out is None else Path(out), replace), keep_records))


def replay(
    world: WorldLike,
    estimator: EstimatorLike,
    replicate: int = 0,
    seed: int = 0,
    *,
    level: float = 0.9,
    pdb: bool = False,
) -> Result | Skip:
    """Repeat one fit of a run in this process. Errors are raised; `pdb` opens the debugger on them first."""
    [cell] = cells([world], [estimator])
    seed, replicate = whole_number("seed", seed, 0), whole_number("replicate", replicate, 0)
    data, _ = one.simulate(cell, seed, replicate, check_level(level))
    try:
        with one.global_generators_kept():
            return one.fit(cell, data, seed, replicate)
    except Exception as error:
        if pdb:
            from pdb import post_mortem

            print(one.describe(error))
            post_mortem(error.__traceback__)
        raise


def cells(worlds: Worlds, estimators: Estimators | None) -> list[Cell]:
    """Every pairing, world by world."""
    if isinstance(worlds, str | PathLike | World | type) or not isinstance(worlds, Iterable):
        worlds = [worlds]
    if estimators is not None and (
        isinstance(estimators, str) or callable(estimators) or not isinstance(estimators, Iterable)
    ):
        estimators = [estimators]

    def resolve(given: Any) -> dict[str, tuple[Any, bool]]:
        return _labelled("estimator", given, names.estimator, names.estimator_label)

    chosen = None if estimators is None else resolve(estimators)
    found = _labelled("world", worlds, names.world, lambda which: names.world(which).label)
    return [
        Cell(world, estimator, world_label, label, named=world_named and named)
        for world_label, (world, world_named) in found.items()
        for label, (estimator, named) in (chosen or resolve([_standard_estimator(world)])).items()
    ]


def finish(running: Run, keep_records: bool) -> Results:
    """Score a run, and write its tables and page if it has a folder."""
    running.mark_finished()
    stream = running.stream() if running.folder is None else read_run(running.folder)[1]
    return _publish(_scored(stream, running.manifest, running.folder, keep_records))


def _stored(folder: Path, keep_records: bool) -> Results:
    manifest, stream = read_run(folder)
    return _scored(stream, manifest, folder, keep_records)


def _scored(stream: Stream, manifest: Mapping[str, Any], folder: Path | None, keep_records: bool) -> Results:
    return Results.from_manifest(stream.load() if keep_records else stream, manifest, folder)


def _publish(results: Results) -> Results:
    """This works out every score, so results that keep no records have no more need of their folder."""
    if results.folder is not None:
        results.write(results.folder)
        write_page(run_page(results), results.folder)
    return results


def _labelled(
    kind: str, given: Any, build: Callable[[Any], Any], label_of: Callable[[Any], str]
) -> dict[str, tuple[Any, bool]]:
    """Each object by label, and whether that label is its name. A repeated label gets a number."""
    pairs = given.items() if isinstance(given, Mapping) else ((label_of(item), item) for item in given)
    labelled: dict[str, tuple[Any, bool]] = {}
    for wanted, which in pairs:
        if not isinstance(wanted, str) or not wanted.strip():
            raise InputError(f"{wanted!r} cannot label the {kind}: a label is some text.")
        label, copy = wanted, 1
        while label in labelled:
            label = f"{wanted} ({(copy := copy + 1)})"
        labelled[label] = build(which), isinstance(which, str) and which == label
    if not labelled:
        raise InputError(f"Give at least one {kind}.")
    return labelled


def _standard_estimator(world: World) -> str:
    data = world.simulate(0).data
    if not isinstance(data, MediaData | RowData):
        raise InputError(f"No shipped estimator fits {world.label}. Name your own.")
    return names.standard_estimator(data, for_media="mmm")
