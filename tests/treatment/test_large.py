"""The paths that only large or wide tables take, and the limits past them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

import windtunnel as wt
from windtunnel.core.design import Design
from windtunnel.core.glm import least_squares, logistic, with_intercept
from windtunnel.diagnostics.balance import balance_with_squares
from windtunnel.diagnostics.overlap import classifier_scores

ROLES = {"treatment": "t", "outcome": "y"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("order", ["C", "F"])
def test_many_categories_with_nested_ones_match_numpy(rng, order):
    rows, store = 6000, rng.integers(120, size=6000)
    stores, regions = store[:, None] == np.arange(1, 120), (store // 4)[:, None] == np.arange(1, 30)
    x = np.asarray(with_intercept(rng.normal(2020, 3, rows), 7 * stores - 2, regions), order=order)
    y, weights = rng.normal(size=rows) + store / 50, rng.exponential(size=rows)
    fit, full = least_squares(x, y, weights), x[:, :121]
    rooted = full * np.sqrt(weights)[:, None]
    assert fit.kept.tolist() == [True] * 121 + [False] * 29
    assert fit.coefficients[:121] == pytest.approx(np.linalg.lstsq(rooted, y * np.sqrt(weights))[0], abs=1e-7)
    assert fit.variances(x) * weights == pytest.approx((np.linalg.qr(rooted)[0] ** 2).sum(1))

    events = 1.0 * (rng.random(rows) < expit(y - 1))
    chance = logistic(x, events, weights).predict(x)
    assert (weights * (events - chance)) @ x == pytest.approx(0, abs=1e-4)  # The likelihood's equations.


def test_balance_summed_over_blocks_is_that_of_the_whole_table(rng):
    values, weights = rng.gamma(2, size=(150_000, 3)) + 1000, rng.exponential(size=150_000)
    treated = rng.random(150_000) < expit(values[:, 0] - 1002)
    both = np.hstack([values, (values - values.mean(0)) ** 2])
    means = [np.average(both[arm], 0, weights[arm]) for arm in (treated, ~treated)]
    pooled = np.sqrt((both[treated].var(0) + both[~treated].var(0)) / 2)
    found = balance_with_squares(Design(values, list("abc"), list("abc")), treated, weights)
    assert found.gaps == pytest.approx((means[0] - means[1]) / pooled)


@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_classifier_scores_match_scikit_learn_with_ties(rng, decimals):
    propensity = rng.random(500).round(decimals)
    treated = rng.random(500) < 0.1 + propensity / 2
    scores = classifier_scores(treated, propensity)
    assert scores["auc"] == pytest.approx(roc_auc_score(treated, propensity))
    assert scores["average_precision"] == pytest.approx(average_precision_score(treated, propensity))


def stores(rng, rows, levels):
    store = pd.Categorical(np.arange(rows) // 2 % levels)
    return pd.DataFrame({"t": np.arange(rows) % 2, "y": rng.normal(size=rows), "store": store})


@pytest.mark.parametrize(
    ("rows", "levels", "estimator", "message"),
    [
        (10_000, 2500, "aipw", "2,499 terms, past the limit of 2,000. Group the 2,500 values of 'store'"),
        (200_000, 1001, "ipw", "200,000 rows of 1,000 terms .* or fit a random 150,000 rows"),
        (4800, 1200, "regression:interactions=all", "2,400 terms.*Name fewer interactions"),
        (4400, 1100, "bayes_regression", "1,101 terms are past the sampler's limit of 1,000. Use regression"),
    ],
)
def test_too_large_a_design_is_refused(rng, rows, levels, estimator, message):
    with pytest.raises(wt.InputError, match=message):
        wt.fit(stores(rng, rows, levels), estimator, **ROLES, covariates=["store"])


def test_an_exact_likelihood_of_too_many_rows_is_refused(rng):
    frame = pd.DataFrame(rng.normal(size=(300_000, 20))).add_prefix("x")
    frame = frame.assign(t=np.arange(300_000) % 2, y=1 * (np.arange(300_000) < 60))
    with pytest.raises(wt.InputError, match=r"so few events .* Use regression"):
        wt.fit(frame, "bayes_regression", **ROLES, covariates=list(frame)[:20])


@pytest.mark.parametrize("name", ["email_campaign", "discovery_mediation"])
def test_a_world_too_large_for_memory_is_refused(name):
    with pytest.raises(wt.InputError, match="rows"):
        wt.world(name, rows=10**9)


def test_a_large_level_without_events_has_no_effect_under_the_normal_likelihood(rng):
    rows = 100_000
    t, closed = rng.integers(2, size=rows), np.arange(rows) < 0.04 * rows
    y = ~closed & (rng.random(rows) < 0.3 + 0.4 * t)
    frame = pd.DataFrame({"t": t, "y": y, "closed": closed}, dtype=float)
    fit = wt.fit(frame, "bayes_regression", **ROLES, covariates=["closed"])
    assert "taken as Normal" in " ".join(fit.notes)
    draws = fit.result.estimates["ate"].draws
    by_hand = 0.96 * (y[~closed & (t == 1)].mean() - y[~closed & (t == 0)].mean())
    assert draws.mean() == pytest.approx(by_hand, abs=0.25 * draws.std())
