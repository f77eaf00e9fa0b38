import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from windtunnel.sampling.hmc import BLOCK, Metric, Noise, Point, Tuning, advance

ROOT = np.array([[2.0, 0.0], [-1.0, 0.5]])
CENTRE = np.array([3.0, -1.0])


def moved(potential, starts, metric, frequency, step_size):
    """Each start as a chain of its own, for twenty transitions."""
    rng = np.random.default_rng(0)
    noise = Noise(rng.normal(size=(len(starts), BLOCK, 2)), rng.random((len(starts), BLOCK, 3)))
    start = Point(starts, *jax.vmap(jax.value_and_grad(potential))(starts))
    tuning = Tuning(metric, frequency, 2.0, 8, 0.0, 0.0)
    sizes = np.full(len(starts), step_size)
    return jax.jit(advance, static_argnums=0)(potential, start, sizes, tuning, noise, 20)


def test_the_orbit_of_a_normal_is_exact_at_any_step_size():
    inverse = np.linalg.inv(ROOT)
    starts = CENTRE + np.random.default_rng(1).normal(size=(50, 2)) @ ROOT.T

    def potential(x):
        return ((inverse @ (x - CENTRE)) ** 2).sum() / 2

    def acceptance(frequency):
        return moved(potential, starts, Metric(CENTRE, ROOT, inverse), frequency, 2.5).acceptance[:, :20]

    assert acceptance(1.0).min() > 0.999
    assert acceptance(0.0).mean() < 0.5


@pytest.mark.parametrize("frequency", [0.0, 0.85])
@pytest.mark.parametrize("root", [ROOT, np.array([0.5, 1.5])], ids=["dense", "diagonal"])
def test_a_wrong_approximation_leaves_the_posterior_as_it_is(root, frequency):
    exact = stats.loggamma(2)
    starts = exact.rvs((4000, 2), random_state=np.random.default_rng(1))
    metric = Metric(CENTRE / 2, root, np.linalg.inv(root) if root.ndim == 2 else 1 / root)
    path = moved(lambda x: (jnp.exp(x) - 2 * x).sum(), starts, metric, frequency, 0.5)
    ends = np.asarray(path.points.position[:, 19])
    assert abs(np.corrcoef(starts[:, 0], ends[:, 0])[0, 1]) < 0.2
    assert stats.kstest(ends.ravel(), exact.cdf).pvalue > 0.001
