"""Columns as a numeric matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from windtunnel.core.arrays import Floats
from windtunnel.core.errors import InputError

MOST_TERMS = 2000
MOST_CELLS = 150_000_000


class Design(NamedTuple):
    values: Floats
    """(row, term)"""
    terms: list[str]
    sources: list[str]
    """The column that each term came from."""


def design_matrix(frame: pd.DataFrame, columns: Sequence[str]) -> Design:
    """Numbers as they are; a category as one indicator `column=level` per level but its commonest."""
    numeric = {name: pd.api.types.is_numeric_dtype(frame[name]) for name in columns}
    text = [name for name in columns if not numeric[name]]
    categories = {name: pd.factorize(frame[name], sort=True, use_na_sentinel=False) for name in text}
    widths = dict.fromkeys(columns, 1) | {name: len(levels) - 1 for name, (_, levels) in categories.items()}
    count, remedy = sum(widths.values()), "Use fewer columns"
    for name in text:
        if widths[name] > count / 2:
            remedy = f"Group the {widths[name] + 1:,} values of {name!r} or leave it out"
    check_size(len(frame), count, remedy)
    blocks: list[np.ndarray] = [np.empty((len(frame), 0))]
    terms: list[str] = []
    sources: list[str] = []
    for name in columns:
        if numeric[name]:
            blocks.append(frame[name].to_numpy(dtype=np.float64)[:, None])
            names = [name]
        else:
            codes, levels = categories[name]
            kept = np.delete(np.arange(len(levels)), np.bincount(codes).argmax())
            blocks.append(codes[:, None] == kept)
            names = [f"{name}={levels[code]}" for code in kept]
        terms += names
        sources += [name] * len(names)
    return Design(np.concatenate(blocks, axis=1, dtype=np.float64), terms, sources)


def check_size(rows: int, terms: int, remedy: str) -> None:
    """Refuse a matrix before it is built. A fit holds a few copies, and inverts a square of its terms."""
    if terms > MOST_TERMS:
        raise InputError(f"The columns make {terms:,} terms, past the limit of {MOST_TERMS:,}. {remedy}.")
    if rows * terms > MOST_CELLS:
        raise InputError(
            f"{rows:,} rows of {terms:,} terms are past the limit of {MOST_CELLS:,} numbers. {remedy}, "
            f"or fit a random {MOST_CELLS // terms:,} rows."
        )


def standardise(values: Floats) -> Floats:
    """Columns with mean 0 and SD 1. A constant column becomes zeros."""
    varies = np.ptp(values, axis=0) > 0
    return varies * (values - values.mean(0)) / np.where(varies, values.std(0), 1.0)


def trend_and_season(dates: np.ndarray, harmonics: int) -> Design:
    """A linear trend from −1 to 1, then the sine and cosine of each yearly harmonic."""
    days = dates.astype("datetime64[D]").astype(np.float64)
    angles = 2 * np.pi * days[:, None] / 365.25 * np.arange(1, harmonics + 1)
    values = np.column_stack([np.linspace(-1, 1, len(days)), np.sin(angles), np.cos(angles)])
    waves = [f"season_{wave}{order}" for wave in ("sin", "cos") for order in range(1, harmonics + 1)]
    return Design(values, ["trend", *waves], ["trend", *["season"] * len(waves)])


def start_up(dates: np.ndarray) -> Floats:
    """Curves that fade from the first period, for what is left of spend from before the table begins."""
    weeks = (dates - dates[0]).astype("timedelta64[D]").astype(np.float64) / 7
    return np.exp(-weeks[:, None] / np.array([0.7, 2.0, 5.0]))
