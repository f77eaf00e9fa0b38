"""One cell of a run: what it found, and the evidence."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any

import pandas as pd

from windtunnel.matrix.overview import percent
from windtunnel.matrix.results import Results
from windtunnel.matrix.score import CELL, MOST_MESSAGES, ROW
from windtunnel.matrix.verdict import VERDICTS
from windtunnel.report.formatting import counted
from windtunnel.report.gallery import cell_gallery
from windtunnel.report.parts import Code, Folded, Part, Section, Table

_HEADINGS = {"rel_bias": "bias", "rel_bias_mcse": "±", "rel_width": "width", "truth": "mean truth"}
_COLUMNS = ["estimand", "verdict", "rel_bias", "rel_bias_mcse", "coverage", "rel_width", "skill", "truth"]
_FORMATS = {"bias": "+z.1%", "±": ".1%", "coverage": ".0%", "width": ".0%", "skill": "z.2f"}
_SHOWN_MESSAGES = 5
_NOTABLE_ALARM = 0.1
_SMALL_BIAS = 0.1


@dataclass(frozen=True)
class CellReport:
    """The tables hold this cell's rows of the tables of `Results`."""

    world: str
    estimator: str
    anchor: str
    verdict: str
    replicates: int
    manifest: Mapping[str, Any]
    replay: str
    deciding: pd.DataFrame
    others: pd.DataFrame
    errors: pd.DataFrame
    seesaw: pd.DataFrame
    alarms: pd.DataFrame
    not_ok: int
    messages: pd.DataFrame
    expectations: pd.DataFrame

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The deciding estimands, worst first."""
        rows = self.deciding
        rows = rows.assign(rank=-rows["verdict"].map(VERDICTS.index), size=-rows["rel_bias"].abs())
        return rows.sort_values(["rank", "size"] if self.verdict == "wide" else ["rank", "coverage", "size"])

    @cached_property
    def worst(self) -> Any:
        return next(self.ranked.itertuples())

    def note(self) -> str:
        if self.verdict == "failed":
            return f"{self.worst.failed:,} of {self.replicates:,} fits"
        measures = {"bias": percent(self.worst.rel_bias, "+z.0%"), "cover": percent(self.worst.coverage)}
        return ", ".join(f"{name}\N{NO-BREAK SPACE}{text}" for name, text in measures.items() if text != "–")

    def finding(self) -> str:
        worst = self.worst
        if self.verdict == "skipped":
            return "the estimator declined this world."
        if self.verdict == "failed":
            return (
                f"{worst.failed:,} of {self.replicates:,} fits gave no usable estimate of {worst.estimand}."
            )
        said = f"{worst.estimand} {_bias_in_words(worst)}"
        if isnan(worst.coverage):
            return f"{said}, and has no intervals."
        said += f", and its {100 * self.manifest['level']:g}% intervals hold the truth "
        said += f"in {worst.coverage:.0%} of {counted(self.replicates - worst.failed, 'fit')}."
        if worst.verdict == "wide" and worst.skill <= 0:
            said += " It tracks the truth no better than a constant guess."
        if len(self.alarms) == 1:
            return f"{said} The estimator has no alarms."
        warned = self.alarms.loc[self.alarms["alarm"] == "any", "rate"].item()
        return f"{said} An alarm fires in {warned:.0%}." if warned else f"{said} No alarm fires."

    def section(self) -> Section:
        world = self.manifest["worlds"][self.world]
        parts: list[Part] = [*filter(None, [world["story"]])]
        if world["breaks"]:
            parts.append(f"Broken assumption: {world['breaks'].rstrip('.')}.")
        parts.append(f"Finding: {self.finding()}")
        if len(self.errors):
            gallery = cell_gallery(self.ranked, self.errors, self.seesaw, self.manifest["level"])
            parts += [_measures(self.deciding), gallery, *self._alarms()]
        parts += [*self._unfitted(), *self._details()]
        if self.replay:
            parts += ["To repeat one fit, with the replicate of your choice:", Code(self.replay)]
        return Section(f"{self.world} × {self.estimator}", parts, self.anchor, self.verdict)

    def _alarms(self) -> Iterator[Part]:
        alarms = self.alarms[self.alarms["alarm"] != "any"].sort_values(
            "rate", ascending=False, kind="stable"
        )
        rates = list(zip(alarms["alarm"], alarms["rate"], strict=True))
        if loud := [f"{alarm} in {rate:.0%} of fits" for alarm, rate in rates if rate >= _NOTABLE_ALARM]:
            yield f"Alarms: {', '.join(loud)}."
        if quiet := [f"{alarm} {rate:.0%}" for alarm, rate in rates if rate < _NOTABLE_ALARM]:
            yield f"Quiet alarms: {', '.join(quiet)}."

    def _unfitted(self) -> Iterator[Part]:
        if not self.not_ok:
            yield f"Failed fits: none of {self.replicates:,}."
            return
        reasons = self.messages.sort_values(["status", "message"])
        reasons = reasons.rename(columns={"count": "fits", "replicate": "first replicate"})
        caption = f"Fits that did not end ok: {self.not_ok:,} of {self.replicates:,}."
        if reasons["fits"].sum() < self.not_ok:
            caption += f" These are the commonest of the first {MOST_MESSAGES:,} different messages."
        elif len(reasons) > _SHOWN_MESSAGES:
            caption += f" These are {_SHOWN_MESSAGES} of their {len(reasons):,} messages."
        shown = reasons.nlargest(_SHOWN_MESSAGES, "fits")[["status", "fits", "first replicate", "message"]]
        yield Table(shown, caption, {"first replicate": "d"})

    def _details(self) -> Iterator[Part]:
        if len(self.expectations):
            held = (self.expectations["outcome"] == "pass").sum()
            table = Table(self.expectations[["outcome", "expected", "measured"]])
            advice = filter(None, self.expectations["advice"].unique())
            yield Folded(f"Expectations: {held} of {len(self.expectations)} held", [table, *advice])
        if len(self.others) and len(self.errors):
            yield Folded(counted(len(self.others), "other estimand"), [_measures(self.others)])


def cell_reports(results: Results) -> list[CellReport]:
    summary, scores = results.summary(), results.scores
    summary["rel_bias_lower"], summary["rel_bias_upper"] = scores.rel_bias.interval()
    tables = {
        "deciding": summary[scores.decides],
        "others": summary[~scores.decides],
        "errors": scores.sample.merge(summary[[*ROW, "coverage"]], on=ROW),
        "seesaw": results.seesaw(),
        "alarms": results.alarms(),
        "messages": scores.messages,
        "expectations": summary[CELL][:0] if results.expectations is None else results.expectations,
    }
    places = {name: table.groupby(CELL).indices for name, table in tables.items()}
    replays = {
        (cell["world"], cell["estimator"]): cell.get("replay", "") for cell in results.manifest["cells"]
    }
    return [
        CellReport(
            cell.world,
            cell.estimator,
            f"cell-{number}",
            cell.verdict,
            cell.replicates,
            results.manifest,
            replays[cell.world, cell.estimator],
            not_ok=cell.not_ok,
            **{
                name: table.iloc[places[name].get((cell.world, cell.estimator), [])]
                for name, table in tables.items()
            },
        )
        for number, cell in enumerate(
            results.verdicts().assign(not_ok=scores.cells["not_ok"]).itertuples(), 1
        )
    ]


def _bias_in_words(row: Any) -> str:
    if isnan(row.rel_bias):
        return f"is off by {row.bias:+.3g} on average"
    error = "" if isnan(row.rel_bias_mcse) else f" (± {percent(row.rel_bias_mcse, '.1%')})"
    if row.truth == 0:
        return f"is truly zero and averages {percent(row.rel_bias, '+z.1%')}{error} of the total effect"
    if abs(row.rel_bias) < _SMALL_BIAS:
        return f"has a bias of {row.rel_bias:+z.1%}{error}"
    side = "high" if row.rel_bias > 0 else "low"
    return f"comes out {percent(abs(row.rel_bias)).lstrip('+')}{error} too {side} on average"


def _measures(rows: pd.DataFrame) -> Table:
    shown = rows[[*_COLUMNS, "failed"] if rows["failed"].any() else _COLUMNS]
    return Table(shown.dropna(axis=1, how="all").rename(columns=_HEADINGS), formats=_FORMATS)
