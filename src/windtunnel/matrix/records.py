"""What a run keeps of each fit. Everything else is computed from these tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

KEYS = ["world", "estimator", "replicate"]
Key = tuple[str, str]
"""A cell: its world and its estimator."""

_TEXT, _NUMBER, _WHOLE = pa.string(), pa.float64(), pa.int64()
_INTERVAL = {"estimate": _NUMBER, "lower": _NUMBER, "upper": _NUMBER}
_KEYS = {"world": _TEXT, "estimator": _TEXT, "replicate": _WHOLE}
_FIT = {"status": _TEXT, "message": _TEXT, "retries": _WHOLE, "world_seed": _WHOLE, "estimator_seed": _WHOLE}
_LISTS = {
    "estimates": {
        "estimand": _TEXT,
        "main": pa.bool_(),
        "truth": _NUMBER,
        "scale": _NUMBER,
        **_INTERVAL,
        "se": _NUMBER,
    },
    "pairs": {"first": _TEXT, "second": _TEXT, "posterior_corr": _NUMBER},
    "alarms": {"alarm": _TEXT, "fired": pa.bool_(), "statistic": _NUMBER, "subject": _TEXT},
    "coefficients": {"term": _TEXT, **_INTERVAL},
    "measures": {"measure": _TEXT, "value": _NUMBER},
    "notes": {"note": _TEXT},
}
SCHEMA = pa.schema(
    {**_KEYS, **_FIT, "traceback": _TEXT} | {name: pa.list_(pa.struct(c)) for name, c in _LISTS.items()}
)
"""One row a fit, with its other tables nested as lists, so that a fit is stored whole or not at all."""


class Row(NamedTuple):
    """One fit, in the order of `SCHEMA`."""

    world: str
    estimator: str
    replicate: int
    status: str
    message: str
    retries: int
    world_seed: int
    estimator_seed: int
    traceback: str = ""
    estimates: Sequence[tuple[Any, ...]] = ()
    pairs: Sequence[tuple[Any, ...]] = ()
    alarms: Sequence[tuple[Any, ...]] = ()
    coefficients: Sequence[tuple[Any, ...]] = ()
    measures: Sequence[tuple[Any, ...]] = ()
    notes: Sequence[tuple[Any, ...]] = ()


def to_part(rows: Sequence[Row]) -> pa.Table:
    return pa.Table.from_arrays([list(column) for column in zip(*rows, strict=True)], schema=SCHEMA)


def _flatten(part: pa.Table, name: str) -> pa.Table:
    if name == "fits":
        return part.select([*_KEYS, *_FIT])
    lists = part[name].combine_chunks()
    keys = part.select(KEYS).take(pc.list_parent_indices(lists))
    return pa.table([*keys.columns, *lists.flatten().flatten()], names=[*KEYS, *_LISTS[name]])


def _empty(name: str) -> pd.DataFrame:
    return _flatten(SCHEMA.empty_table(), name).to_pandas()


@dataclass(frozen=True, eq=False, repr=False)
class Records:
    """Plain tables keyed by world, estimator and replicate. An absent number is NaN."""

    fits: pd.DataFrame
    estimates: pd.DataFrame = field(default_factory=partial(_empty, "estimates"))
    pairs: pd.DataFrame = field(default_factory=partial(_empty, "pairs"))
    alarms: pd.DataFrame = field(default_factory=partial(_empty, "alarms"))
    coefficients: pd.DataFrame = field(default_factory=partial(_empty, "coefficients"))
    measures: pd.DataFrame = field(default_factory=partial(_empty, "measures"))
    notes: pd.DataFrame = field(default_factory=partial(_empty, "notes"))

    @classmethod
    def from_parts(cls, parts: Iterable[pa.Table]) -> "Records":
        """Parts are flattened as they come and tables converted one by one, which spares memory."""
        pieces = {table.name: [_flatten(SCHEMA.empty_table(), table.name)] for table in fields(cls)}
        for part in parts:
            for name, flattened in pieces.items():
                flattened.append(_flatten(part, name))
        return cls(**{name: pa.concat_tables(pieces.pop(name)).to_pandas() for name in list(pieces)})

    def tables(self) -> dict[str, pd.DataFrame]:
        return {table.name: getattr(self, table.name) for table in fields(self)}

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables()[name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Records) and all(
            table.equals(other[name]) for name, table in self.tables().items()
        )

    def __repr__(self) -> str:
        return f"Records({', '.join(f'{name}: {len(rows)} rows' for name, rows in self.tables().items())})"
