"""Stored fits: Parquet parts under `records/`, each holding some replicates of one cell."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from glob import glob
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from windtunnel.core.errors import InputError
from windtunnel.io.folders import MANIFEST, RECORDS, read_manifest
from windtunnel.io.writing import write_bytes, writing_to
from windtunnel.matrix.plan import Shard
from windtunnel.matrix.records import SCHEMA, Key
from windtunnel.matrix.stream import Stream
from windtunnel.matrix.tally import Tally

_BATCH = 2000


class MemoryStore:
    def __init__(self) -> None:
        self._parts: dict[Key, list[pa.Table]] = defaultdict(list)

    def add(self, key: Key, part: pa.Table) -> None:
        self._parts[key].append(part)

    def parts(self, key: Key) -> Iterator[pa.Table]:
        return iter(sorted(self._parts[key], key=first_replicate))


class FolderStore:
    def __init__(self, folder: Path, mend: bool = False) -> None:
        """A damaged part counts as missing. With `mend` it is deleted too, to be fitted again."""
        self._folder, self._mend = folder / RECORDS, mend

    def add(self, key: Key, part: pa.Table) -> None:
        content = pa.BufferOutputStream()
        pq.write_table(part, content, compression="zstd", write_page_checksum=True, write_statistics=False)
        with writing_to(self._folder):
            self._folder.mkdir(exist_ok=True)
        name = f"{_prefix(key)}-{first_replicate(part):09d}.parquet"
        write_bytes(content.getvalue().to_pybytes(), self._folder / name)

    def parts(self, key: Key) -> Iterator[pa.Table]:
        for path in map(self._folder.joinpath, self._names(key)):
            try:
                file = pq.ParquetFile(pa.BufferReader(path.read_bytes()), page_checksum_verification=True)
                yield file.read(use_threads=False).cast(SCHEMA)
            except (OSError, ValueError, pa.ArrowException):
                if self._mend:
                    path.unlink()

    def discard(self, key: Key) -> int:
        """Delete a cell's parts, and say how many there were."""
        names = self._names(key)
        for name in names:
            (self._folder / name).unlink()
        return len(names)

    def _names(self, key: Key) -> list[str]:
        return sorted(glob(f"{_prefix(key)}-*.parquet", root_dir=self._folder))


def _prefix(key: Key) -> str:
    """Labels are users' text, so they stay out of file names."""
    return f"part-{blake2b(json.dumps(key).encode(), digest_size=8).hexdigest()}"


def gather(parts: Iterable[pa.Table], wanted: range) -> Iterator[pa.Table]:
    """The wanted replicates of one cell, once each and in order, a few thousand at a time.

    The parts must come in order of their first replicates. They may overlap.
    """
    held = [SCHEMA.empty_table()]
    for part in parts:
        if sum(map(len, held)) >= _BATCH:
            whole = pa.concat_tables(held)
            settled = whole["replicate"].to_numpy() < first_replicate(part)
            yield _ordered(whole.filter(settled), wanted)
            held = [whole.filter(~settled)]
        held.append(part)
    yield _ordered(pa.concat_tables(held), wanted)


def _ordered(fits: pa.Table, wanted: range) -> pa.Table:
    replicates, places = np.unique(fits["replicate"].to_numpy(), return_index=True)
    return fits.take(places[(replicates < wanted.stop) & (replicates % wanted.step == wanted.start)])


def first_replicate(part: pa.Table) -> int:
    return part["replicate"][0].as_py()


def replicate_shard(manifest: Mapping[str, Any]) -> Shard:
    """The share of each cell's replicates that a run takes."""
    return Shard() if manifest["whole_cells"] else Shard(*manifest["shard"])


def run_manifest(folder: Path) -> dict[str, Any]:
    manifest = read_manifest(folder)
    if "whole_cells" not in manifest:
        raise InputError(f"{folder} holds the results of `{manifest['kind']}`, not of a run.")
    if not manifest["finished"]:
        raise InputError(f"{folder} is unfinished. Run its command again to complete it.")
    return manifest


def stream_of(manifest: Mapping[str, Any], read: Callable[[Key, range], Iterator[pa.Table]]) -> Stream:
    """The replicates that a manifest asks for, as it now stands."""
    shard = replicate_shard(manifest)
    return Stream(
        {(c["world"], c["estimator"]): shard.share(c["replicates"]) for c in manifest["cells"]}, read
    )


def read_run(folder: Path) -> tuple[dict[str, Any], Stream]:
    """Reading refuses a damaged cell, lest a part pass for the whole, and a folder that has changed since."""
    stamp, manifest = _stamp(folder), run_manifest(folder)

    def refuse_a_change() -> None:
        if _stamp(folder) != stamp:
            raise InputError(
                f"{folder} changed while it was being read. Try again when nothing writes to it."
            )

    def read(key: Key, wanted: range) -> Iterator[pa.Table]:
        tally = Tally()

        def counted() -> Iterator[pa.Table]:
            for part in FolderStore(folder).parts(key):
                refuse_a_change()
                tally.enter(part)
                yield part

        yield from gather(counted(), wanted)
        refuse_a_change()
        if missing := tally.count_missing(wanted):
            raise InputError(
                f"{folder} is damaged: {missing} fits of {key[1]} on {key[0]} are missing. "
                "Run its command again to complete it."
            )

    return manifest, stream_of(manifest, read)


def _stamp(folder: Path) -> tuple[int, int] | None:
    """Whatever adds fits to a folder writes its manifest first."""
    try:
        status = (folder / MANIFEST).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
