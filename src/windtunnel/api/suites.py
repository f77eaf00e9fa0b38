"""Run a suite: a shipped name or a `.toml` file."""

from collections.abc import Iterator
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from windtunnel.api import names, running
from windtunnel.core.arguments import whole_number
from windtunnel.core.errors import InputError, unknown
from windtunnel.core.options import parse_spec
from windtunnel.dgp.loader import is_toml, locate, read_toml
from windtunnel.matrix.plan import Shard, ShardLike
from windtunnel.matrix.results import Results
from windtunnel.matrix.run import Run
from windtunnel.matrix.score import CellKey
from windtunnel.matrix.stream import Stream
from windtunnel.matrix.suite import Entry, Suite, tables

_COUNTS = ("replicates", "max_replicates")
_KEYS = ("about", "include", "cell", *_COUNTS)


def run_suite(
    suite: str | PathLike[str] = "default",
    *,
    replicates: int | None = None,
    estimators: Any = None,
    shard: ShardLike = None,
    keep_records: bool = True,
    **options: Any,
) -> Results:
    """Run each cell until its expectations are decided. `results.passed` says whether they all hold.

    `replicates` moves the first look. `estimators` take the place of the suite's own, and its expectations
    go with those. The other options are those of `run`.
    """
    entries, worlds = read_suite(suite)
    if replicates is not None:
        entries = [entry.replace(replicates=whole_number("replicates", replicates, 2)) for entry in entries]
    if estimators:
        paired = running.cells(worlds, estimators)
        labels = list(dict.fromkeys(cell.estimator_label for cell in paired))
        plan = Suite([entry.replace(estimator=labels, expect=[]) for entry in entries])
    else:
        plan = Suite(entries)
        paired = [running.cells({world: worlds[world]}, [estimator])[0] for world, estimator in plan.looks]
    cells = {cell.key: cell for cell in paired if cell.key in plan.looks}
    groups = plan.groups()
    mine = {key for place in Shard.parse(shard).share(len(groups)) for key in groups[place]}
    about = {"suite": {"name": Path(suite).stem, "cells": plan.document()}}

    with Run(list(cells.values()), shard=shard, whole_cells=True, about=about, **options) as run:

        def fetch(totals: dict[CellKey, int]) -> Stream:
            run.extend({cells[key]: total for key, total in totals.items()})
            return run.stream(totals)

        plan.settle([key for key in cells if key in mine], fetch)
        return running.finish(run, keep_records)


def read_suite(suite: str | PathLike[str]) -> tuple[list[Entry], dict[str, names.WorldLike]]:
    """A suite's entries, and its worlds by label."""
    found = list(_entries(fspath(suite), Path(), ()))
    if not found:
        raise InputError(f"{fspath(suite)} lists no cells. Add a [[cell]] with a world and an estimator.")
    folders: dict[str, Path] = {}
    for entry, folder in found:
        for label, _ in Suite([entry]).looks:
            if folders.setdefault(label, folder) != folder and is_toml(parse_spec(label)[0]):
                raise InputError(f"Suites in {folders[label]} and {folder} both name {label}. Rename one.")
    return [entry for entry, _ in found], {label: _world(label, folder) for label, folder in folders.items()}


def _entries(name: str, folder: Path, trail: tuple[Path, ...]) -> Iterator[tuple[Entry, Path]]:
    """Each [[cell]] of a suite and of those it includes, with the folder of its file."""
    path = locate(name, folder, "suite")
    if path in trail:
        raise InputError(f"{path.name} includes itself.")
    document = read_toml(path)
    included = document.get("include", [])
    for other in included if isinstance(included, list) else [included]:
        yield from _entries(str(other), path.parent, (*trail, path))
    counts = {key: document[key] for key in _COUNTS if key in document}
    where = path.name
    try:
        for key in document.keys() - _KEYS:
            raise unknown("entry", key, _KEYS)
        for number, table in enumerate(tables(document, "cell"), 1):
            where = f"{path.name}, cell {number}"
            yield Entry.from_table(counts | table), path.parent
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _world(label: str, folder: Path) -> names.WorldLike:
    """A world file is found beside the suite that names it."""
    name, dials = parse_spec(label)
    return names.world(folder / name, **dials) if is_toml(name) else label
