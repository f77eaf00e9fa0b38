"""Scoring a batch at a time: the same figures, however the fits are cut, in the same memory."""

import gc
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scoring.fakes import Reading, honest
from typer.testing import CliRunner

import windtunnel as wt
from windtunnel.cli.main import build_app
from windtunnel.matrix import batch, median, schedule, score, store, stream
from windtunnel.matrix.intervals import Mean
from windtunnel.matrix.measures import MEASURES
from windtunnel.matrix.records import Row, to_part
from windtunnel.matrix.suite import Suite
from windtunnel.report.cell import cell_reports

TABLES = ("summary", "verdicts", "details", "seesaw", "alarms", "coefficients", "measures")
COUNTS = {("w", "long"): 230, ("w", "short"): 170}


def ragged_fit(key, replicate):
    """Some fail, some leave things out, and some things first appear late."""
    rng = np.random.default_rng([replicate, len(key[1])])
    status = "ok" if rng.random() > 0.04 else "not_converged"
    estimates = []
    for name, first in (("a", 0), ("b", 60), ("side", 0)):
        truth = rng.uniform(1, 3)
        value = truth + rng.exponential(0.2) if replicate >= first else np.nan
        margin = 0.3 if name != "side" and rng.random() > 0.1 else np.nan
        estimates.append((name, name != "side", truth, 8.0, value, value - margin, value + margin, 0.2))
    alarms = [(name, rng.random() < 0.3, 0.0, "") for name in ["bell", "late"][: 1 + (replicate > 120)]]
    slope = rng.normal()
    return Row(*key, replicate, status, f"why {replicate % 3}", 0, 0, 0)._replace(
        estimates=estimates,
        pairs=[("b", "a", rng.uniform(-1, 0))] if replicate % 7 else [],
        alarms=alarms,
        coefficients=[("price", slope, slope - 1, slope + 1)],
        measures=[("regret", rng.normal())],
    )


def ragged(part_size):
    def read(key, wanted):
        for start in wanted[::part_size]:
            yield to_part([ragged_fit(key, replicate) for replicate in wanted[start : start + part_size]])

    return stream.Stream({key: range(count) for key, count in COUNTS.items()}, read)


@pytest.fixture
def small_batches(monkeypatch):
    for module, name in ((stream, "BATCH"), (store, "_BATCH"), (schedule, "_LARGEST_BATCH")):
        monkeypatch.setattr(module, name, 50)


def test_batches_give_the_figures_of_the_whole_to_the_last_digit_however_parts_are_cut(small_batches):
    whole, one_way, another = (wt.Results(source) for source in (ragged(9).load(), ragged(9), ragged(128)))
    for name in TABLES:
        expected, found, again = (getattr(results, name)() for results in (whole, one_way, another))
        assert len(expected)
        pd.testing.assert_frame_equal(found, expected, rtol=1e-11, atol=1e-14)
        pd.testing.assert_frame_equal(found, again, check_exact=True)
    assert one_way.to_markdown() == whole.to_markdown()
    for name in ("sample", "messages"):
        pd.testing.assert_frame_equal(getattr(one_way.scores, name), getattr(whole.scores, name))


@pytest.mark.parametrize("extra", [{}, {"pooled": True, "against": {"estimator": "short"}}])
def test_every_expectation_is_judged_as_on_the_whole(small_batches, extra):
    expect = [{"measure": name, "max": 0.9, "gate": True, **extra} for name in MEASURES]
    suite = Suite.from_document([{"world": "w", "estimator": "long", "expect": [*expect, {"verdict": "ok"}]}])
    source = ragged(300)
    parts = {key: list(source.read(key, wanted)) for key, wanted in source.wanted.items()}
    found = suite.judge(stream.Stream(source.wanted, lambda key, _: iter(parts[key])))
    assert len(found) > len(MEASURES)
    pd.testing.assert_frame_equal(found, suite.judge(source.load()))


@pytest.mark.parametrize(("centre", "spread"), [(0, 1), (1e9, 1), (0, 1e120)])
def test_pooled_moments_match_scipy_at_any_size(centre, spread):
    noise = np.sort(np.random.default_rng(0).exponential(size=500))
    pieces = [Mean.of(piece) for piece in np.split(centre + spread * noise, [0, 0, 1, 2, 100, 100, 499])]
    mean = sum(pieces[1:], pieces[0])
    found = np.ravel([mean.n, (mean.value - centre) / spread, mean.mcse / spread, mean.skew])
    assert found == pytest.approx([500, noise.mean(), stats.sem(noise), stats.skew(noise)], rel=1e-5)


@given(arrays(float, st.integers(0, 40), elements=st.floats(-1e300, 1e300) | st.just(np.nan)))
def test_medians_are_exact(values):
    codes = np.arange(len(values)) % 3
    expected = pd.Series(values).groupby(codes).median().reindex(range(4))
    found = median.medians([(codes[:7], values[:7]), (codes[7:], values[7:])], 4)
    np.testing.assert_array_equal(found, expected)


def test_medians_of_more_than_is_kept_in_memory():
    values = np.random.default_rng(0).normal(size=(5, 100_000))
    codes = np.zeros(100_000, dtype=int)
    assert median.medians(((codes, row) for row in values), 1) == np.median(values)


def test_the_page_keeps_only_so_many_fits_and_messages_but_counts_them_all(small_batches, monkeypatch):
    monkeypatch.setattr(score, "SAMPLE", 70)
    monkeypatch.setattr(score, "MOST_MESSAGES", 2)
    manifest = {"cells": [{"world": world, "estimator": estimator} for world, estimator in COUNTS]}
    report = cell_reports(wt.Results(ragged(40), manifest=manifest))[0]
    whole = wt.Results(ragged(40).load()).select(estimator="long")
    errors, others = whole.errors().query("estimand == 'b'"), whole.records.fits.query("status != 'ok'")
    shown = report.errors.query("estimand == 'b'")
    assert list(shown["replicate"]) == list(errors["replicate"][:70])
    assert shown["coverage"].iloc[0] == pytest.approx((errors["covered"] == 1).mean())
    counts = others.groupby("message", sort=False).size()
    assert (len(counts), report.not_ok) == (3, len(others))
    assert list(report.messages["count"]) == list(counts[:2])


def test_results_outlive_their_folder(small_batches, tmp_path):
    kept, light = (
        wt.run(Reading, honest, 120, out=tmp_path / str(keep), workers=0, keep_records=keep)
        for keep in (True, False)
    )
    shutil.rmtree(tmp_path)
    assert len(kept.errors()) == 120
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(light, name)(), getattr(kept, name)(), rtol=1e-11)
    with pytest.raises(wt.InputError, match="keep_records"):
        light.errors()


def test_a_folder_that_changes_between_readings_is_refused(tmp_path):
    wt.run(Reading, honest, 4, out=tmp_path, workers=0)
    stored = store.read_run(tmp_path)[1]
    assert len(stored.load().fits) == 4
    wt.run(Reading, honest, 4, seed=1, out=tmp_path, workers=0, replace=True)
    with pytest.raises(wt.InputError, match="changed while"):
        stored.load()


def verbose(data, seed):
    terms = {f"term {number}": seed % 9 for number in range(20)}
    status = "ok" if seed % 50 else "not_converged"
    return wt.Result(honest(data, seed), status=status, coefficients=terms, statistics=terms, alarms=[*terms])


def test_the_commands_hold_no_more_for_more_replicates(small_batches, tmp_path, monkeypatch):
    """What is alive is measured each time that a batch is scored or a part is stored."""
    monkeypatch.setattr(score, "SAMPLE", 50)
    monkeypatch.setattr("windtunnel.report.cell.cell_gallery", lambda *_: "")
    suite, readings = tmp_path / "suite.toml", []
    suite.write_text(
        f'[[cell]]\nworld = "scoring.fakes:Reading"\nestimator = "{__name__}:verbose"\n'
        'expect = [{ measure = "rel_bias", max = 1 }]'
    )

    def watch(owner, name):
        original = getattr(owner, name)

        def watched(*arguments):
            gc.collect()
            tables = (found for found in gc.get_objects() if type(found) in (pd.DataFrame, pd.Series, Row))
            readings.append([sum(map(len, tables)), pa.total_allocated_bytes()])
            return original(*arguments)

        monkeypatch.setattr(owner, name, watched)

    def peak(*arguments):
        """Rows of tables, and bytes of Arrow. Freezing hides what was there before."""
        readings.clear()
        gc.collect()
        gc.freeze()
        before = [0, pa.total_allocated_bytes()]
        try:
            assert CliRunner().invoke(build_app(), list(map(str, arguments))).exit_code == 0
        finally:
            gc.unfreeze()
        return np.max(readings, axis=0) - before

    def peaks(replicates):
        out = tmp_path / str(replicates)
        run = "run", suite, "--replicates", replicates, "--workers", 0, "--out", out
        return np.array([peak(*run), peak("report", out), peak("merge", out, "--out", f"{out}-merged")])

    watch(batch.Batch, "__init__")
    watch(store.FolderStore, "add")
    few, many = peaks(200), peaks(800)
    assert (many < 1.1 * few).all(), many / few
