"""The NumPyro model behind `bayes_regression`.

Columns have SD 1, and a continuous outcome is in units of its residual SD. A continuous outcome enters
through its sufficient statistics, so a gradient costs the same for any number of rows.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions as dist

from windtunnel.core.arrays import Floats, Mask
from windtunnel.core.errors import InputError
from windtunnel.core.glm import stiffening
from windtunnel.models.treatment.outcome import OutcomeModel
from windtunnel.sampling.priors import horseshoe_scales

_PRIOR_SD = 2.5  # In outcome SDs, or log-odds, for each SD of a column. Also the horseshoe's slab.
_TELLING_EVENTS = 10
_LEAST_NOISE = 1e-5


class Terms(NamedTuple):
    """The likelihood as the model reads it."""

    peak: Floats
    information: Floats
    prior_sd: Floats
    rows: float | None = None
    """Given for a continuous outcome, whose noise is then a parameter."""
    observed: tuple[Floats, Floats, float] | None = None
    """Columns, 0/1 outcomes and their power, where the likelihood is not Normal around its peak."""


@dataclass(frozen=True)
class Likelihood:
    terms: Terms
    to_units: Floats
    offset: float

    @classmethod
    def of(cls, model: OutcomeModel, power: float, exact: bool) -> Self:
        outcome, fit = model.sample.outcome, model.fit
        means, sds = model.x.mean(0), model.x.std(0)
        sds[sds == 0] = 1
        means[0] = 0
        # The treatment keeps its 0/1 scale in the prior, however rare it is.
        prior_sd = np.full(len(sds), _PRIOR_SD)
        prior_sd[1] *= sds[1]
        x = model.x - means
        x /= sds
        to_units = np.diag(1 / sds)
        to_units[0] -= means / sds
        noise, offset = 1.0, 0.0
        if model.binary:
            prior_sd[0] *= 2
        else:
            noise, offset = float((outcome - fit.fitted).std()), float(outcome.mean())
            if noise <= _LEAST_NOISE * outcome.std() or not np.ptp(outcome):
                name = model.sample.data.outcome
                raise InputError(f"The model fits {name!r} exactly. Leave out any column computed from it.")
            prior_sd *= outcome.std() / noise
        curvatures = fit.slope(fit.fitted)
        if model.binary and not exact:
            # A separated level has about 1 / leverage rows. A small one may be chance, and is left to shrink.
            telling = curvatures * model.variances < outcome.var() / _TELLING_EVENTS
            curvatures = curvatures * np.where(telling, stiffening(model.variances), 1)
        information = power * (x.T * curvatures) @ x
        peak = fit.coefficients * sds
        peak[0] += means @ fit.coefficients - offset
        rows = None if model.binary else power * len(x)
        observed = (x, outcome, power) if exact else None
        return cls(Terms(peak / noise, information, prior_sd, rows, observed), noise * to_units, offset)

    @property
    def information(self) -> Floats:
        return self.terms.information

    def in_units(self, draws: np.ndarray) -> Floats:
        """Coefficients of the original columns, in the outcome's units."""
        coefficients = draws.astype(np.float64) @ self.to_units.T
        coefficients[..., 0] += self.offset
        return coefficients


class Whitening(NamedTuple):
    """A change of variables that makes the posterior nearly standard Normal. It leaves the model alone."""

    shrunk: np.ndarray
    centre: Floats
    """All coefficients at their best, with Normal priors throughout."""
    precision: Floats
    """What the data say about each shrunk coefficient, once the exempt ones have adapted."""
    with_shrunk: Floats
    """(term, shrunk): how all coefficients move with the shrunk ones."""
    with_exempt: Floats
    """(term, exempt): a root of the exempt coefficients' covariance, given the shrunk ones."""


def whitening(likelihood: Likelihood, shrunk: Mask) -> Whitening:
    peak, information, prior_sd = likelihood.terms[:3]
    precision = information + np.diag(prior_sd**-2)
    covariance = np.linalg.inv(precision[np.ix_(~shrunk, ~shrunk)])
    identity = np.eye(len(peak))
    with_shrunk = identity[:, shrunk] - identity[:, ~shrunk] @ covariance @ precision[np.ix_(~shrunk, shrunk)]
    return Whitening(
        np.flatnonzero(shrunk),
        np.linalg.solve(precision, information @ peak),
        (with_shrunk.T @ precision @ with_shrunk).diagonal(),
        with_shrunk,
        identity[:, ~shrunk] @ np.linalg.cholesky(covariance),
    )


def _flat(name: str, *shape: int) -> jax.Array:
    return numpyro.sample(name, dist.ImproperUniform(dist.constraints.real, (), shape))


def regression_model(likelihood: Terms, whitening: Whitening, global_scale: float) -> None:
    # The noise has a flat prior on its logarithm, which is near zero within 1/√(2n).
    log_noise = 0.0 if likelihood.rows is None else _flat("noise_unit") / jnp.sqrt(2 * likelihood.rows)
    noise = jnp.exp(log_noise)
    prior_sd = jnp.asarray(likelihood.prior_sd)
    step = whitening.with_exempt @ _flat("exempt_unit", whitening.with_exempt.shape[1])
    if count := len(whitening.shrunk):
        scales = horseshoe_scales("horseshoe", count, global_scale * noise, prior_sd[whitening.shrunk])
        prior_sd = prior_sd.at[whitening.shrunk].set(scales)
        # Each coefficient is centred as far as the data outweigh its scale, which removes the funnel.
        sd = scales * jax.lax.rsqrt(1 + whitening.precision * scales**2)
        best = whitening.centre[whitening.shrunk]
        shrunk = sd * (sd * whitening.precision * best + _flat("shrunk_unit", count))
        step += whitening.with_shrunk @ (shrunk - best)
        numpyro.factor("jacobian", jnp.log(sd).sum())
    coefficients = whitening.centre + step
    if count:
        coefficients = coefficients.at[whitening.shrunk].set(shrunk)  # Exact even when they are tiny.
    numpyro.deterministic("coefficients", coefficients)
    numpyro.factor("prior", dist.Normal(0, prior_sd).log_prob(coefficients).sum())

    if likelihood.observed is not None:
        x, outcome, power = likelihood.observed
        with numpyro.handlers.scale(scale=power):
            numpyro.sample("outcome", dist.BernoulliLogits(x @ coefficients).to_event(1), obs=outcome)
        return
    miss = (whitening.centre - likelihood.peak) + step
    numpyro.factor("fit", -(miss @ likelihood.information @ miss) / (2 * noise**2))
    if likelihood.rows is not None:
        numpyro.factor("residuals", -likelihood.rows * (log_noise + jnp.expm1(-2 * log_noise) / 2))
