"""What a check can measure in one cell: a number for each replicate and subject."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from windtunnel.core.errors import InputError, unknown
from windtunnel.matrix.batch import Batch, excludes_zero
from windtunnel.matrix.intervals import Groups, Mean, Measured, Share, Size, linearised_ratio
from windtunnel.matrix.score import Scores
from windtunnel.matrix.tables import seesaw

Values = list[pd.Series]
"""For each subject, a series indexed by replicate."""
Sample = tuple[Groups, Sequence[np.ndarray]]
"""A batch's values, and for a ratio those that they are paired with."""


class Reader(NamedTuple):
    subjects: list[str]
    values: Callable[[Batch], Values]


@dataclass(frozen=True)
class Measure:
    words: str
    spec: str
    reader: Callable[[Scores, Sequence[str]], Reader]
    kind: Literal["mean", "share", "size", "root"] = "mean"
    """A size cannot be negative, and a root's values are squares."""
    of_estimands: bool = True

    def estimate(self, samples: Callable[[], Iterable[Sample]]) -> Measured:
        """A ratio reads its samples twice."""
        means: list[Mean] = []
        fractions = False
        for groups, columns in samples():
            own = [Mean.of(column, groups) for column in columns]
            means = list(map(add, means, own)) if means else own
            fractions |= bool(((columns[0] > 0) & (columns[0] < 1)).any())
        mean, *against = means
        if against:

            def linearised(groups: Groups, columns: Sequence[np.ndarray]) -> Mean:
                known = mean.value[groups.codes], against[0].value[groups.codes]
                return Mean.of(linearised_ratio(columns[0], columns[1], known), groups)

            mean = reduce(add, (linearised(*sample) for sample in samples()))
        elif self.kind == "share" and not fractions:
            return Share(mean.n, mean.hits)
        return Size(mean, self.kind == "root") if self.kind in ("size", "root") else mean


def _matches(pattern: str, names: Iterable[str]) -> list[str]:
    expression = re.compile(".*".join(map(re.escape, pattern.split("*"))))
    return [name for name in names if expression.fullmatch(name)]


def matching(patterns: Sequence[str], names: Sequence[str], kind: str) -> list[str]:
    """`*` stands for any text, and brackets for themselves. A pattern that matches nothing is a mistake."""
    found = []
    for pattern in patterns:
        if not (matches := _matches(pattern, names)):
            raise unknown(kind, pattern, names)
        found += matches
    return list(dict.fromkeys(found))


def left_out(scores: Scores, patterns: Sequence[str]) -> list[str]:
    """The main estimands, or those of them that match, that no fit of a cell returned."""
    returned = set(scores.rows["estimand"])
    absent = [name for name in scores.asked["estimand"].unique() if name not in returned]
    return list(dict.fromkeys(name for pattern in patterns or ["*"] for name in _matches(pattern, absent)))


def estimands(scores: Scores, patterns: Sequence[str]) -> list[str]:
    names = scores.rows["estimand"]
    if not patterns:
        return list(names[scores.decides])
    return matching(patterns, list(names), f"estimand of {scores.cells['estimator'].iloc[0]}")


def _split(table: pd.DataFrame, subjects: Any, values: Any, chosen: Sequence[str]) -> Values:
    series = pd.Series(np.asarray(values, dtype=np.float64), index=table["replicate"].to_numpy())
    return [series[(subjects == name).to_numpy()] for name in chosen]


def _of_errors(value: Callable[[Scores, Batch], Any]) -> Callable[..., Reader]:
    def reader(scores: Scores, patterns: Sequence[str]) -> Reader:
        chosen = estimands(scores, patterns)
        return Reader(chosen, lambda b: _split(b.errors, b.errors["estimand"], value(scores, b), chosen))

    return reader


def _of_estimands(column: str, change: Callable[[Any], Any] = np.asarray) -> Callable[..., Reader]:
    return _of_errors(lambda scores, batch: change(batch.errors[column]))


def _covered(scores: Scores, batch: Batch) -> pd.Series:
    """A missing interval is a miss, unless the estimand never has one."""
    bare = batch.errors["estimand"].isin(scores.rows["estimand"][np.isnan(scores.coverage.value)])
    return batch.errors["covered"].fillna(0).mask(bare)


def _of_records(table_name: str, subject: str, value: Callable[[pd.DataFrame], Any]) -> Callable[..., Reader]:
    def reader(scores: Scores, patterns: Sequence[str]) -> Reader:
        chosen = matching(patterns or ["*"], list(getattr(scores, table_name).keys[subject]), subject)
        return Reader(chosen, lambda b: _split(rows := b.ok(table_name), rows[subject], value(rows), chosen))

    return reader


def _fired(scores: Scores, patterns: Sequence[str]) -> Reader:
    chosen = matching(patterns or ["any"], list(scores.alarms["alarm"]), "alarm")

    def read(batch: Batch) -> Values:
        ok, fired = batch.records.fits["replicate"].to_numpy()[batch.is_ok], batch.fired
        rang = (fired.loc[fired["alarm"] == name, "replicate"] for name in chosen)
        return [pd.Series(np.isin(ok, replicates), ok, dtype=float) for replicates in rang]

    return Reader(chosen, read)


def _converged(scores: Scores, patterns: Sequence[str]) -> Reader:
    return Reader(["fits"], lambda b: [pd.Series(b.is_ok, b.records.fits["replicate"], dtype=float)])


def _posterior_corr(scores: Scores, patterns: Sequence[str]) -> Reader:
    chosen, table = estimands(scores, patterns), seesaw(scores)
    table = table[table["first"].isin(chosen) & table["second"].isin(chosen)]
    if table.empty:
        raise InputError(f"A seesaw needs two main estimands, but there are only these: {', '.join(chosen)}.")
    rows = scores.pairs.keys.iloc[table.index].assign(pair=table["first"] + " and " + table["second"])

    def read(batch: Batch) -> Values:
        pairs = scores.error_pairs(batch).merge(rows)
        return _split(pairs, pairs["pair"], pairs["posterior_corr"], list(rows["pair"]))

    return Reader(list(rows["pair"]), read)


_of_fits = partial(Measure, of_estimands=False)
_of_terms = partial(_of_records, "coefficients", "term")

MEASURES = {
    "bias": Measure("bias", "+.4g", _of_estimands("error")),
    "rel_bias": Measure("relative bias", "+.1%", _of_estimands("rel_error")),
    "coverage": Measure("coverage", ".1%", _of_errors(_covered), "share"),
    "width": Measure("interval width", ".4g", _of_estimands("width"), "size"),
    "rel_width": Measure("relative interval width", ".1%", _of_estimands("rel_width"), "size"),
    "mae": Measure("mean absolute error", ".4g", _of_estimands("error", np.abs), "size"),
    "rel_mae": Measure("relative mean absolute error", ".1%", _of_estimands("rel_error", np.abs), "size"),
    "rmse": Measure("RMSE", ".4g", _of_estimands("error", np.square), "root"),
    "rel_rmse": Measure("relative RMSE", ".1%", _of_estimands("rel_error", np.square), "root"),
    "unexplained": Measure("RMSE/sd(truth)", ".1%", _of_errors(Scores.unexplained_squares), "root"),
    "posterior_corr": Measure("posterior correlation", "+.2f", _posterior_corr),
    "alarm_rate": _of_fits("alarm rate", ".1%", _fired, "share"),
    "converged": _of_fits("converged share", ".1%", _converged, "share"),
    "coefficient": _of_fits("coefficient", "+.4g", _of_terms(lambda t: t["estimate"])),
    "coefficient_size": _of_fits("coefficient size", ".4g", _of_terms(lambda t: t["estimate"].abs()), "size"),
    "excludes_zero": _of_fits("share excluding zero", ".1%", _of_terms(excludes_zero), "share"),
    "measure": _of_fits("mean", ".4g", _of_records("measures", "measure", lambda t: t["value"])),
}
