"""A finished matrix: its records, and every table computed from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from windtunnel.core.errors import InputError, unknown
from windtunnel.io.writing import write_csv, write_text
from windtunnel.matrix import overview, tables
from windtunnel.matrix.batch import Batch
from windtunnel.matrix.records import Records
from windtunnel.matrix.score import CELL, ROW, Scores
from windtunnel.matrix.stream import Source
from windtunnel.matrix.suite import Suite
from windtunnel.matrix.verdict import Bounds

if TYPE_CHECKING:
    import xarray as xr


@dataclass(repr=False, eq=False)
class Results:
    source: Source
    """The records, or a stream of them if they were not to be kept."""
    worlds: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Each world's story and broken assumption, by label."""
    folder: Path | None = None
    expectations: pd.DataFrame | None = None
    """For a suite: each expectation, what was measured, and its outcome (pass, fail or undecided)."""
    manifest: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_manifest(
        cls, source: Source, manifest: Mapping[str, Any], folder: Path | None = None
    ) -> "Results":
        """Score a stored run, and judge its suite's expectations if it has any."""
        suite = manifest.get("suite")
        expectations = Suite.from_document(suite["cells"]).judge(source) if suite else None
        return cls(source, manifest["worlds"], folder, expectations, manifest)

    @property
    def records(self) -> Records:
        if not isinstance(self.source, Records):
            raise InputError("This needs the records, and `keep_records` was False. `load` the run's folder.")
        return self.source

    def select(self, world: str | None = None, estimator: str | None = None) -> "Results":
        """The results of one world, one estimator or one cell."""
        kept = self.records.tables()
        for column, label in (("world", world), ("estimator", estimator)):
            if label is not None:
                if label not in (labels := list(kept["fits"][column].unique())):
                    raise unknown(column, label, labels)
                kept = {name: table[table[column] == label] for name, table in kept.items()}
        return Results(Records(**kept), self.worlds, manifest=self.manifest)

    @cached_property
    def scores(self) -> Scores:
        return Scores(self.source)

    @property
    def passed(self) -> bool:
        """Whether every expectation holds."""
        return self.expectations is None or bool((self.expectations["outcome"] == "pass").all())

    def summary(self, bias: float = Bounds.bias, coverage: float = Bounds.coverage) -> pd.DataFrame:
        """A row for each world, estimator and estimand, with its verdict under these bounds."""
        return tables.summary(self.scores, Bounds(bias, coverage))

    def verdicts(self, bias: float = Bounds.bias, coverage: float = Bounds.coverage) -> pd.DataFrame:
        """A row for each cell, with the worst verdict of its main estimands."""
        return tables.verdicts(self.scores, Bounds(bias, coverage))

    def details(self) -> pd.DataFrame:
        """Empirical and model standard errors, mean squared error, width and power."""
        return tables.details(self.scores)

    def errors(self) -> pd.DataFrame:
        """Each estimate of each `ok` fit, with its error, relative error, width and whether it covered."""
        return Batch(self.records).errors.reset_index(drop=True)

    def seesaw(self) -> pd.DataFrame:
        """For each pair of main estimands: the mean posterior correlation, and that of the actual errors."""
        return tables.seesaw(self.scores)

    def alarms(self) -> pd.DataFrame:
        """The share of `ok` fits in which each alarm fired. `any` is their union."""
        return self.scores.alarms[[*CELL, "alarm", "rate"]]

    def coefficients(self) -> pd.DataFrame:
        """For each term: its mean, mean absolute size, width, and how often its interval excludes zero."""
        return tables.coefficients(self.scores)

    def measures(self) -> pd.DataFrame:
        """The mean of each number recorded about a whole fit, such as regret or effective sample size."""
        return tables.measures(self.scores)

    def to_xarray(self) -> "xr.Dataset":
        """Errors by world, estimator, estimand and replicate; NaN where a fit was not `ok`."""
        estimates = self.errors().drop(columns=["main", "scale"]).set_index([*ROW, "replicate"])
        status = self.records.fits.set_index([*CELL, "replicate"])[["status"]].astype(object)
        return estimates.to_xarray().merge(status.to_xarray(), join="outer")

    def to_markdown(self) -> str:
        return overview.markdown(self.scores, self.expectations)

    def write(self, folder: str | PathLike[str]) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        write_csv(self.summary(), folder / "summary.csv")
        write_csv(self.seesaw(), folder / "seesaw.csv")
        write_csv(self.alarms(), folder / "alarms.csv")
        optional = {
            "coefficients": self.coefficients(),
            "measures": self.measures(),
            "expectations": self.expectations,
        }
        for name, table in optional.items():
            if table is not None and not table.empty:
                write_csv(table, folder / f"{name}.csv")
        write_text(self.to_markdown(), folder / "matrix.md")

    def __repr__(self) -> str:
        return overview.table(self.scores).to_string(index=False)

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            return overview.table(self.scores).to_html(index=False, border=0, classes="tex2jax_ignore")
