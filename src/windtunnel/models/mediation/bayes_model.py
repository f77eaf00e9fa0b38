"""The NumPyro model behind `bayes_mediation`: one regression for each equation, on standardised columns.

Each parameter is sampled as a step from a rough fit, in units of that fit's uncertainty. This leaves the
posterior as it is, and starts the chains inside it however many rows there are.
"""

from collections.abc import Mapping, Sequence

import jax.numpy as jnp
import numpyro
from jax import Array
from numpyro.distributions import BernoulliLogits, Normal

Arrays = Mapping[str, Array]


def model(equations: Sequence[Arrays], names: Sequence[str], prior_scale: Array) -> None:
    for name, equation in zip(names, equations, strict=True):
        coefficients = equation["start"] + equation["units"] @ _step(name, equation["start"].shape)
        numpyro.deterministic(f"{name}_coefficients", coefficients)
        numpyro.factor(f"{name}_prior", Normal(0.0, prior_scale).log_prob(coefficients).sum())
        if "y" in equation:
            log_likelihood = BernoulliLogits(equation["x"] @ coefficients).log_prob(equation["y"])
            numpyro.factor(name, equation["weights"] @ log_likelihood)
        elif "rows" in equation:
            _normal_regression(name, coefficients, equation)
        else:
            misfit = equation["factor"] @ (coefficients - equation["best"])
            numpyro.factor(name, -misfit @ misfit / 2)


def _normal_regression(name: str, coefficients: Array, equation: Arrays) -> None:
    """From the design's triangular factor and the least-squares fit, so the cost ignores the row count.

    The likelihood is measured from its own maximum, which keeps float32 accurate on a million rows.
    """
    rows = equation["rows"]
    excess = _step(f"{name}_sd", ()) / jnp.sqrt(2 * rows)
    sd = equation["best_sd"] * jnp.exp(excess)
    numpyro.deterministic(f"{name}_sd", sd)
    numpyro.factor(f"{name}_sd_prior", Normal(-1.0, 2.0).log_prob(jnp.log(sd)))
    misfit = equation["factor"] @ (coefficients - equation["best"]) / sd
    numpyro.factor(name, -rows * (excess + jnp.expm1(-2 * excess) / 2) - misfit @ misfit / 2)


def _step(name: str, shape: tuple[int, ...]) -> Array:
    """A parameter with no density of its own: its prior is stated on what it maps to."""
    return jnp.asarray(numpyro.sample(f"{name}_step", Normal().expand(shape).to_event().mask(False)))
