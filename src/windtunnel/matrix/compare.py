"""Two runs, differenced seed by seed. A worsening counts when it is both real and material."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from windtunnel.core.errors import InputError
from windtunnel.core.options import Options
from windtunnel.io.writing import markdown_table, markdown_text
from windtunnel.matrix.decision import Look
from windtunnel.matrix.intervals import Band, Mean
from windtunnel.matrix.overview import percent
from windtunnel.matrix.records import Records
from windtunnel.matrix.results import Results
from windtunnel.matrix.score import CELL, FIT, ROW
from windtunnel.matrix.totals import grouped
from windtunnel.matrix.verdict import Bounds

FALSE_ALARM = 0.005
"""Shared among all the rows of the table."""

_LEAST_ERROR = 0.01  # However small the base's error or width, a rise under one point is immaterial.
_MOST_SHOWN = 150  # A pull request comment has a size limit.
_Threshold = Annotated[float, Field(ge=0)]


class Material(Options):
    """The smallest changes that matter. `error` and `width` are shares of the base's; the rest are points."""

    bias: _Threshold = 0.04
    error: _Threshold = 0.2
    coverage: _Threshold = 0.05
    width: _Threshold = 0.25
    failed: _Threshold = 0.05


@dataclass(repr=False, eq=False)
class Comparison:
    table: pd.DataFrame
    """For each estimand and measure: both values, their paired difference, its interval and the outcome."""
    notes: list[str]

    @property
    def passed(self) -> bool:
        return not (self.table["outcome"] == "worse").any()

    def to_markdown(self) -> str:
        table = self.table
        worse, undecided, better = (table[table["outcome"] == x] for x in ("worse", "undecided", "better"))
        headline = "nothing is worse" if self.passed else f"{len(worse)} of {len(table)} measures are worse"
        if self.passed and len(undecided):
            headline = f"nothing is proven worse, but {len(undecided)} of {len(table)} measures may be"
        parts = [f"## Comparison: {headline}", *map(markdown_text, self.notes)]
        parts += [
            f"### {title}\n\n{_shown(rows)}"
            for title, rows in (("Worse", worse), ("Needs more replicates", undecided), ("Better", better))
            if len(rows)
        ]
        mains = _shown(table[table["main"]])
        parts.append(f"<details><summary>Main estimands</summary>\n\n{mains}\n\n</details>")
        parts.append(
            "Changes are new minus base, paired by seed. Intervals are widened so that an unchanged model "
            "fails the whole table less than 1% of the time."
        )
        return "\n\n".join(parts) + "\n"

    def __repr__(self) -> str:
        return self.to_markdown()

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def _shown(rows: pd.DataFrame) -> str:
    def text(column: str, spec: str) -> list[str]:
        return [percent(value, spec) for value in rows[column]]

    shown = rows[[*ROW, "measure", "pairs"]].assign(
        base=text("base", ".1%"),
        new=text("new", ".1%"),
        change=text("change", "+.1%"),
        interval=list(map("{} to {}".format, text("lower", "+.1%"), text("upper", "+.1%"))),
    )
    rest = f"\nAnd {len(rows) - _MOST_SHOWN} more rows." if len(rows) > _MOST_SHOWN else ""
    return (markdown_table(shown.head(_MOST_SHOWN)) + rest).strip()


def compare(base: Results, new: Results, material: Material) -> Comparison:
    levels = [side.manifest.get("level", 0.9) for side in (base, new)]
    if levels[0] != levels[1]:
        raise InputError(f"The runs have intervals at levels {levels[0]} and {levels[1]}. Run both at one.")
    before, notes = _matched(base, new)
    paired = _paired(before, new)
    if paired.empty:
        raise InputError("The runs share no replicate of a world and estimator that the base could fit.")
    table = pd.concat([_differences(paired, measure) for measure in _COLUMNS]).sort_index(kind="stable")
    table = table[table["base"].notna()].reset_index(drop=True)
    return Comparison(_judged(table, material, levels[0]), notes)


def _matched(base: Results, new: Results) -> tuple[Results, list[str]]:
    """The base under the new run's labels, and what a reader should know about the match."""
    before, notes = base, []
    old, now = (list(side.records.fits["estimator"].unique()) for side in (base, new))
    if len(old) == len(now) == 1 and old != now:
        notes.append(f"The new estimator {now[0]} is compared with {old[0]}.")
        before = Results(Records(**{k: t.assign(estimator=now[0]) for k, t in base.records.tables().items()}))
    cells = before.scores.cells[CELL].merge(new.scores.cells[CELL], how="outer", indicator="found")
    for side, name in (("left_only", "base"), ("right_only", "new run")):
        if alone := [f"{c.world} × {c.estimator}" for c in cells[cells["found"] == side].itertuples()]:
            notes.append(f"Only in the {name}, and so not compared: {', '.join(alone)}.")
    for label in sorted(base.worlds.keys() & new.worlds.keys()):
        if base.worlds[label].get("dials") != new.worlds[label].get("dials"):
            notes.append(f"The dials of {label} differ between the runs, which may explain its changes.")
    if base.manifest.get("seed") != new.manifest.get("seed"):
        notes.append("The runs have different seeds, so only large changes can be seen.")
    return before, notes


_COLUMNS = {
    "failed": "failed",
    "rel_bias": "rel_error",
    "rel_mae": "size",
    "coverage": "covered",
    "rel_width": "rel_width",
}


def _paired(base: Results, new: Results) -> pd.DataFrame:
    """A row for each replicate that both ran, and each estimand that the base ever estimated."""
    shared = base.records.fits[FIT].merge(new.records.fits[FIT])
    paired = base.errors()[[*ROW, "main"]].drop_duplicates(ROW).merge(shared, on=CELL)
    for side, results in (("base", base), ("new", new)):
        errors = results.errors().assign(size=lambda rows: rows["rel_error"].abs(), failed=0.0)
        errors = errors.set_index([*ROW, "replicate"])[list(_COLUMNS.values())].add_prefix(f"{side}_")
        paired = paired.join(errors, on=[*ROW, "replicate"]).fillna({f"{side}_failed": 1.0})
    # An interval that has gone missing covers nothing.
    paired.loc[(paired["new_failed"] == 0) & paired["new_covered"].isna(), "new_covered"] = 0.0
    return paired


def _differences(paired: pd.DataFrame, measure: str) -> pd.DataFrame:
    keys, groups = grouped(paired, [*ROW, "main"])
    base, new = (paired[f"{side}_{_COLUMNS[measure]}"].to_numpy(dtype=float) for side in ("base", "new"))
    both = ~np.isnan(base + new)
    groups = groups._replace(codes=groups.codes[both])
    change = Mean.of(new[both] - base[both], groups)
    return keys.assign(
        measure=measure, base=groups.mean(base[both]), new=groups.mean(new[both]), **vars(change)
    )


def _judged(table: pd.DataFrame, material: Material, level: float) -> pd.DataFrame:
    change = Mean(*(table[part].to_numpy() for part in ("n", "value", "variance", "skew")))
    lower, upper = change.interval(Look(of=len(table), false_fail=FALSE_ALARM).fail_alpha)
    base, new, measure = (table[column].to_numpy() for column in ("base", "new", "measure"))
    held = table[ROW].merge(table[measure == "coverage"], how="left")["base"].to_numpy() >= Bounds.coverage

    def by_measure(otherwise: Any, **values: Any) -> np.ndarray:
        return np.select([measure == name for name in values], list(values.values()), otherwise)

    # Coverage above the level is no merit, and intervals that were missing the truth may rightly widen.
    harm = by_measure(
        new - base,
        rel_bias=np.abs(new) - np.abs(base),
        coverage=np.minimum(base, level) - np.minimum(new, level),
        rel_width=np.where(held, new - base, 0),
    )
    matters = by_measure(
        material.failed,
        rel_bias=material.bias,
        coverage=material.coverage,
        rel_mae=np.maximum(material.error * base, _LEAST_ERROR),
        rel_width=np.maximum(material.width * base, _LEAST_ERROR),
    )
    # A cell stops early when all its fits fail, which leaves too few pairs for an interval to show it.
    real = Band(0, 0).excludes(lower, upper) | ((measure == "failed") & (new == 1) & (base < 1))
    limit = by_measure(np.inf, failed=1, coverage=1)
    lower, upper = np.maximum(lower, -limit), np.minimum(upper, limit)
    outcome = np.select(
        [real & (harm > matters), harm > matters, ~real, -harm > matters],
        ["worse", "undecided", "same", "better"],
        "immaterial",
    )
    return table[[*ROW, "main", "measure", "base", "new"]].assign(
        change=change.value, lower=lower, upper=upper, pairs=change.n.astype(int), outcome=outcome
    )
