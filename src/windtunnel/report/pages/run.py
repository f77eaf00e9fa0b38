"""The page of a run: the silent failures, the grid, and then each cell."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from windtunnel.matrix.results import Results
from windtunnel.matrix.score import SAMPLE
from windtunnel.matrix.store import read_run
from windtunnel.matrix.verdict import MEANINGS, VERDICTS, Bounds
from windtunnel.report.cell import CellReport, cell_reports
from windtunnel.report.formatting import counted
from windtunnel.report.parts import Bullets, Grid, Page, Part, Section, Table, Tile

_MOST_SENTENCES = 6
_MOST_STAND_INS = 3
_VERBS = {"silent": "fails silently", "failed": "fails", "biased": "is biased", "caught": "is caught"}
_READING = (
    "Bias is the mean error as a share of the truth, or of the total effect where the truth is zero. "
    "± is its Monte Carlo error, which shrinks with more replicates.",
    "Coverage is the share of intervals that hold the truth, and width is their length as a share of it. "
    "Skill is 1 − RMSE / sd(truth): a constant guess scores zero at best.",
    "Measures use the fits that ended ok, and the others are counted beside them.",
    "A seesaw is a negative correlation between two estimates: credit that one loses, the other gains.",
    f"Measures use every replicate. Pictures draw an even sample of the first {SAMPLE:,} that ended ok.",
)


def page(folder: Path) -> Page:
    manifest, stream = read_run(folder)
    return run_page(Results.from_manifest(stream, manifest))


def run_page(results: Results) -> Page:
    cells, manifest = cell_reports(results), results.manifest
    links = _silent_failures(cells)
    answer = [_headline(cells), *links, *_the_rest(cells), *_expectations(results.expectations)]
    sections = [
        Section("The grid", list(_grid(cells))),
        *_unmet(results.expectations),
        Section("Cell by cell", [cell.section() for cell in cells]),
        Section("How to read this", [Bullets(_READING)]),
    ]
    worlds, estimators = {cell.world for cell in cells}, {cell.estimator for cell in cells}
    about = (
        f"{counted(len(worlds), 'world')} · {counted(len(estimators), 'estimator')} · "
        f"{counted(results.scores.fits, 'fit')} · {100 * manifest['level']:g}% intervals · "
        f"seed {manifest['seed']}"
    )
    if manifest["shard"][1] > 1:
        about += " · shard {} of {}, not the whole run".format(*manifest["shard"])
    title = f"Stress test: the {Path(manifest['suite']['name']).stem} suite" if manifest.get("suite") else ""
    return Page(title or "Stress test", answer, sections, about, links)


def _headline(cells: list[CellReport]) -> str:
    verdicts = Counter(cell.verdict for cell in cells)
    if silent := verdicts["silent"]:
        return (
            f"{counted(silent, 'silent failure')} in {counted(len(cells), 'cell')}: "
            "the intervals miss the truth, and most fits give no warning."
        )
    found = f"No silent failure was found in {counted(len(cells), 'cell')}"
    if unjudged := sum(verdicts[name] for name in ("undecided", "failed", "skipped")):
        return f"{found}, but {unjudged} could not be judged."
    if verdicts["biased"]:
        return f"{found}, but {verdicts['biased']} showed bias with no intervals to judge."
    return f"{found}."


def _silent_failures(cells: list[CellReport]) -> dict[str, str]:
    """The worst in sentences, with the anchor of each. If there are none, the next worst cells stand in."""
    bad = [cell for name in ("failed", "biased", "caught") for cell in cells if cell.verdict == name]
    return {
        f"{cell.estimator} {_VERBS[cell.verdict]} on {cell.world}: {cell.finding()}": cell.anchor
        for cell in _silent(cells)[:_MOST_SENTENCES] or bad[:_MOST_STAND_INS]
    }


def _silent(cells: list[CellReport]) -> list[CellReport]:
    silent = [cell for cell in cells if cell.verdict == "silent"]
    return sorted(silent, key=lambda cell: (cell.worst.coverage, -abs(cell.worst.rel_bias)))


def _the_rest(cells: list[CellReport]) -> Iterator[str]:
    if more := _silent(cells)[_MOST_SENTENCES:]:
        yield f"Also silent: {'; '.join(f'{cell.estimator} on {cell.world}' for cell in more)}."
    verdicts = Counter(cell.verdict for cell in cells)
    if others := [f"{verdicts[name]} {name}" for name in VERDICTS if verdicts[name] and name != "silent"]:
        yield f"{'The other verdicts' if verdicts['silent'] else 'Verdicts'}: {', '.join(others)}."


def _expectations(expectations: pd.DataFrame | None) -> Iterator[str]:
    if expectations is not None and len(expectations):
        held = int((expectations["outcome"] == "pass").sum())
        outcome = "passes" if held == len(expectations) else "does not pass"
        yield f"The suite {outcome}: {held:,} of {counted(len(expectations), 'expectation')} held."


def _unmet(expectations: pd.DataFrame | None) -> Iterator[Section]:
    if expectations is not None and len(unmet := expectations[expectations["outcome"] != "pass"]):
        columns = ["outcome", "world", "estimator", "expected", "measured"]
        yield Section("Unmet expectations", [Table(unmet[columns])])


def _grid(cells: list[CellReport]) -> Iterator[Part]:
    yield "Each tile gives the verdict, bias and coverage of the worst estimand, and leads to the evidence."
    for family in _families(cells):
        yield Grid([Tile(c.world, c.estimator, c.verdict, c.note(), c.anchor) for c in family])
    shown = [name for name in VERDICTS if any(cell.verdict == name for cell in cells)]
    yield Table(
        pd.DataFrame({"verdict": shown, "meaning": [MEANINGS[name] for name in shown]}),
        f"The bounds are a bias within ±{Bounds.bias:.0%} and a coverage of at least {Bounds.coverage:.0%}.",
    )


def _families(cells: list[CellReport]) -> list[list[CellReport]]:
    """Cells joined by a world or an estimator. A grid for each spares the empty blocks between them."""
    family_of: dict[str, set[str]] = {}
    for world in dict.fromkeys(cell.world for cell in cells):
        own = {cell.estimator for cell in cells if cell.world == world}
        joined = own.union(*(family_of.get(estimator, ()) for estimator in own))
        family_of |= dict.fromkeys(joined, joined)
    families: dict[frozenset[str], list[CellReport]] = {}
    for cell in cells:
        families.setdefault(frozenset(family_of[cell.estimator]), []).append(cell)
    return list(families.values())
