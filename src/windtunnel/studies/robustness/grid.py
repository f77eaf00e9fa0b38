"""Specifications in; one row per specification and estimand out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from windtunnel.core.errors import InputError
from windtunnel.core.result import Estimator, Result, Skip
from windtunnel.core.returns import as_result
from windtunnel.studies.robustness.subject import Case

BASELINE = "baseline"
UNADJUSTED = "unadjusted"
"""A family that is shown for scale, and left out of any claim about stability."""
_LEADING = ["family", "specification", "estimand", "estimate", "lower", "upper"]


@dataclass(frozen=True)
class Specification:
    family: str
    name: str
    case: Case
    estimator: Estimator
    columns: Mapping[str, float] = field(default_factory=dict)
    """Further numbers for its rows of the grid, beside the result's own statistics."""


@dataclass(frozen=True)
class Grid:
    table: pd.DataFrame
    baseline: Result


def run_grid(specifications: Iterable[Specification], seed: int) -> Grid:
    """The first specification is the baseline, and must work. Another that fails stays, with its reason."""
    first, *others = specifications
    baseline = _fit(first, seed)
    rows = _rows(first, baseline)
    for specification in others:
        try:
            is_baseline = specification.case is first.case and specification.estimator is first.estimator
            rows += _rows(specification, baseline if is_baseline else _fit(specification, seed))
        except InputError as error:
            labels = {"family": specification.family, "specification": specification.name}
            asked = [name for name in specification.case.data.estimands if name in baseline.estimates]
            rows += [{**labels, "estimand": name, "alarms": "", "notes": str(error)} for name in asked]
    table = pd.DataFrame(rows)
    if "truth" in table:
        asked_first = table["estimand"].map(table.groupby("estimand")["truth"].first())
        table["error"] = table["estimate"] - table["truth"]
        table["question_shift"] = table["truth"] - asked_first
    words = ["alarms", "notes"]
    return Grid(table[[*_LEADING, *table.columns.drop([*_LEADING, *words]), *words]], baseline)


def _fit(specification: Specification, seed: int) -> Result:
    data = specification.case.data
    result = as_result(specification.estimator(data.copy(), seed), data)
    if isinstance(result, Skip):
        raise InputError(f"The estimator declines this data: {result.reason}.")
    if result.status != "ok":
        raise InputError(f"The fit ended as {result.status}: {result.message}")
    return result


def _rows(specification: Specification, result: Result) -> list[dict[str, Any]]:
    case, rows = specification.case, []
    for estimand, estimate in result.estimates.items():
        lower, upper = estimate.interval(case.data.level) or (np.nan, np.nan)
        kept = result.rows if estimate.rows is None else estimate.rows
        leading = (specification.family, specification.name, estimand, estimate.value, lower, upper)
        rows.append(
            {
                **dict(zip(_LEADING, leading, strict=True)),
                **({} if case.truth is None else {"truth": case.truth.value(estimand, kept)}),
                "rows": len(case.data.frame) if kept is None else int(kept.sum()),
                **result.statistics,
                **specification.columns,
                "alarms": " ".join(dict.fromkeys(alarm.name for alarm in result.alarms if alarm.fired)),
                "notes": " ".join([*case.notes, *result.notes]),
            }
        )
    return rows


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Range and sign by family and estimand. Shares are of the specifications that gave an estimate."""
    estimate = table["estimate"]
    baseline = table["estimand"].map(table.groupby("estimand")["estimate"].first())
    checks = {
        "share_positive": estimate > 0,
        "share_same_sign": np.sign(estimate) == np.sign(baseline),
        "share_excluding_zero": (table["lower"] > 0) | (table["upper"] < 0),
    }
    if "truth" in table:
        checks["share_covering"] = table["truth"].between(table["lower"], table["upper"])
    shares = {name: passed.astype(float).where(estimate.notna()) for name, passed in checks.items()}
    groups = table.assign(**shares, failed=estimate.isna()).groupby(["family", "estimand"], sort=False)
    return groups.agg(
        specifications=("estimate", "size"),
        failed=("failed", "sum"),
        lowest=("estimate", "min"),
        highest=("estimate", "max"),
        **{name: (name, "mean") for name in shares},
    ).reset_index()
