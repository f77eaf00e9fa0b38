"""Some whole fits, and what can be said of each without seeing the others."""

from functools import cached_property

import numpy as np
import pandas as pd

from windtunnel.matrix.intervals import divide
from windtunnel.matrix.records import KEYS, Records

ROUNDING = 1e-9  # A truth this small beside the total effect is zero.
_NEAR_ZERO = 0.01  # An interval this near zero, beside the total effect, covers a zero truth.


class Batch:
    def __init__(self, records: Records) -> None:
        self.records = records
        self.is_ok = (records.fits["status"] == "ok").to_numpy()

    def ok(self, name: str) -> pd.DataFrame:
        """The rows of a table that belong to `ok` fits."""
        table = self.records[name]
        if self.is_ok.all() or table.empty:
            return table
        others = self.records.fits.loc[~self.is_ok, KEYS]
        dropped = np.isin(table["replicate"], others["replicate"])
        matched = table.loc[dropped, KEYS].merge(others.drop_duplicates(), how="left", indicator=True)
        dropped[dropped] = matched["_merge"] == "both"
        return table[~dropped]

    @cached_property
    def errors(self) -> pd.DataFrame:
        """Each estimate of each `ok` fit against its truth. Without an interval, `covered` is NaN."""
        rows = self.ok("estimates")
        rows = rows[np.isfinite(rows["estimate"].to_numpy(dtype=np.float64))]
        truth, scale, estimate, lower, upper = numbers(rows, "truth", "scale", "estimate", "lower", "upper")
        zero = (truth == 0) | (np.abs(truth) <= ROUNDING * scale)
        size = np.where(zero, scale, np.abs(truth))
        slack = np.where(zero, _NEAR_ZERO * np.nan_to_num(scale), 0.0)
        width = upper - lower
        return rows.assign(
            error=estimate - truth,
            rel_error=divide(estimate - truth, size),
            covered=np.where(np.isnan(width), np.nan, (lower - slack <= truth) & (truth <= upper + slack)),
            width=width,
            rel_width=divide(width, size),
        )

    @cached_property
    def fired(self) -> pd.DataFrame:
        """A row for each alarm that fired in an `ok` fit, and one for `any`."""
        reported = self.ok("alarms")
        fired = reported.loc[reported["fired"].astype(bool), [*KEYS, "alarm"]]
        return pd.concat([fired, fired.assign(alarm="any")]).drop_duplicates()


def numbers(table: pd.DataFrame, *names: str) -> list[np.ndarray]:
    return [table[name].to_numpy(dtype=np.float64) for name in names]


def excludes_zero(table: pd.DataFrame) -> np.ndarray:
    lower, upper = numbers(table, "lower", "upper")
    return np.where(np.isnan(lower), np.nan, (lower > 0) | (upper < 0))
