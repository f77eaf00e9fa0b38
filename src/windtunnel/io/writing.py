"""Output files. Each appears whole or not at all, and users' text stays text in it."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from windtunnel.core.errors import InputError

LEDGER = ".windtunnel"
"""Lists the files that we wrote in an output folder, so that replacing them spares everyone else's."""

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
_MARKDOWN = re.compile(r"[\\`*|<>&~$]|\](?=[(\[])|(?<![^\W_])_|_(?![^\W_])")


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Report a full disk or a forbidden place as one line."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Cannot write {path}: {cause}. Mend that and run the same command again.") from None


def write_bytes(content: bytes, path: Path) -> None:
    partial = path.with_name(f".{path.name}.partial")
    ledger = path.with_name(LEDGER)
    with writing_to(path):
        if ledger.exists() and path.name not in ledger.read_text(encoding="utf-8").splitlines():
            with ledger.open("a", encoding="utf-8") as names:
                names.write(f"{path.name}\n")
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_text(text: str, path: Path) -> None:
    write_bytes(text.encode(errors="replace"), path)


def write_json(content: Any, path: Path) -> None:
    write_text(json.dumps(jsonable(content), indent=2, ensure_ascii=False) + "\n", path)


def jsonable(value: Any) -> Any:
    """Strict JSON: NaN becomes null, and what has no JSON form becomes its name."""
    if isinstance(value, np.ndarray | np.generic):
        return jsonable(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping | BaseModel):
        return {str(key): jsonable(item) for key, item in dict(value).items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(jsonable, value), key=str)
    if isinstance(value, pd.DataFrame):
        return f"a table of {len(value)} rows"
    return getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", str(value))


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write the columns, without the index."""
    write_text(csv_text(frame), path)


def csv_text(frame: pd.DataFrame) -> str:
    return _map_text(frame, _defuse).to_csv(index=False, lineterminator="\n")


def read_csv(path: Path, text: tuple[str, ...] = ()) -> pd.DataFrame:
    """Read back what `write_csv` wrote. The columns in `text` stay text even if they look like numbers."""
    try:
        frame = pd.read_csv(
            path,
            keep_default_na=False,
            na_values=[""],
            dtype=dict.fromkeys(text, str),
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    return _map_text(frame, _restore)


def _map_text(frame: pd.DataFrame, change: Any) -> pd.DataFrame:
    changed = frame.rename(columns=change)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            changed.isetitem(position, frame.iloc[:, position].map(change))
    return changed


def _defuse(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _restore(cell: Any) -> Any:
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell


def terminal_text(text: object) -> str:
    """Without control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in str(text))


def markdown_text(text: object) -> str:
    """One line that Markdown shows as written."""
    return _MARKDOWN.sub(lambda found: f"\\{found[0]}", " ".join(str(text).split())).replace("\\<", "&lt;")


def rounded(value: float) -> str:
    """Three significant figures, or more before the point."""
    return format(value, ",.0f" if abs(value) >= 100 else ".3g")


def markdown_table(frame: pd.DataFrame) -> str:
    """Format numbers first for anything other than three significant figures."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return "–" if math.isnan(value) else rounded(value)
        return markdown_text(value)

    rule = ["--:" if dtype.kind in "iuf" else "---" for dtype in frame.dtypes]
    rows = [map(cell, frame.columns), rule, *(map(cell, row) for row in frame.itertuples(index=False))]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
