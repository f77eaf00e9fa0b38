import sys

import numpy as np
import pandas as pd
import pytest
from scoring.fakes import cell

import windtunnel as wt
from windtunnel.api.suites import read_suite
from windtunnel.cli.main import main
from windtunnel.dgp.loader import shipped
from windtunnel.matrix.records import Records
from windtunnel.matrix.suite import Suite

WORLD, HONEST, INFLATED = (f"scoring.fakes:{name}" for name in ("Reading", "honest", "inflated"))


def suite(folder, *expectations, name="suite.toml", top="", world=WORLD, estimator=HONEST):
    path = folder / name
    listed = ", ".join(f"{{ {text} }}" for text in expectations)
    path.write_text(f'{top}\n[[cell]]\nworld = "{world}"\nestimator = "{estimator}"\nexpect = [{listed}]\n')
    return path


def test_only_undecided_cells_grow_and_a_stored_run_is_judged_the_same(tmp_path):
    suite(tmp_path, 'verdict = "silent"', name="other.toml", estimator=INFLATED, top="replicates = 20")
    path = suite(tmp_path, 'verdict = "ok"', top='include = ["other.toml"]\nreplicates = 10')
    first = wt.run_suite(path, out=tmp_path / "out", workers=0)
    counts = first.verdicts().set_index("estimator")["replicates"]
    assert counts[INFLATED] == 20
    assert counts[HONEST] in (20, 40, 80, 160, 320)
    assert first.passed
    assert wt.load(tmp_path / "out").expectations.equals(first.expectations)
    assert wt.run_suite(path, out=tmp_path / "out", workers=0, resume=True).records == first.records


@pytest.mark.parametrize(
    ("expectation", "outcome", "replicates"),
    [
        ('verdict = ["silent", "caught"]', "fail", None),
        ('verdict = "failed"', "fail", None),
        ('verdict = "ok", of = "a*"', "pass", None),
        ('measure = "rel_bias", min = -0.05, max = 0.05', "pass", 100),
        ('measure = "rel_bias", min = 0.2', "fail", 100),
        ('measure = "coverage", min = 0.9', "pass", None),
        ('measure = "coverage", min = 0.9, gate = true', "undecided", 400),
        ('measure = "converged", min = 0.98', "pass", 100),
        ('measure = "alarm_rate", max = 0.1', "pass", 100),
        (f'measure = "rel_mae", max = 0.4, against = {{ estimator = "{INFLATED}" }}', "pass", 100),
        (f'measure = "rel_mae", min = 1, against = {{ estimator = "{INFLATED}" }}', "fail", 100),
    ],
)
def test_expectations(expectation, outcome, replicates, tmp_path):
    [row] = wt.run_suite(
        suite(tmp_path, expectation, top="max_replicates = 400"), workers=0
    ).expectations.itertuples()
    assert row.outcome == outcome
    assert replicates in (None, row.replicates)


def test_pooled_coefficients_against_another_estimator():
    def records(estimator, noise):
        own = cell(1.0, np.ones(100), estimator=estimator)
        keys = own.fits[["world", "estimator", "replicate"]]
        terms = {"noise_1": noise, "noise_2": -3 * noise, "price": 9.0}
        rows = [keys.assign(term=term, estimate=x, lower=x, upper=x) for term, x in terms.items()]
        return own.fits, own.estimates, pd.concat(rows)

    fits, estimates, terms = map(pd.concat, zip(records("sparse", 0.1), records("dense", 0.4), strict=True))
    expect = {"measure": "coefficient_size", "of": "noise_*", "pooled": True, "max": 0.5}
    entry = {"world": "w", "estimator": "sparse", "expect": [expect | {"against": {"estimator": "dense"}}]}
    [row] = Suite.from_document([entry]).judge(Records(fits, estimates, coefficients=terms)).itertuples()
    assert (row.outcome, row.measured[:5]) == ("pass", "0.25×")


def test_shards_keep_compared_cells_together_and_merge_to_the_whole(tmp_path):
    suite(tmp_path, 'verdict = "silent"', name="other.toml", world=f"{WORLD}:shift=1")
    ratio = f'measure = "rmse", max = 0.5, against = {{ estimator = "{INFLATED}" }}'
    path = suite(tmp_path, ratio, top='include = "other.toml"\nreplicates = 20')
    shards = [tmp_path / str(number) for number in (1, 2, 3)]
    parts = [wt.run_suite(path, shard=f"{out.name}/3", out=out, workers=0) for out in shards]
    assert [len(part.verdicts()) for part in parts] == [1, 2, 0]
    merged, whole = wt.merge(shards, tmp_path / "all"), wt.run_suite(path, workers=0)
    assert merged.records == whole.records
    assert merged.expectations.equals(whole.expectations)


def test_other_estimators_take_the_worlds_without_the_expectations(tmp_path):
    ran = wt.run_suite(suite(tmp_path, 'verdict = "ok"'), estimators=[INFLATED], replicates=20, workers=0)
    assert ran.verdicts().to_numpy().tolist() == [[WORLD, INFLATED, 20, 0, "silent"]]
    assert ran.passed


def test_a_broken_expectation_exits_with_1(tmp_path, monkeypatch, capsys):
    path = suite(tmp_path, 'verdict = "ok"', estimator=INFLATED)
    monkeypatch.setattr(sys, "argv", ["wt", "run", str(path), "--workers", "0", "--out", str(tmp_path / "o")])
    with pytest.raises(SystemExit, match="1"):
        main()
    assert "expected verdict ok; measured silent" in " ".join(capsys.readouterr().out.split())
    assert "0 of 1 expectations hold" in (tmp_path / "o" / "matrix.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("expectation", "top", "message"),
    [
        ('verdict = "silnt"', "", "suite.toml, cell 1: Unknown verdict 'silnt'. Did you mean 'silent'"),
        ('measure = "rel_bais", max = 1', "", "Did you mean 'rel_bias'"),
        ('measure = "bias", maxx = 1', "", "Did you mean 'max'"),
        ('measure = "bias"', "", "needs `min`"),
        ('measure = "bias", max = 1, of = "ata"', "", "Did you mean 'ate'"),
        ('measure = "mae", max = 1, against = { wrld = "x" }', "", "Did you mean 'world'"),
        ('verdict = "ok"', 'include = "suite.toml"', "includes itself"),
        ('verdict = "ok"', "replicate = 3", "Did you mean 'replicates'"),
    ],
)
def test_mistakes(expectation, top, message, tmp_path):
    with pytest.raises(wt.InputError, match=message):
        wt.run_suite(suite(tmp_path, expectation, top=top), workers=0)


@pytest.mark.parametrize("name", shipped("suites"))
def test_shipped_suites_name_real_worlds(name):
    entries, worlds = read_suite(name)
    assert entries
    assert all(isinstance(wt.world(world), wt.World) for world in worlds.values())


@pytest.mark.parametrize(
    ("expectation", "passed"),
    [
        ('verdict = "ok"', False),
        ('measure = "rel_bias", max = 0.1', False),
        ('measure = "coverage", of = "effect[*]", pooled = true, min = 0.8', False),
        ('verdict = "ok", of = "effect[a]"', True),
        ('measure = "converged", min = 0.9', True),
    ],
)
def test_a_main_estimand_that_is_never_returned_fails_what_covers_it(tmp_path, expectation, passed):
    path = suite(tmp_path, expectation, world="scoring.fakes:Pair", estimator="scoring.fakes:forgetful")
    results = wt.run_suite(path, replicates=30, out=tmp_path / "out", workers=0)
    assert results.passed == wt.load(tmp_path / "out").passed == passed
    assert list(results.summary()["estimand"]) == ["effect[a]"]
