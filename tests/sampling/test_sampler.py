import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from numpyro import distributions as dist
from scipy import stats

from windtunnel.sampling.laplace import find_mode
from windtunnel.sampling.posterior import Posterior, mix
from windtunnel.sampling.sampler import NotTraceable, sample

PRIOR_SD = 1000.0


def regression(x, y):
    slopes = numpyro.sample("slopes", dist.Normal(0, PRIOR_SD).expand([x.shape[1]]))
    numpyro.sample("y", dist.Normal(x @ slopes), obs=y)


def slopes(sites):
    return {str(index): draws for index, draws in enumerate(np.moveaxis(sites["slopes"], -1, 0))}


def ill_scaled(seed):
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(80, 1)) + 0.1 * rng.normal(size=(80, 3))) * [100, 1, 0.01]
    return {"x": x, "y": x @ [0.3, -40, 700] + rng.normal(size=80)}


@pytest.mark.parametrize("seed", range(3))
def test_each_data_set_gets_its_own_exact_posterior(seed):
    data = ill_scaled(seed)
    covariance = np.linalg.inv(data["x"].T @ data["x"] + np.eye(3) / PRIOR_SD**2)
    mean = covariance @ data["x"].T @ data["y"]
    posterior = sample(regression, data, seed, quantities=slopes, thorough=True)
    white = np.linalg.solve(
        np.linalg.cholesky(covariance), (posterior.sites["slopes"].reshape(-1, 3) - mean).T
    )
    assert posterior.result().status == "ok"
    np.testing.assert_allclose(white.mean(1), 0, atol=0.08)
    np.testing.assert_allclose(np.cov(white), np.eye(3), atol=0.12)


@pytest.mark.parametrize("costly", [0, np.inf], ids=["after L-BFGS", "by Newton alone"])
def test_laplace_evidence_is_exact_for_a_normal_model(costly, monkeypatch):
    monkeypatch.setattr("windtunnel.sampling.laplace._COSTLY_HESSIAN", costly)
    data = ill_scaled(0)
    data["x"] = data["x"] / [100, 1, 0.01]
    data["y"] = data["x"].sum(1) + np.random.default_rng(1).normal(size=80)
    exact = stats.multivariate_normal(cov=np.eye(80) + PRIOR_SD**2 * data["x"] @ data["x"].T).logpdf(
        data["y"]
    )
    assert find_mode(regression, data, {}, {}).log_evidence == pytest.approx(exact, abs=0.05)


def test_one_shape_is_traced_once_and_one_seed_gives_one_answer():
    traces = []

    def counted(x, y):
        traces.append(1)
        regression(x, y)

    first = sample(counted, ill_scaled(0), 0, quantities=slopes)
    after_first = len(traces)
    sample(counted, ill_scaled(1), 1, quantities=slopes)
    again = sample(counted, ill_scaled(0), 0, quantities=slopes)
    assert len(traces) == after_first
    np.testing.assert_array_equal(first.sites["slopes"], again.sites["slopes"])
    assert not jax.config.jax_enable_x64
    assert jax.config.jax_compilation_cache_dir is None


def test_hundreds_of_skewed_parameters_match_their_quantiles():
    def many(rates):
        numpyro.sample("x", dist.Exponential(rates))

    rates = np.geomspace(0.01, 100, 300)
    posterior = sample(many, {"rates": rates}, 0, quantities=lambda sites: {"x": sites["x"][..., 0]})
    shares = np.array([0.05, 0.5, 0.95])
    np.testing.assert_allclose(
        np.quantile(posterior.sites["x"] * rates, shares), -np.log1p(-shares), rtol=0.05
    )


def test_chains_in_separate_modes_are_reported_after_every_retry():
    def two_modes(gap):
        x = numpyro.sample("x", dist.Normal(0, 10).expand([6]))
        numpyro.factor("modes", -(((jnp.abs(x) - gap) / 0.1) ** 2).sum())

    result = sample(two_modes, {"gap": 3.0}, 0, quantities=lambda s: slopes({"slopes": s["x"]})).result()
    assert (result.status, result.retries, result.alarms[0].fired) == ("not_converged", 2, True)
    assert "r-hat" in result.message


def test_a_density_that_is_never_finite_is_named():
    with pytest.raises(ValueError, match="NaN or zero at every start"):
        sample(regression, {**ill_scaled(0), "y": np.full(80, np.nan)}, 0, quantities=slopes)


def test_branching_on_data_is_not_traceable():
    def branching(x):
        numpyro.sample("a", dist.Normal(1.0 if x > 0 else 0.0))

    with pytest.raises(NotTraceable):
        sample(branching, {"x": 1.0}, 0, quantities=dict)


def test_a_mixture_follows_its_weights_and_keeps_a_failure():
    rng = np.random.default_rng(0)

    def version(draws):
        return Posterior({"x": draws}, {"x": draws}, np.zeros(draws.shape, dtype=bool))

    stuck = version(100 + rng.normal(size=(4, 1000)) + 3 * np.arange(4)[:, None])
    mixed = mix([version(rng.normal(size=(4, 500))), stuck], np.array([0.8, 0.2]), rng)
    assert (mixed.quantities["x"] > 50).mean() == pytest.approx(0.2, abs=0.03)
    assert mixed.result().status == "not_converged"
