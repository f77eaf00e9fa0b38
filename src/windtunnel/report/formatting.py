"""Values and names as text."""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import NamedTuple

import pandas as pd

from windtunnel.core.estimands import split_estimand
from windtunnel.io.writing import rounded

_AMOUNT = re.compile(r"–|[-+]?[\d,.]+(%| \w+illion)?")


class Look(NamedTuple):
    sign: str
    fill: str
    ink: str = "#1c2430"


VERDICT_LOOKS = {
    "skipped": Look("–", "#f1f3f5"),
    "ok": Look("✓", "#d3eedd"),
    "wide": Look("↔", "#d7e9f7"),
    "undecided": Look("?", "#e6e2ee"),
    "caught": Look("!", "#fbe3ad"),
    "biased": Look("≠", "#f6c3a8"),
    "silent": Look("✕", "#a82a12", "#fff"),
    "failed": Look("∅", "#434a54", "#fff"),
}


def format_cell(value: object, spec: str = "") -> str:
    if value is None or value is pd.NA or value != value:
        return "–"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return str(value)
    return format(value, spec) if spec else rounded(float(value))


def format_rows(frame: pd.DataFrame, formats: Mapping[str, str]) -> list[list[str]]:
    specs = [formats.get(column, "") for column in frame.columns]
    return [list(map(format_cell, row, specs)) for row in frame.itertuples(index=False)]


def numeric_columns(frame: pd.DataFrame) -> list[bool]:
    """Numbers, and amounts already written out, such as `1.2 million`."""
    return [
        column.dtype.kind in "iuf" or all(_AMOUNT.fullmatch(format_cell(value)) for value in column)
        for _, column in frame.items()
    ]


def short_names(estimands: Iterable[str]) -> list[str]:
    """`roas[TV]` is just `TV` among others of its kind."""
    names = list(estimands)
    parts = [split_estimand(name) for name in names]
    if len({kind for kind, _ in parts}) > 1:
        return names
    return [subject or kind for kind, subject in parts]


def row_labels(keys: pd.DataFrame) -> list[str]:
    """Name each row by the columns that tell the rows apart, or else by the last."""
    if "estimand" in keys:
        keys = keys.assign(estimand=short_names(keys["estimand"]))
    telling = [column for column in keys if keys[column].nunique() > 1] or [keys.columns[-1]]
    return [" · ".join(row) for row in keys[telling].itertuples(index=False)]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
