"""Checks: records in; pass, fail or undecided out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite, nan
from typing import Protocol

import numpy as np
import pandas as pd

from windtunnel.matrix import decision
from windtunnel.matrix.decision import Look
from windtunnel.matrix.intervals import Band, Groups, Measured, Share
from windtunnel.matrix.measures import MEASURES, Reader, Sample, estimands, left_out
from windtunnel.matrix.score import CellKey, Scores
from windtunnel.matrix.verdict import MOST_FAILED, VERDICTS, Bounds, named, possible, worst_possible

_HOPELESS = 1e6


@dataclass(frozen=True)
class Finding:
    world: str
    estimator: str
    subject: str
    expected: str
    measured: str
    outcome: str
    replicates: int
    failed: int
    truth: float = nan
    advice: str = ""


def never_returned(cell: CellKey, names: Sequence[str], replicates: int) -> list[Finding]:
    advice = "No fit returned it. Return it, or name the estimands to judge."
    counts = replicates, replicates
    return [
        Finding(*cell, name, f"an estimate of {name}", "nothing", "fail", *counts, nan, advice)
        for name in names
    ]


class Check(Protocol):
    @property
    def cells(self) -> Sequence[CellKey]: ...

    def judge(self, scores: Mapping[CellKey, Scores], look: Look) -> list[Finding]: ...


@dataclass(frozen=True)
class BandCheck:
    """A measure lies in a band; with `against`, its ratio to that cell's does, paired by seed."""

    cell: CellKey
    measure: str
    band: Band
    of: Sequence[str] = ()
    gate: bool = True
    against: CellKey | None = None
    pooled: bool = False

    @property
    def cells(self) -> list[CellKey]:
        return [self.cell] if self.against is None else [self.cell, self.against]

    def judge(self, scores: Mapping[CellKey, Scores], look: Look) -> list[Finding]:
        sides = [scores[cell] for cell in self.cells]
        replicates = min(side.fits for side in sides)
        broken = [side for side in sides if not side.answered.any()]
        if broken and self.measure != "converged":
            return [self._finding(", ".join(self.of), "nothing", "fail", replicates, replicates, broken[0])]
        if MEASURES[self.measure].of_estimands and (absent := left_out(sides[0], self.of)):
            return never_returned(self.cell, absent, replicates)
        readers = [self._reader(sides[0], self.of)]
        if self.against:
            readers.append(self._reader(sides[1], self.of or self._subjects(sides[0])))
        subjects = readers[0].subjects
        measured = MEASURES[self.measure].estimate(lambda: _samples(sides, readers))
        return self._findings(
            subjects, measured, sides, replace(look, false_fail=look.false_fail / len(subjects))
        )

    def _subjects(self, scores: Scores) -> list[str]:
        """The other cell is asked for the same estimands, even if they are not its main ones."""
        own = MEASURES[self.measure].reader(scores, ()).subjects
        return [name for name in own if name in set(scores.rows.estimand)]

    def _reader(self, scores: Scores, patterns: Sequence[str]) -> Reader:
        reader = MEASURES[self.measure].reader(scores, patterns)
        if not self.pooled:
            return reader
        # The replicate is the unit, so average within it first.
        return Reader(
            [f"{', '.join(self.of) or 'all'} on average"],
            lambda batch: [pd.concat(reader.values(batch), axis=1).mean(axis=1, skipna=False)],
        )

    def _findings(
        self, subjects: list[str], measured: Measured, sides: list[Scores], look: Look
    ) -> list[Finding]:
        replicates = np.full(len(subjects), min(side.fits for side in sides))
        failed = np.where(self.measure == "converged", 0, replicates - measured.n)
        rule = decision.gate if self.gate else decision.target
        outcomes = rule(measured, Share(replicates, failed), self.band, look).tolist()
        needed = decision.replicates_needed(measured, self.band, look)
        alpha = look.pass_alpha if self.gate else look.fail_alpha
        figures = np.column_stack([measured.value, *measured.interval(alpha)]).tolist()
        worst = max(sides, key=lambda side: side.cells["not_ok"].item())
        truths = dict(zip(sides[0].rows["estimand"], sides[0].mean("truth").value.tolist(), strict=True))
        findings = []
        for place, (subject, (value, lower, upper)) in enumerate(zip(subjects, figures, strict=True)):
            total, outcome = int(replicates[place]), outcomes[place]
            interval = f"{100 - 200 * alpha:.5g}% interval {self._show(lower)} to {self._show(upper)}"
            shown, advice = f"{self._show(value)} ({interval})", ""
            if np.isnan(value):
                shown, advice = "nothing", _why_nothing(self.measure)
            elif outcome == "undecided":
                advice = _how_many_more(needed[place], total)
            finding = self._finding(subject, shown, outcome, total, int(failed[place]), worst)
            findings.append(replace(finding, truth=truths.get(subject, nan), advice=finding.advice or advice))
        return findings

    def _finding(
        self, subject: str, shown: str, outcome: str, total: int, failed: int, why: Scores
    ) -> Finding:
        advice = _why_failed(why) if outcome != "pass" and failed > MOST_FAILED * total else ""
        return Finding(
            *self.cell, subject, self._expected(subject), shown, outcome, total, failed, nan, advice
        )

    def _show(self, value: float) -> str:
        return f"{value:.3g}×" if self.against else format(value, MEASURES[self.measure].spec)

    def _expected(self, subject: str) -> str:
        lower, upper = self._show(self.band.lower), self._show(self.band.upper)
        if isfinite(self.band.lower):
            band = f"from {lower} to {upper}" if isfinite(self.band.upper) else f"at least {lower}"
        else:
            band = f"at most {upper}"
        other = f" that of {' × '.join(self.against)}" if self.against else ""
        return f"{MEASURES[self.measure].words}{f' of {subject}' if subject else ''} {band}{other}"


def _samples(sides: list[Scores], readers: list[Reader]) -> Iterator[Sample]:
    """Each batch's values of the first cell's subjects, in the replicates where every cell has one."""
    subjects = readers[0].subjects
    for batches in zip(*(side.batches() for side in sides), strict=False):
        found = [
            dict(zip(reader.subjects, reader.values(batch), strict=True))
            for reader, batch in zip(readers, batches, strict=True)
        ]
        paired = [
            pd.concat([side.get(name, own.iloc[:0]) for side in found], axis=1, join="inner").to_numpy()
            for name, own in found[0].items()
        ]
        codes = np.arange(len(subjects)).repeat(list(map(len, paired)))
        yield Groups(codes, len(subjects)), list(np.concatenate(paired).T)


def _why_failed(scores: Scores) -> str:
    fits = scores.statuses
    others = fits[fits["status"] != "ok"]
    if others.empty:
        return f"Over {MOST_FAILED:.0%} of fits left it out."
    first = others.iloc[0]
    return (
        f"Over {MOST_FAILED:.0%} of fits were not ok. "
        f"The first was replicate {first['replicate']} ({first['status']}): {first['message']}".strip()
    )


def _why_nothing(measure: str) -> str:
    if measure == "posterior_corr":
        return "The estimator must return the same number of draws for both estimands."
    if measure == "unexplained":
        return "Skill needs a truth that varies between replicates. Bound the RMSE instead."
    if measure in ("coverage", "width", "rel_width", "excludes_zero"):
        return "The estimator must return draws, an interval or a standard error."
    return "It is NaN, or relative to zero. Where every effect is zero, bound it in absolute terms."


def _how_many_more(needed: float, done: int) -> str:
    if not needed < _HOPELESS:
        return "The value is so near the bound that more replicates are unlikely to decide it."
    more = float(f"{max(needed - done, 10):.2g}")
    return f"About {more:,.0f} more replicates would decide it."


@dataclass(frozen=True)
class VerdictCheck:
    """The cell's verdict, or that of each estimand in `of`, is among those allowed.

    It passes on the intervals that the matrix shows, and fails on far wider ones.
    """

    cell: CellKey
    allowed: Sequence[str]
    of: Sequence[str] = ()

    @property
    def cells(self) -> list[CellKey]:
        return [self.cell]

    def judge(self, scores: Mapping[CellKey, Scores], look: Look) -> list[Finding]:
        own = scores[self.cell]
        if absent := left_out(own, self.of):
            return never_returned(self.cell, absent, own.fits)
        names = estimands(own, self.of if own.answered.any() else ())
        places = [list(own.rows["estimand"]).index(name) for name in names]
        shown = possible(own, Bounds())
        # Five intervals bear on each verdict.
        doubted = possible(own, Bounds(), look.fail_alpha / (5 * len(names)), doubt_counts=True)
        allowed = np.isin(VERDICTS, self.allowed)
        groups = (
            {name: [place] for name, place in zip(names, places, strict=True)} if self.of else {"": places}
        )
        findings = []
        for subject, rows in groups.items():
            likely = worst_possible(shown[rows])
            holds = not (likely & ~allowed).any()
            refuted = not (worst_possible(doubted[rows]) & allowed).any()
            if look.last and "undecided" in self.allowed:
                holds = not refuted
            outcome = "pass" if holds else "fail" if refuted else "undecided"
            verdict = " or ".join(np.array(VERDICTS)[likely])
            expected = f"verdict {f'of {subject} ' if subject else ''}{' or '.join(self.allowed)}"
            counts = own.fits, int(own.failures.hits[rows].max())
            advice = _why_failed(own) if named(likely) == "failed" and not holds else ""
            findings.append(Finding(*self.cell, subject, expected, verdict, outcome, *counts, nan, advice))
        return findings
