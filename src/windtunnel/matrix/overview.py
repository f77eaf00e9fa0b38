"""The matrix in words and rounded numbers, as the terminal, Markdown and Jupyter all show it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isnan

import pandas as pd

from windtunnel.core.estimands import split_estimand
from windtunnel.io.writing import markdown_table
from windtunnel.matrix import tables
from windtunnel.matrix.score import CELL, Scores
from windtunnel.matrix.verdict import MEANINGS, VERDICTS, Bounds

COLUMNS = ("estimand", "bias", "coverage", "width", "failed", "verdict")
_KEY = "Bias (± Monte Carlo error) and interval width are shares of the truth."
_SEESAW_KEY = "A seesaw is a posterior correlation; that of the actual errors follows in brackets."

_NOTABLE_ALARM = 0.1
_NOTABLE_SEESAW = -0.3
_MOST_SEESAWS = 3


@dataclass(frozen=True)
class CellView:
    world: str
    estimator: str
    replicates: int
    verdict: str
    rows: Sequence[tuple[str, ...]]
    """The deciding estimands, in the order of `COLUMNS`."""
    notes: list[str]


def percent(value: float, spec: str = ".0%") -> str:
    return "–" if isnan(value) else format(value, spec if abs(value) < 1e3 else "+.0e")


def cell_views(scores: Scores) -> Iterator[CellView]:
    rows = list(tables.summary(scores, Bounds()).itertuples())
    notes = _notes(scores)
    cells = tables.verdicts(scores, Bounds()).itertuples()
    for cell, places in zip(cells, tables.deciding_rows(scores), strict=True):
        shown = [
            (
                row.estimand,
                percent(row.rel_bias, "+.1%")
                + (f" ± {percent(row.rel_bias_mcse, '.1%')}").removesuffix(" ± –"),
                percent(row.coverage),
                percent(row.rel_width),
                f"{row.failed}/{row.replicates}",
                row.verdict,
            )
            for row in (rows[place] for place in places)
        ]
        own = notes.get((cell.world, cell.estimator), [])
        yield CellView(cell.world, cell.estimator, cell.replicates, cell.verdict, shown, own)


def _notes(scores: Scores) -> dict[tuple[str, str], list[str]]:
    """By cell: the alarms that fire often, the strongest seesaws, and why fits were not `ok`."""
    notes: dict[tuple[str, str], list[str]] = {}
    alarms = scores.alarms[(scores.alarms["alarm"] != "any") & (scores.alarms["rate"] >= _NOTABLE_ALARM)]
    for cell, group in alarms.sort_values("rate", ascending=False).groupby(CELL):
        fired = (f"{alarm} {rate:.0%}" for alarm, rate in zip(group["alarm"], group["rate"], strict=True))
        notes.setdefault(cell, []).append(f"alarms: {', '.join(fired)}")
    seesaws = tables.seesaw(scores).sort_values("posterior_corr")
    for cell, group in seesaws[seesaws["posterior_corr"] <= _NOTABLE_SEESAW].groupby(CELL):
        pairs = (
            f"{_short(pair.first)}–{_short(pair.second)} {pair.posterior_corr:.2f} "
            f"({percent(pair.error_corr, '.2f')})"
            for pair in group.head(_MOST_SEESAWS).itertuples()
        )
        notes.setdefault(cell, []).append(f"seesaws (errors): {', '.join(pairs)}")
    for first in scores.statuses[scores.statuses["status"] != "ok"].sort_values("status").to_dict("records"):
        reason = "" if pd.isna(first["message"]) else first["message"].strip().rpartition("\n")[2]
        note = f"{first['count']} {first['status']}: {reason}".removesuffix(": ")
        notes.setdefault((first["world"], first["estimator"]), []).append(note)
    return notes


def _short(estimand: str) -> str:
    return split_estimand(estimand)[1] or estimand


def legend(views: list[CellView]) -> str:
    """What the columns and the verdicts on show mean."""
    verdicts = {row[-1] for view in views for row in view.rows}
    meanings = "; ".join(f"{name} = {MEANINGS[name]}" for name in VERDICTS if name in verdicts)
    seesaws = any(note.startswith("seesaws") for view in views for note in view.notes)
    return f"{_KEY} {_SEESAW_KEY} Verdicts: {meanings}." if seesaws else f"{_KEY} Verdicts: {meanings}."


def table(scores: Scores) -> pd.DataFrame:
    return _rows(list(cell_views(scores)))


def _rows(views: list[CellView]) -> pd.DataFrame:
    rows = [(view.world, view.estimator, *row) for view in views for row in view.rows]
    return pd.DataFrame(rows, columns=[*CELL, *COLUMNS])


def markdown(scores: Scores, expectations: pd.DataFrame | None) -> str:
    views = list(cell_views(scores))
    cells = pd.DataFrame(
        [
            (view.world, view.estimator, view.replicates, view.verdict, "; ".join(view.notes))
            for view in views
        ],
        columns=[*CELL, "replicates", "verdict", "notes"],
    )
    parts = ["## Stress matrix", markdown_table(cells)]
    if expectations is not None and not expectations.empty:
        broken = expectations[expectations["outcome"] != "pass"]
        parts.append(f"**{len(expectations) - len(broken)} of {len(expectations)} expectations hold.**")
        parts += [markdown_table(broken)] if len(broken) else []
    parts += ["### By estimand", markdown_table(_rows(views)), legend(views)]
    return "\n\n".join(part.strip() for part in parts) + "\n"
