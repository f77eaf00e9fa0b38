"""Each model against a long stock MCMC run of the same model written plainly."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from arviz_stats.base import array_stats
from media_models.plain_model import plain_model, small_data
from numpyro.infer import MCMC, NUTS, Predictive

import windtunnel as wt
from windtunnel.models.media.model import media_model
from windtunnel.models.media.problem import Problem, Structure

ESTIMANDS = ["contribution[Radio]", "contribution[TV]", "mroas[Radio]", "mroas[TV]"]
COEFFICIENTS = ["demand", "c0", "c1"]


def mean_and_error(values):
    by_chain = np.asarray(values, dtype=float).reshape(4, -1)
    return by_chain.mean(), by_chain.std() / np.sqrt(array_stats.ess(by_chain, method="mean"))


def assert_same_distribution(name, ours, stock):
    """The mean, and the share below the reference's 5% and 95% points, each within Monte Carlo error."""
    low, high = np.quantile(stock, [0.05, 0.95])
    for summary in (lambda x: x, lambda x: x < low, lambda x: x < high):
        (first, first_error), (second, second_error) = (
            mean_and_error(summary(ours)),
            mean_and_error(summary(stock)),
        )
        assert abs(first - second) < 4 * np.hypot(first_error, second_error), name


@pytest.mark.parametrize(
    ("selection", "student_t"),
    [
        ("none", False),
        pytest.param("horseshoe", False, marks=pytest.mark.slow),
        pytest.param("spike_slab", False, marks=pytest.mark.slow),
        pytest.param("none", True, marks=pytest.mark.slow),
    ],
)
def test_posterior_agrees_with_stock_mcmc(selection, student_t):
    data = small_data()
    kernel = NUTS(
        lambda: plain_model(data, selection, student_t=student_t), dense_mass=True, target_accept_prob=0.95
    )
    stock = MCMC(kernel, num_warmup=1000, num_samples=6000, progress_bar=False)
    stock.run(jax.random.key(0))
    reference = {name: np.asarray(draws) for name, draws in stock.get_samples().items()}
    estimator = wt.estimator("mmm", selection=selection, expected_nonzero=2, student_t=student_t)

    single = estimator(replace(data, thorough=True), 0)
    assert single.status == "ok"
    for name in ESTIMANDS:
        assert_same_distribution(name, single.estimates[name].draws, reference[name])
    for name in COEFFICIENTS:
        assert_same_distribution(name, single.coefficients[name].draws, reference[name])

    # Short replicate fits, pooled, show any error that their brief warm-up leaves.
    replicates = [estimator(data, seed) for seed in range(12)]
    for name in ESTIMANDS:
        pooled = np.concatenate([fit.estimates[name].draws[:800] for fit in replicates])
        assert_same_distribution(name, pooled, reference[name])


def test_the_integrated_likelihood_simulates_what_the_plain_model_does():
    data = small_data()
    problem = Problem(data, wt.estimator("mmm_horseshoe", expected_nonzero=2), may_delay=False)
    structure = Structure(problem.columns)
    arguments = jax.device_put({**problem.arguments(structure), "outcome": None})
    ours = Predictive(media_model, num_samples=4000)(
        jax.random.key(0), **arguments, **problem.static(structure)
    )
    plain = Predictive(lambda: plain_model(data, "horseshoe", observe=False), num_samples=4000)(
        jax.random.key(1)
    )
    for summary in (lambda y: y.std(1), lambda y: np.diff(y).std(1)):
        assert_same_distribution(
            "outcome", summary(np.asarray(ours["outcome"])), summary(np.asarray(plain["outcome"]))
        )
