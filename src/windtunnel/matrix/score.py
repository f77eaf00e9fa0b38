"""The measures of each world, estimator and estimand, summed over batches of fits."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from windtunnel.matrix.batch import ROUNDING, Batch, excludes_zero, numbers
from windtunnel.matrix.intervals import Mean, Share, Size, divide, linearised_ratio
from windtunnel.matrix.median import medians
from windtunnel.matrix.records import Key, Records
from windtunnel.matrix.stream import Source, Stream, in_memory
from windtunnel.matrix.totals import Firsts, Means, grouped, locate

CELL = ["world", "estimator"]
FIT = [*CELL, "replicate"]
ROW = [*CELL, "estimand"]
CellKey = Key

SAMPLE = 1000
MOST_MESSAGES = 1000
_LONGEST_MESSAGE = 300
_VARIES = 0.05  # A truth whose SD is under this share of its size leaves nothing to track.


class Scores:
    """Every measure as an array with one entry for each of `rows`. Nothing here grows with the replicates."""

    def __init__(self, source: Source) -> None:
        source = in_memory(source)
        self._source = Batch(source) if isinstance(source, Records) else source
        self._totals: dict[Statistic, Any] = {}
        self.statuses = self._total(_statuses).rows
        """For each cell and status: its first fit, and the `count` of them."""
        cells, by_cell = grouped(self.statuses, CELL)
        status, count = self.statuses["status"].to_numpy(), self.statuses["count"].to_numpy()
        self.cells = cells.assign(
            replicates=by_cell.sum(count).astype(int),
            not_ok=by_cell.sum(count * (status != "ok")).astype(int),
            skipped=by_cell.sum(status != "skipped") == 0,
        )
        self.fits = int(count.sum())
        self.asked = self._total(_asked).rows
        """The estimands in the records, and whether they were `given` an estimate."""
        self.rows = self.cells.merge(self._estimands(), on=CELL)
        self._means = self._total(_errors).at(self.rows[ROW])
        self.replicates = self.rows["replicates"].to_numpy()
        self.skipped = self.rows["skipped"].to_numpy()
        self.answered = self.mean("error").n
        # A fit that leaves out an estimand has failed for that estimand.
        self.failures = Share(self.replicates, np.where(self.skipped, 0, self.replicates - self.answered))

    def batches(self) -> Iterator[Batch]:
        return (
            map(Batch, self._source.batches()) if isinstance(self._source, Stream) else iter([self._source])
        )

    def _total(self, statistic: "Statistic") -> Any:
        """Reading is dear, so one reading of a stream serves every statistic that it can."""
        if statistic not in self._totals:
            together = [statistic]
            if isinstance(self._source, Stream):
                together = next(reading for reading in _READINGS if statistic in reading)
            totals: dict[Statistic, Any] = {}
            for batch in self.batches():
                for each in together:
                    totals[each] = totals[each] + each(self, batch) if each in totals else each(self, batch)
            self._totals |= totals
        return self._totals[statistic]

    def _estimands(self) -> pd.DataFrame:
        """What each cell estimated. One that estimated nothing still gets a row for each main estimand."""
        given = self.asked.loc[self.asked["given"], [*ROW, "main"]]
        empty = self.cells.loc[locate(self.cells, given, CELL) < 0, CELL]
        if empty.empty:
            return given
        mains = self.asked.loc[self.asked["main"].astype(bool), ["world", "estimand"]].drop_duplicates()
        return pd.concat(
            [given, empty.merge(mains, how="left").fillna({"estimand": "all"}).assign(main=True)]
        )

    def mean(self, name: str) -> Mean:
        return self._means[name]

    def mean_where_given(self, name: str) -> np.ndarray:
        return self.mean(f"given_{name}").value

    @cached_property
    def decides(self) -> np.ndarray:
        """Which rows are main estimands, or belong to a cell that estimated no main one."""
        main, groups = self.rows["main"].to_numpy(dtype=bool), grouped(self.rows, CELL)[1]
        return main | (groups.sum(main) == 0)[groups.codes]

    @property
    def rel_bias(self) -> Mean:
        return self.mean("rel_error")

    @property
    def rmse(self) -> Size:
        return Size(self.mean("square"), root=True)

    @property
    def coverage(self) -> Share:
        """NaN for an estimator without intervals. Where only some fits lack one, those count as misses."""
        return Share(self.answered, self.mean("given_covered").hits)

    @cached_property
    def unexplained(self) -> Size:
        """RMSE / sd(truth), which is 1 − skill; NaN where the truth does not vary."""
        return Size(self._total(_unexplained).at(self.rows[ROW])["square"], root=True)

    def unexplained_squares(self, batch: Batch) -> np.ndarray:
        truth, estimate = self.mean("truth"), self.mean("estimate")
        spread = np.sqrt(divide(truth.variance, truth.variance + truth.value**2))
        is_constant = estimate.variance <= ROUNDING**2 * (estimate.variance + estimate.value**2)
        variance = np.where(spread > np.where(is_constant, ROUNDING, _VARIES), truth.variance, 0)
        rows = locate(batch.errors, self.rows, ROW)
        error, own = numbers(batch.errors, "error", "truth")
        means = self.mean("square").value[rows], variance[rows]
        return linearised_ratio(error**2, (own - truth.value[rows]) ** 2, means)

    @cached_property
    def alarms(self) -> pd.DataFrame:
        """Among the `ok` fits of each cell. An alarm that a fit left out did not fire."""
        ok = self.statuses.loc[self.statuses["status"] == "ok", [*CELL, "count"]]
        named = self._total(_alarms).rows[[*CELL, "alarm"]]
        named = pd.concat([named[named["alarm"] != "any"], ok[CELL].assign(alarm="any")])
        table, fired = ok.merge(named, on=CELL), self._total(_fired).rows
        hits = np.append(fired["count"].to_numpy(), 0.0)[locate(table, fired, [*CELL, "alarm"])]
        share = Share(table.pop("count").to_numpy(dtype=np.float64), hits)
        return table.assign(rate=share.value, fired=share.hits, fits=share.n)

    @cached_property
    def warned(self) -> Share:
        """How often any alarm fired in each row's cell."""
        counts = self.rows[CELL].merge(self.alarms[self.alarms["alarm"] == "any"], how="left")
        return Share(*numbers(counts, "fits", "fired"))

    def error_pairs(self, batch: Batch) -> pd.DataFrame:
        """For each fit and pair of main `rows`: each error less its bias, and any posterior correlation."""
        errors = batch.errors.loc[batch.errors["main"].astype(bool), [*FIT, "estimand", "error"]]
        rows = locate(errors, self.rows, ROW)
        main = pd.DataFrame({"row": rows, "replicate": errors["replicate"].to_numpy()}).assign(
            cell=locate(self.rows, self.cells, CELL)[rows],
            place=locate(self.rows, self._total(_errors).keys, ROW)[rows],
            error=errors["error"].to_numpy() - self.mean("error").value[rows],
        )
        both = main.merge(main, on=["cell", "replicate"])
        both = both[both["place_x"] < both["place_y"]]
        pairs = batch.records.pairs
        x, y = (locate(pairs.assign(estimand=pairs[side]), self.rows, ROW) for side in ("first", "second"))
        own = {name: np.tile(pairs[name].to_numpy(), 2) for name in ("replicate", "posterior_corr")}
        either_way = pd.DataFrame({"row_x": np.append(x, y), "row_y": np.append(y, x), **own})
        keys = ["row_x", "row_y", "replicate"]
        return both.merge(either_way.drop_duplicates(keys), on=keys, how="left")

    @property
    def pairs(self) -> Means:
        return self._total(_pairs)

    @property
    def coefficients(self) -> Means:
        return self._total(_coefficients)

    @property
    def measures(self) -> Means:
        return self._total(_measures)

    @cached_property
    def medians(self) -> np.ndarray:
        """Of `measures`."""
        keys = self.measures.keys
        if keys.empty:
            return np.zeros(0)
        tables = (batch.ok("measures") for batch in self.batches())
        return medians(((locate(t, keys, list(keys)), numbers(t, "value")[0]) for t in tables), len(keys))

    @property
    def messages(self) -> pd.DataFrame:
        """Like `statuses`, for the first `MOST_MESSAGES` different messages of each that is not `ok`."""
        return self._total(_messages).rows

    @property
    def sample(self) -> pd.DataFrame:
        """The first `SAMPLE` errors of each deciding row. Replicates are independent, so they are fair."""
        return self._total(_sample).rows


Statistic = Callable[[Scores, Batch], Means | Firsts]


def _statuses(scores: Scores, batch: Batch) -> Firsts:
    return Firsts.of(batch.records.fits.reindex(columns=[*FIT, "status", "message"]), [*CELL, "status"])


def _messages(scores: Scores, batch: Batch) -> Firsts:
    fits = batch.records.fits.loc[~batch.is_ok, [*FIT, "status", "message"]]
    fits = fits.assign(message=fits["message"].fillna("").str.slice(stop=_LONGEST_MESSAGE))
    return Firsts.of(fits, [*CELL, "status", "message"], MOST_MESSAGES)


def _asked(scores: Scores, batch: Batch) -> Firsts:
    asked = batch.records.estimates
    return Firsts.of(asked[[*ROW, "main"]].assign(given=asked["estimate"].notna()), [*ROW, "given"])


def _errors(scores: Scores, batch: Batch) -> Means:
    errors = batch.errors
    return Means.of(
        errors,
        ROW,
        {f"given_{name}": numbers(errors, name)[0] for name in ("covered", "width", "rel_width")},
        **{name: errors[name] for name in ("truth", "estimate", "error", "rel_error")},
        square=errors["error"] ** 2,
        rel_size=errors["rel_error"].abs(),
        se_square=errors["se"] ** 2,
        excludes_zero=excludes_zero(errors),
    )


def _alarms(scores: Scores, batch: Batch) -> Firsts:
    return Firsts.of(batch.records.alarms[[*CELL, "alarm"]], [*CELL, "alarm"])


def _fired(scores: Scores, batch: Batch) -> Firsts:
    return Firsts.of(batch.fired, [*CELL, "alarm"])


def _coefficients(scores: Scores, batch: Batch) -> Means:
    rows = batch.ok("coefficients")
    value, lower, upper = numbers(rows, "estimate", "lower", "upper")
    columns = {"estimate": value, "size": np.abs(value), "width": upper - lower}
    return Means.of(rows, [*CELL, "term"], None, **columns, excludes_zero=excludes_zero(rows))


def _measures(scores: Scores, batch: Batch) -> Means:
    rows = batch.ok("measures")
    return Means.of(rows, [*CELL, "measure"], value=rows["value"])


def _unexplained(scores: Scores, batch: Batch) -> Means:
    return Means.of(batch.errors, ROW, square=scores.unexplained_squares(batch))


def _pairs(scores: Scores, batch: Batch) -> Means:
    pairs = scores.error_pairs(batch)
    x, y, posterior = numbers(pairs, "error_x", "error_y", "posterior_corr")
    return Means.of(pairs, ["row_x", "row_y"], {"posterior_corr": posterior}, x=x, y=y, product=x * y)


def _sample(scores: Scores, batch: Batch) -> Firsts:
    rows = locate(batch.errors, scores.rows, ROW)
    early = pd.Series(rows).groupby(rows).cumcount().to_numpy() < SAMPLE
    return Firsts.of(batch.errors[early & scores.decides[rows]], [*ROW, "replicate"], SAMPLE)


# The second needs the means that the first finds.
_READINGS: tuple[list[Statistic], ...] = (
    [_statuses, _messages, _asked, _errors, _alarms, _fired, _coefficients, _measures],
    [_unexplained, _pairs, _sample],
)
