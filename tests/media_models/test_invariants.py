from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import windtunnel as wt
from windtunnel.core.estimands import media_contrast
from windtunnel.models.media.model import Curves, reach_and_swing
from windtunnel.models.media.problem import Problem

MMM = wt.estimator("mmm")
seeds = st.integers(0, 2**31)
few = settings(max_examples=5)


def simulated(seed, world="clean"):
    return wt.world(world).simulate(seed).data


@few
@given(seeds, st.permutations(["TV", "Search", "Social", "Display"]))
def test_reordering_channels_changes_nothing(seed, order):
    data = simulated(seed)
    shuffled = wt.MediaData(
        frame=data.frame, date="date", outcome="sales", channels=order, controls=["price"]
    )
    first, second = MMM(data, 0).estimates, MMM(shuffled, 0).estimates
    for name in first:
        assert second[name].value == pytest.approx(first[name].value, rel=1e-6)


@few
@given(seeds, st.floats(-6, 9), st.floats(-6, 9))
def test_rescaling_money_rescales_answers(seed, sales_power, spend_power):
    data = simulated(seed)
    scaled = data.copy()
    scaled.frame["sales"] *= 10**sales_power
    scaled.frame[data.channels] *= 10**spend_power
    first, second = MMM(data, 0).estimates, MMM(scaled, 0).estimates
    for name in first:
        factor = 10 ** (sales_power - spend_power * ("roas" in name))
        assert second[name].value / factor == pytest.approx(
            first[name].value, abs=0.3 * first[name].draws.std()
        )


def test_the_response_curves_give_the_estimates_and_nothing_without_spend():
    data = simulated(0, "dark_weeks")
    result = MMM(data, 0)
    assert not result.response({name: 0 * path for name, path in data.spend.items()}).any()
    for name, estimate in result.estimates.items():
        from_curves = media_contrast(name, data.spend).evaluate(result.response)
        assert from_curves == pytest.approx(estimate.value, abs=0.6 * estimate.draws.std())


def test_asking_for_contributions_alone_leaves_them_as_they_are():
    data = simulated(0)
    everything, alone = MMM(data, 0).estimates, MMM(replace(data, estimands=data.main), 0).estimates
    assert list(alone) == data.main
    for name, estimate in alone.items():
        assert estimate.value == pytest.approx(everything[name].value, abs=0.2 * estimate.draws.std())


def test_an_exactly_known_roas_converges_at_the_first_attempt():
    data, truth = wt.world("always_on").simulate(0)
    known = {name: truth[f"roas[{name}]"] for name in data.channels}
    data.experiments = [wt.RoasTest(name, roas, roas / 3000) for name, roas in known.items()]
    result = MMM(data, 0)
    assert (result.status, result.retries) == ("ok", 0)
    for name, roas in known.items():
        assert result.estimates[f"roas[{name}]"].draws.std() == pytest.approx(roas / 3000, rel=0.2)


def test_a_faint_response_has_the_gradient_of_a_strong_one():
    shapes = np.random.default_rng(0).random((2, 50), np.float32)
    slope = jax.grad(lambda size: jnp.log(reach_and_swing(jnp.exp(size) * shapes, 50, jnp)[1]).sum())
    assert slope(-40.0) == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize("role", ["mediators", "colliders"])
def test_a_declared_mediator_or_collider_is_refused_as_a_control(role):
    with pytest.raises(wt.InputError, match=f"'price' is declared a {role[:-1]}"):
        MMM(replace(simulated(0), **{role: ["price"]}), 0)


def test_a_confounder_keeps_its_wide_prior_under_selection():
    data = simulated(0, "dense_controls")
    data = replace(data, confounders=[*data.confounders, "noise_01"])
    fit = wt.estimator("mmm_horseshoe")(data, 0).coefficients
    free = MMM(replace(data, controls=[*data.confounders, "price", "weather"]), 0).coefficients
    assert fit["noise_01"].draws.std() > 0.8 * free["noise_01"].draws.std()


def test_more_expected_nonzero_than_controls_is_refused():
    with pytest.raises(wt.InputError, match="expected_nonzero is 4"):
        wt.estimator("mmm_horseshoe", expected_nonzero=4)(simulated(0), 0)


def test_a_go_dark_test_and_a_wrong_signed_one_are_fitted():
    data, truth = wt.world("clean").simulate(0)
    weeks = slice(50, 62)
    start, end = map(pd.Timestamp, data.dates[weeks][[0, -1]])
    dark = data.spend["TV"].copy()
    dark[weeks] = 0
    lost = (truth.response({"TV": dark}) - truth.response({}))[weeks].sum()
    cut = -data.spend["TV"][weeks].sum()

    def fit(lift):
        return MMM(replace(data, experiments=[wt.LiftTest("TV", start, end, cut, lift, abs(lost) / 50)]), 0)

    def conflicts(result):
        return next(alarm.fired for alarm in result.alarms if alarm.name == "experiment_conflict")

    sound, wrong = fit(lost), fit(-lost / 50)
    assert sound.estimates["contribution[TV]"].value == pytest.approx(truth["contribution[TV]"], rel=0.1)
    assert wrong.estimates["contribution[TV]"].value < 0.5 * truth["contribution[TV]"]
    assert (conflicts(sound), conflicts(wrong)) == (False, True)


def test_the_datatree_is_in_the_units_of_the_data():
    data, truth = wt.world("clean").simulate(0)
    tree = MMM(data, 0).datatree()
    posterior = tree["posterior"].dataset.mean(["chain", "draw"])
    assert list(posterior["channel"]) == data.channels
    np.testing.assert_allclose(posterior["decay"], truth.curves.decay, atol=0.15)
    assert float(posterior["sigma"]) == pytest.approx(truth.hidden["noise"].std(), rel=0.1)
    assert np.std(posterior["expected"].values - data.column("sales")) < truth.hidden["noise"].std()
    assert tree["posterior_predictive"]["outcome"].dims == ("chain", "draw", "date")


def test_flat_spend_is_reported_as_prior_dominated():
    result = MMM(simulated(0, "always_on:flighting=0.001"), 0)
    assert next(alarm.fired for alarm in result.alarms if alarm.name == "prior_dominated")


@pytest.mark.parametrize("weekly_decay", [0.01, 0.4, 0.8])
def test_daily_carryover_through_knots_matches_every_lag(weekly_decay):
    data = simulated(0, "clean:periods=400")
    data.frame["date"] = pd.date_range("2022-01-01", periods=400)
    problem = Problem(data, MMM, may_delay=True)
    weights = weekly_decay ** (np.arange(182) / 7)
    spend = data.spend["Display"]
    exposure = np.convolve(spend / spend.mean(), weights / weights.sum())[:400]
    curves = Curves(np.array(weekly_decay ** (1 / 7**0.5)), np.array(1.0))
    found = curves.shape(problem.lags, np)(problem.lagged[0])
    assert np.abs(found / (1 - found) - exposure).max() < 0.01 * exposure.max()


def test_a_noise_free_outcome_is_recovered():
    data, truth = wt.world("clean", noise=0).simulate(0)
    result = MMM(data, 0)
    assert result.status == "ok"
    assert result.estimates["roas[Search]"].value == pytest.approx(truth["roas[Search]"], rel=0.005)
