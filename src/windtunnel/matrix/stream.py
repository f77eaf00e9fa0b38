"""Records that stay where they are stored, and are read a batch at a time, as often as need be."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from windtunnel.matrix.records import KEYS, Key, Records

BATCH = 4000


@dataclass(frozen=True)
class Stream:
    wanted: Mapping[Key, range]
    """The replicates of each cell."""
    read: Callable[[Key, range], Iterator[pa.Table]]
    """Those fits of a cell, in order."""

    def only(self, cells: Iterable[Key]) -> "Stream":
        return Stream({key: self.wanted[key] for key in cells}, self.read)

    def parts(self) -> Iterator[pa.Table]:
        return (part for key, wanted in self.wanted.items() for part in self.read(key, wanted))

    def load(self) -> Records:
        return Records.from_parts(self.parts())

    @cached_property
    def whole(self) -> Records | None:
        """The records, read only once, if one batch holds them."""
        return self.load() if sum(map(len, self.wanted.values())) <= BATCH else None

    def batches(self) -> Iterator[Records]:
        """Cut at fixed counts, so that rounding never depends on the parts, and two cells keep in step."""
        held: list[pa.Table] = []
        for part in self.parts():
            held.append(part)
            while sum(map(len, held)) > BATCH:
                fits = pa.concat_tables(held)
                held = [fits.slice(BATCH)]
                yield Records.from_parts([fits.slice(0, BATCH)])
        yield Records.from_parts(held)


Source = Records | Stream


def in_memory(source: Source) -> Source:
    """The records themselves, unless they take several batches."""
    return source.whole or source if isinstance(source, Stream) else source


def by_cell(source: Source, cells: Sequence[Key]) -> dict[Key, Source]:
    """Each of these cells that has any fits, apart."""
    source = in_memory(source)
    if isinstance(source, Stream):
        return {key: source.only([key]) for key in cells if source.wanted.get(key)}
    places = {name: table.groupby(KEYS[:2]).indices for name, table in source.tables().items()}
    return {
        key: Records(**{name: source[name].iloc[found.get(key, [])] for name, found in places.items()})
        for key in cells
        if key in places["fits"]
    }
