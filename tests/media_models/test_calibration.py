"""Simulation-based calibration: data from the plain model's prior, ranks from ours."""

import jax
import numpy as np
import pytest
from media_models.plain_model import TEST_ERRORS, WEEKS, calendar, plain_model, small_data
from numpyro.infer import Predictive
from scipy.stats import binom

import windtunnel as wt
from windtunnel.models.media.fitted import curves_of
from windtunnel.models.media.model import media_model
from windtunnel.models.media.problem import Problem, Structure
from windtunnel.sampling.sampler import sample

SIMULATIONS, KEPT = 150, 19
LEVELS = np.arange(1, KEPT + 1)


def ecdf_tail(ranks):
    """The smallest pointwise tail probability of the rank ECDF (Säilynoja, Bürkner and Vehtari, 2022)."""
    below = (ranks[..., None] < LEVELS).sum(-2)
    law = binom(ranks.shape[-1], LEVELS / (KEPT + 1))
    return np.minimum(law.cdf(below), law.sf(below - 1)).min(-1)


def outside_simultaneous_bands(ranks):
    uniform = np.random.default_rng(0).integers(KEPT + 1, size=(5000, SIMULATIONS))
    threshold = np.quantile(ecdf_tail(uniform), 0.01 / len(ranks))
    return [name for name, values in ranks.items() if ecdf_tail(np.array(values)) < threshold]


def log_likelihood(data, outcome, media, sigma, scales):
    controls = data.frame[["demand", *data.controls[:-1]]].to_numpy()
    level = data.frame["sales"].mean() / data.frame["sales"].std(ddof=0)
    controls = (controls - controls.mean(0)) / controls.std(0)
    columns = np.column_stack([controls * scales, 2 * calendar(data), np.full(WEEKS, 10 * level)])
    root = np.linalg.cholesky(columns @ columns.T + float(sigma) ** 2 * np.eye(WEEKS))
    return -np.log(np.diag(root)).sum() - (np.linalg.solve(root, outcome - media) ** 2).sum() / 2


def calibration_ranks(selection, damage=lambda arguments: arguments):
    data = small_data()
    problem = Problem(data, wt.estimator("mmm", selection=selection, expected_nonzero=2), may_delay=False)
    structure = Structure(problem.columns)
    prior = Predictive(lambda: plain_model(data, selection, observe=False), num_samples=SIMULATIONS)
    simulated = {name: np.asarray(draws, float) for name, draws in prior(jax.random.key(0)).items()}
    ranks = {}
    for index in range(SIMULATIONS):
        true = {name: draws[index] for name, draws in simulated.items()}
        tests = problem.tests._replace(readouts=true["readouts"] / TEST_ERRORS)
        arguments = damage({**problem.arguments(structure), "outcome": true["outcome"], "tests": tests})
        posterior = sample(
            media_model,
            arguments,
            index,
            static=problem.static(structure),
            quantities=lambda sites: {
                "first": sites["mean_effect"][..., 0],
                "second": sites["mean_effect"][..., 1],
            },
        )
        thinned = np.linspace(0, posterior.diverging.size - 1, KEPT).astype(int)
        drawn = {name: x.reshape(-1, *x.shape[2:])[thinned] for name, x in posterior.sites.items()}
        media = np.einsum(
            "dc,dct->dt", drawn["amplitude"], curves_of(drawn).shape(problem.lags, np)(problem.lagged)
        )
        scales = np.column_stack([np.ones(KEPT), drawn.get("control_scales", np.ones((KEPT, 6)))])
        fits = [
            log_likelihood(data, true["outcome"], *draw)
            for draw in zip(media, drawn["sigma"], scales, strict=True)
        ]
        true_fit = log_likelihood(data, true["outcome"], true["media"], true["sigma"], true["scales"])
        found = {
            "log likelihood": (np.array(fits) < true_fit).sum(),
            "sigma": (drawn["sigma"] < true["sigma"]).sum(),
        }
        for name in ("mean_effect", "decay", "half"):
            found |= {f"{name}[{c}]": rank for c, rank in enumerate((drawn[name] < true[name]).sum(0))}
        if selection != "none":
            found["scale"] = (scales[:, 1] < true["scales"][1]).sum()
        for name, rank in found.items():
            ranks.setdefault(name, []).append(rank)
    return ranks


@pytest.mark.parametrize(
    "selection",
    ["none", *(pytest.param(name, marks=pytest.mark.slow) for name in ("horseshoe", "spike_slab"))],
)
def test_ranks_are_uniform(selection):
    assert outside_simultaneous_bands(calibration_ranks(selection)) == []


def test_a_model_that_reads_spend_a_week_late_fails():
    def late(arguments):
        channels = arguments["channels"]
        return {**arguments, "channels": channels._replace(lagged=np.roll(channels.lagged, 1, axis=-1))}

    assert "log likelihood" in outside_simultaneous_bands(calibration_ranks("none", late))
