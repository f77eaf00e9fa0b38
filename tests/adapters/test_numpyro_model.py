import cloudpickle
import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest

import windtunnel as wt
from windtunnel.core.errors import EstimatorOutputError
from windtunnel.models.adapters.numpyro_model import _fingerprint
from windtunnel.sampling import program

ROWS = 8


def rows(seed):
    outcome = np.random.default_rng(seed).normal(seed, 1, ROWS)
    frame = pd.DataFrame({"t": np.arange(ROWS) % 2, "y": outcome})
    return wt.RowData(frame=frame, outcome="y", treatment="t")


def normal_mean(centre):
    """A model that reads its prior mean from an array that it closes over."""

    def model(y, count):
        mean = numpyro.sample("mean", dist.Normal(jax.numpy.sum(centre), 1))
        numpyro.deterministic("pair", mean * np.array([1.0, 2.0]))
        with numpyro.plate("rows", count):
            numpyro.sample("y", dist.Normal(mean, 1), obs=y)

    return model


def adapter(centre=None, estimands=None, **options):
    return wt.NumPyroModel(
        normal_mean(np.zeros(1) if centre is None else centre),
        lambda data: {"y": data.frame["y"], "count": len(data.frame)},
        estimands or {"ate": "mean"},
        **{"static": ["count"], **options},
    )


def assert_conjugate(result, data, centre=0.0):
    draws = result.estimates["ate"].draws
    sd = (ROWS + 1) ** -0.5
    assert result.status == "ok"
    assert draws.mean() == pytest.approx((data.frame["y"].sum() + centre) / (ROWS + 1), abs=0.25 * sd)
    assert draws.std() == pytest.approx(sd, rel=0.2)


@pytest.fixture
def compiles(monkeypatch):
    calls = []
    real = program.compile_cached
    monkeypatch.setattr(program, "compile_cached", lambda *given: calls.append(given) or real(*given))
    return calls


def test_pickled_copies_share_one_compile_and_fit_their_own_data(compiles):
    estimator = adapter()
    estimator(rows(0), 0)
    compiles.clear()
    for seed in (1, 2, 3):
        result = cloudpickle.loads(cloudpickle.dumps(estimator))(rows(seed), seed)
        assert_conjugate(result, rows(seed))
        assert not result.notes
    assert not compiles


def through(function):
    def model(y):
        numpyro.sample("y", dist.Normal(function(numpyro.sample("mean", dist.Normal())), 1), obs=y)

    return model


def with_jvp(slope):
    function = jax.custom_jvp(lambda x: x + 0.0)
    function.defjvp(lambda primals, tangents: (function(*primals), slope * tangents[0]))
    return function


def with_vjp(slope):
    function = jax.custom_vjp(lambda x: x + 0.0)
    function.defvjp(lambda x: (function(x), None), lambda _, cotangent: (slope * cotangent,))
    return function


def with_stop(slope):
    return lambda x: jax.numpy.sin(x if slope else jax.lax.stop_gradient(x))


@pytest.mark.parametrize("function", [with_jvp, with_vjp, with_stop])
def test_an_edit_to_the_gradient_alone_is_seen(function):
    old, new, again = (_fingerprint(through(function(slope)), {"y": np.ones(3)}) for slope in (0.0, 1.0, 1.0))
    assert old != new == again


def test_an_edited_callback_is_obeyed():
    def estimator(centre):
        def model(y):
            like = jax.ShapeDtypeStruct((), np.float32)
            called = jax.pure_callback(lambda: np.float32(centre), like, vmap_method="sequential")
            numpyro.sample("y", dist.Normal(numpyro.sample("mean", dist.Normal(called, 1)), 1), obs=y)

        return wt.NumPyroModel(model, lambda data: {"y": data.frame["y"]}, {"ate": "mean"})

    for centre in (0.0, 9.0):
        assert_conjugate(estimator(centre)(rows(0), 0), rows(0), centre)


def test_an_array_edited_in_place_between_fits_is_obeyed():
    centre = np.zeros(1)
    estimator = adapter(centre)
    for value in (0.0, 9.0, 0.0):
        centre[0] = value
        assert_conjugate(estimator(rows(1), 0), rows(1), value)


WEIGHTS = np.ones(5000)


def helper():
    return jax.numpy.asarray(WEIGHTS).sum() - len(WEIGHTS)


def test_one_entry_of_a_large_global_in_a_helper_is_obeyed(monkeypatch):
    def model(y):
        numpyro.sample("y", dist.Normal(numpyro.sample("mean", dist.Normal(helper(), 1)), 1), obs=y)

    estimator = wt.NumPyroModel(model, lambda data: {"y": data.column("y")}, {"ate": "mean"})
    assert_conjugate(estimator(rows(1), 0), rows(1))
    monkeypatch.setitem(globals(), "WEIGHTS", np.where(np.arange(5000) == 2500, 10.0, 1.0))
    assert_conjugate(estimator(rows(1), 0), rows(1), 9.0)


def test_an_untraceable_model_runs_under_stock_mcmc_and_says_so():
    result = adapter(static=[])(rows(2), 0)
    assert_conjugate(result, rows(2))
    assert "stock MCMC" in result.notes[0]
    assert "static=['count']" in result.notes[0]


def test_a_model_runs_in_the_users_precision():
    with jax.enable_x64(True):
        result = adapter()(rows(1), 0)
    assert_conjugate(result, rows(1))
    assert result.datatree().posterior["mean"].dtype == np.float64


def test_a_vector_site_stands_for_every_channel():
    frame = rows(1).frame.assign(a=1.0, b=1.0, week=pd.date_range("2024-01-01", periods=ROWS))
    data = wt.MediaData(frame=frame, outcome="y", date="week", channels=["a", "b"])
    estimates = adapter(estimands={"roas": "pair"})(data, 0).estimates
    assert list(estimates) == ["roas[a]", "roas[b]"]
    np.testing.assert_allclose(estimates["roas[b]"].draws, 2 * estimates["roas[a]"].draws)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"estimands": {"ate": "men"}}, wt.InputError, "Unknown site 'men'. Did you mean 'mean'"),
        ({"estimands": {"aet": "mean"}}, EstimatorOutputError, "Unknown estimand 'aet'"),
        ({"estimands": {"ate": "pair"}}, EstimatorOutputError, r"ate has shape \(\d+, 2\); expected"),
        ({"estimands": lambda draws, data: {"ate": 1.0}}, EstimatorOutputError, "one number a draw"),
        ({"estimands": lambda draws, data: {"ate": draws["mean"] * np.nan}}, EstimatorOutputError, "NaN"),
        ({"static": ["cont"]}, wt.InputError, "Did you mean 'count'"),
        ({"static": "count"}, wt.InputError, "list of argument names"),
    ],
)
def test_mistakes_are_named(options, error, message):
    with pytest.raises(error, match=message):
        adapter(**options)(rows(0), 0)


def test_a_bug_in_the_model_is_raised_as_it_is():
    with pytest.raises(ZeroDivisionError):
        wt.NumPyroModel(lambda: 1 / 0, lambda data: {}, {"ate": "mean"})(rows(0), 0)


def test_arguments_may_decline():
    estimator = wt.NumPyroModel(normal_mean(None), lambda data: wt.Skip("media only"), {"ate": "mean"})
    assert estimator(rows(0), 0) == wt.Skip("media only")
