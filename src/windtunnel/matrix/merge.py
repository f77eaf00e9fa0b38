"""Join the shards of one run."""

import heapq
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from windtunnel.core.errors import InputError
from windtunnel.io.folders import output_folder, write_manifest
from windtunnel.matrix.identity import Manifest, differences, edited
from windtunnel.matrix.plan import Shard
from windtunnel.matrix.records import Key
from windtunnel.matrix.store import FolderStore, first_replicate, gather, read_run


def merge_shards(folders: Sequence[Path], out: Path | None, replace: bool) -> Path:
    """Write the run that one machine would have made. Nothing is written unless every shard is sound."""
    if not folders:
        raise InputError("There is nothing to merge. Name the folder of each shard.")
    if out is not None and out.resolve() in {folder.resolve() for folder in folders}:
        raise InputError(f"{out} is one of the shards. Merge into a new folder.")
    manifests, streams = zip(*map(read_run, folders), strict=True)
    for folder, manifest, stream in zip(folders, manifests, streams, strict=True):
        deque(stream.parts(), maxlen=0)  # Reading finds any damage.
        if mismatch := _mismatch(manifest, manifests[0]):
            raise InputError(f"{folder} and {folders[0]} are different runs: {mismatch}.")
    _check_whole([Shard(*manifest["shard"]) for manifest in manifests])

    totals = {key: max(_replicates(manifest)[key] for manifest in manifests) for key in streams[0].wanted}
    cells = [
        cell | {"replicates": totals[cell["world"], cell["estimator"]]} for cell in manifests[0]["cells"]
    ]
    merged: dict[str, Any] = {**manifests[0], "shard": Shard(), "cells": cells}
    folder = output_folder(out, "run", replace)
    write_manifest(folder, **merged)
    for key, total in totals.items():
        shares = (filter(len, stream.only([key]).parts()) for stream in streams)
        for batch in filter(len, gather(heapq.merge(*shares, key=first_replicate), range(total))):
            FolderStore(folder).add(key, batch)
    return folder


def _mismatch(one: Manifest, other: Manifest) -> str | None:
    if difference := next(differences(one, other), None):
        return difference
    if labels := edited(one, other, "worlds") + edited(one, other, "estimators"):
        return f"the code or settings of {labels[0]} differ"
    if one["shard"][1] != other["shard"][1]:
        return f"one is split {one['shard'][1]} ways and the other {other['shard'][1]}"
    if one.get("suite") != other.get("suite"):
        return "their suites differ"
    if not one["whole_cells"] and _replicates(one) != _replicates(other):
        counts = (max(_replicates(manifest).values()) for manifest in (one, other))
        return "one has {} replicates and the other {}".format(*counts)
    return None


def _check_whole(shards: list[Shard]) -> None:
    total = shards[0].total
    for shard in shards:
        if shards.count(shard) > 1:
            raise InputError(f"Shard {shard.number}/{total} is given twice.")
    if missing := [f"{n}/{total}" for n in range(1, total + 1) if Shard(n, total) not in shards]:
        raise InputError(f"Cannot merge with shards missing: {', '.join(missing)}.")


def _replicates(manifest: Manifest) -> dict[Key, int]:
    return {(cell["world"], cell["estimator"]): cell["replicates"] for cell in manifest["cells"]}
