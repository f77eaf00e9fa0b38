"""Hamiltonian Monte Carlo as one small pure function.

Random numbers, the metric and every count come in as data. So the model's gradient is compiled exactly
once, and that one program serves warm-up, sampling and every harder retry.

Between kicks a chain orbits the centre of a Normal approximation exactly, and the kicks carry only what the
posterior adds to it (Shahbaba and others' split HMC). The nearer Normal it is, the longer the steps can be.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

CHAINS = 4
BLOCK = 160
"""The most transitions of each chain in one call."""
_DIVERGENT_ERROR = 1000.0

Array = Any


class Point(NamedTuple):
    position: Array
    energy: Array
    gradient: Array


class Metric(NamedTuple):
    """The Normal approximation. Any will do: a poor one costs speed, never correctness."""

    centre: Array
    root: Array
    """Maps unit-scale moves to parameter moves: a matrix, or the diagonal of one."""
    inverse: Array


class Tuning(NamedTuple):
    metric: Metric
    frequency: Array
    """Of the orbit. At 1 it is the approximation's own, and at 0 a straight line, as in plain leapfrog."""
    duration: Array
    most_steps: Array
    acceptance: Array
    learning_rate: Array
    """How fast the step size chases `acceptance`. Zero once draws are kept."""


class Noise(NamedTuple):
    momentum: Array
    uniform: Array
    """Three a transition: for acceptance, the step size and the duration."""


class Path(NamedTuple):
    points: Point
    step_size: Array
    acceptance: Array
    diverging: Array


def advance(
    potential: Callable[[Array], Array],
    start: Point,
    step_size: Array,
    tuning: Tuning,
    noise: Noise,
    n: Array,
) -> Path:
    """`n` transitions of each chain, in the first `n` of `BLOCK` slots."""

    def run_chain(chain: tuple[Point, Array, Noise]) -> Path:
        start, step_size, noise = chain

        def step(index: Array, carry: tuple[Path, Path]) -> tuple[Path, Path]:
            last, path = carry
            now = _transition(potential, last, tuning, jax.tree.map(lambda x: x[index], noise))
            return now, jax.tree.map(lambda slots, x: slots.at[index].set(x), path, now)

        first = Path(start, step_size, jnp.zeros_like(step_size), jnp.array(False))
        empty = jax.tree.map(lambda x: jnp.zeros((BLOCK, *x.shape), x.dtype), first)
        return lax.fori_loop(0, n, step, (first, empty))[1]

    return lax.map(run_chain, (start, step_size, noise))


def _transition(potential: Callable[[Array], Array], last: Path, tuning: Tuning, noise: Noise) -> Path:
    start, (centre, root, inverse) = last.points, tuning.metric
    multiply = jnp.matmul if root.ndim == 2 else jnp.multiply
    # Jitter breaks resonances, and the occasional short step frees a chain from a tight corner.
    size = last.step_size * (1.2 - 0.8 * noise.uniform[1] ** 2)
    steps = jnp.clip(jnp.round(tuning.duration * (0.6 + 0.8 * noise.uniform[2]) / size), 1, tuning.most_steps)
    angle, stiffness = size * tuning.frequency, tuning.frequency**2
    cosine, reach = jnp.cos(angle), size * jnp.sinc(angle / jnp.pi)

    def leapfrog(_: Array, state: tuple[Point, Array, Array, Array]) -> tuple[Point, Array, Array, Array]:
        point, offset, momentum, force = state
        momentum = momentum - size / 2 * force
        move = (cosine - 1) * offset + reach * momentum
        offset, momentum = offset + move, cosine * momentum - stiffness * reach * offset
        position = point.position + multiply(root, move)
        energy, gradient = jax.value_and_grad(potential)(position)
        force = multiply(gradient, root) - stiffness * offset
        return Point(position, energy, gradient), offset, momentum - size / 2 * force, force

    offset = multiply(inverse, start.position - centre)
    state = (start, offset, noise.momentum, multiply(start.gradient, root) - stiffness * offset)
    end, _, momentum, _ = lax.fori_loop(0, steps.astype(jnp.int32), leapfrog, state)
    error = end.energy - start.energy + (momentum**2 - noise.momentum**2).sum() / 2
    error = jnp.where(jnp.isfinite(end.energy) & ~jnp.isnan(error), error, jnp.inf)
    acceptance = jnp.exp(-jnp.maximum(error, 0))
    point = jax.tree.map(lambda new, old: jnp.where(noise.uniform[0] < acceptance, new, old), end, start)
    step_size = last.step_size * jnp.exp(tuning.learning_rate * (acceptance - tuning.acceptance))
    return Path(point, step_size, acceptance, error > _DIVERGENT_ERROR)
