"""The shortcuts that large tables take, against the long way round, and the limits past them."""

import numpy as np
import pandas as pd
import pytest

import windtunnel as wt
from windtunnel.models.mediation import bayes, formula, resampling
from windtunnel.models.mediation.equation import membership
from windtunnel.models.mediation.formula import Formula
from windtunnel.models.mediation.resampling import reweighted
from windtunnel.models.mediation.specification import Specification
from windtunnel.models.mediation.system import System


def table(rows, covariates, treated=0.5, threshold=None):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, covariates))).add_prefix("x")
    roles = {"treatment": "t", "mediator": "m", "outcome": "y", "covariates": list(frame)}
    t = 1.0 * (np.arange(rows) < treated * rows)
    m = t + frame["x0"] + rng.normal(size=rows)
    y = t + m / 2 + (1 + t) * rng.logistic(size=rows)
    return frame.assign(t=t, m=m, y=y if threshold is None else 1.0 * (y > threshold)), roles


def resampled_both_ways(frame, roles, clusters, resamples):
    """The direct effect in each resample: ours, and that of weighted least squares."""
    data = wt.RowData(frame=frame.assign(unit=clusters), cluster="unit", **roles)
    units = clusters.max() + 1
    counts = np.random.default_rng(1).multinomial(units, np.full(units, 1 / units), resamples).astype(float)
    ours = reweighted(Formula(System(data, Specification())), counts, membership(clusters))["direct"]
    x = frame[["t", "m", *roles["covariates"]]].assign(one=1.0).to_numpy()
    weighted = (x.T * count[clusters] for count in counts)
    return ours, np.array([np.linalg.solve(w @ x, w @ data.column("y"))[0] for w in weighted])


def test_summed_moves_give_the_bootstrap_of_a_wide_table():
    ours, refitted = resampled_both_ways(*table(3000, 110), np.arange(3000), 300)
    assert ours != pytest.approx(refitted), "the shortcut was not taken"
    assert np.corrcoef(ours, refitted)[0, 1] > 0.96
    assert ours.std() == pytest.approx(refitted.std(), rel=0.04)


@pytest.mark.parametrize(("treated", "cluster_size"), [(0.004, 1), (0.5, 60)])
def test_a_small_arm_or_large_clusters_are_refitted(treated, cluster_size):
    ours, refitted = resampled_both_ways(*table(3000, 110, treated), np.arange(3000) // cluster_size, 10)
    assert ours == pytest.approx(refitted)


def test_heavy_weights_are_resampled_exactly():
    frame, roles = table(9000, 45)
    rng = np.random.default_rng(2)
    frame["t"] = 1.0 * (2.5 * frame["x0"] + rng.logistic(size=9000) > 0)
    system = System(wt.RowData(frame=frame, **roles), Specification(weighted=True))
    counts = rng.multinomial(9000, np.full(9000, 1 / 9000), 10).astype(float)
    ours = reweighted(Formula(system), counts, membership(np.arange(9000)))["direct"]
    x = frame[["t", "m", *roles["covariates"]]].assign(one=1.0).to_numpy()
    weighted = (x.T * count * system.weights for count in counts)
    assert ours == pytest.approx([np.linalg.solve(w @ x, w @ frame["y"])[0] for w in weighted])


def test_a_rare_outcome_in_a_hundred_thousand_rows_may_have_the_default_resamples():
    frame, roles = table(100_000, 20, threshold=12)
    system = System(wt.RowData(frame=frame, **roles), Specification())
    assert system.outcome_model.has_few_events
    resampling._check_work(system, 1000)


def test_a_panel_from_a_sample_of_rows_responds_as_every_row_does(monkeypatch):
    monkeypatch.setattr(formula, "_MOST_SORTED", 4000)
    frame, roles = table(20_000, 2, threshold=1)
    system = System(wt.RowData(frame=frame, **roles), Specification())
    sampled = Formula(system)
    moved = [1.03 * block for block in sampled.fitted]
    change = sampled.at(moved)["indirect"][0] - sampled.estimates["indirect"]
    monkeypatch.setattr(formula, "_MOST_SORTED", 20_000)
    monkeypatch.setattr(formula, "_PANEL_ROWS", 20_000)
    assert change == pytest.approx(
        Formula(system).at(moved)["indirect"][0] - sampled.estimates["indirect"], rel=0.05
    )


def test_a_logit_with_many_events_has_the_posterior_of_its_exact_likelihood(monkeypatch):
    frame, roles = table(3000, 2, threshold=1)
    exact = wt.fit(frame, "bayes_mediation:diagnostics=false", **roles)
    monkeypatch.setattr(bayes, "_MOST_SMALL_CELLS", 0)
    normal = wt.fit(frame, "bayes_mediation:diagnostics=false", **roles)
    assert ["taken as Normal" in " ".join(fit.notes) for fit in (exact, normal)] == [False, True]
    for name in ("direct", "indirect"):
        ours, theirs = (fit.result.estimates[name].draws for fit in (normal, exact))
        assert ours.mean() == pytest.approx(theirs.mean(), abs=0.15 * theirs.std())
        assert ours.std() == pytest.approx(theirs.std(), rel=0.1)


def test_a_level_whose_mediator_is_always_zero_stays_so_under_the_normal_likelihood():
    frame, roles = table(30_000, 1)
    frame["closed"] = 1.0 * (np.arange(30_000) % 25 == 0)
    frame["m"] = (frame["m"] > 0.5) * (1 - frame["closed"])
    frame["y"] += 4 * frame["t"] * frame["m"]
    roles["covariates"].append("closed")
    normal, bootstrapped = (
        wt.fit(frame, f"{name}:diagnostics=false,interaction=true", **roles)
        for name in ("bayes_mediation", "mediation")
    )
    assert "taken as Normal" in " ".join(normal.notes)
    ours, theirs = (fit.result.estimates["direct"].draws for fit in (normal, bootstrapped))
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.25 * theirs.std())
    assert ours.std() == pytest.approx(theirs.std(), rel=0.15)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [("mediation", r"so few events .* or set resamples=869\."), ("bayes_mediation", "exact likelihood")],
)
def test_few_events_in_very_many_rows_are_refused(estimator, message):
    frame, roles = table(300_000, 20, threshold=16)
    with pytest.raises(wt.InputError, match=message):
        wt.fit(frame, estimator, **roles)
