"""The media mix model in NumPyro. The outcome is in SDs, and spend is over its mean when on."""

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions as dist
from numpyro.distributions import constraints

from windtunnel.core.response import Array, carry_over, carryover_weights, saturate
from windtunnel.models.media.likelihood import Candidates, IntegratedNormal
from windtunnel.models.media.options import Selection
from windtunnel.sampling.priors import horseshoe_scales, spike_slab_scales

EFFECT_TAIL = 4.0
"""Degrees of freedom of the prior on an effect, whose half-t mean is then its scale."""
DELAY_SCALE = 3.5
STEEPNESS_PRIOR = (0.35, 0.45)
_LEAST_NOISE = 1e-3  # Below this, float32 cannot follow a noise-free outcome.
_LEAST_SWING = 0.1  # As a share of the mean.
_SPIKE = 0.1  # In standard errors of a coefficient.


class Lags(NamedTuple):
    ages: Array
    spans: Array | None = None
    """Where a long carryover is drawn through fewer points: the number of lags that each stands for."""


class Channels(NamedTuple):
    lagged: Array
    """(channel, lag, time), and perhaps zeros after the last period."""
    lags: Lags
    effect_scale: Array
    effect_unit: Array
    """Roughly each swing's standard error. It shapes the sampler's coordinates, not the prior."""
    pinned: Array | None
    """Per channel: experiments measure it more closely than the time series does."""
    decay_prior: Array
    half_prior: Array
    # Switches of 0 or 1 let one compiled program try each shape. None leaves the parameter out.
    delayed: Array | None
    hill: Array | None
    overruled: Array | None
    """Per channel: its causal effect is apart from its time-series effect, and only experiments inform it."""


class Baseline(NamedTuple):
    basis: Array
    """(component, time), orthonormal or zero."""
    fixed: Array
    flexible: Array | None
    """Each component's prior variance is fixed + (flexibility × sigma)² × flexible."""
    candidates: Candidates | None
    inclusion: Array
    slab_scale: Array


class Contrasts(NamedTuple):
    """Linear combinations of the response to spend paths, each summed over a window."""

    channel: Array
    lagged: Array
    window: Array
    weights: Array
    """(contrast, path)"""
    recorded: Array
    """(contrast, channel): the weight on the mean effect of recorded spend, which needs no path."""

    def per(self, units: Array) -> "Contrasts":
        return self._replace(weights=self.weights / units[:, None], recorded=self.recorded / units[:, None])


class Tests(NamedTuple):
    contrasts: Contrasts
    """In standard errors of their readouts."""
    readouts: Array


class Curves(NamedTuple):
    """Per channel, on the last axis."""

    decay: Array
    half: Array
    delay: Array | None = None
    steepness: Array | None = None

    def of(self, channel: Array) -> "Curves":
        return Curves._make(None if part is None else part[..., channel] for part in self)

    def shape(self, lags: Lags, xp: ModuleType) -> Callable[[Array], Array]:
        """From lagged spend to the response, from 0 to 1."""
        weights = carryover_weights(self.decay, lags.ages, self.delay, xp)
        if lags.spans is not None:
            weights = weights / (weights @ lags.spans)[..., None]
        weights = weights / self.half[..., None]
        steepness = None if self.steepness is None else self.steepness[..., None]
        return lambda lagged: saturate(carry_over(lagged, weights, xp), steepness, xp)


def reach_and_swing(shapes: Array, periods: int, xp: ModuleType) -> tuple[Array, Array]:
    """The mean of each channel's response over its first `periods`, and its SD, kept clear of zero."""
    # XLA compiles a product to faster code than a mean.
    share = (np.arange(shapes.shape[-1]) < periods) / periods
    reach = shapes @ share
    # Squared as they are, very faint responses would leave float32's range.
    return reach, reach * xp.sqrt((shapes * (1 / reach[:, None])) ** 2 @ share - (1 - _LEAST_SWING**2))


class _HalfT(dist.FoldedDistribution):
    """Sampled through a softplus. A log would bend the straight ridge between collinear channels."""

    support = constraints.softplus_positive

    def log_prob(self, value: Array, intermediates: Array = None) -> Array:
        return self.base_dist.log_prob(value) + jnp.log(2.0)


def media_model(
    outcome: Array,
    channels: Channels,
    baseline: Baseline,
    tests: Tests | None,
    asked: Contrasts | None,
    *,
    selection: Selection = "none",
    signed: bool = False,
    student_t: bool = False,
) -> None:
    curves = _curves(channels)
    shapes = curves.shape(channels.lags, jnp)(channels.lagged)
    periods = baseline.basis.shape[1]
    reach, swing = reach_and_swing(shapes, periods, jnp)
    # A time series shows how far an effect swings, whatever its curve, and an experiment shows its mean. The
    # better known is what is sampled, under the prior that puts `effect_scale` on the mean.
    sampled = swing if channels.pinned is None else jnp.where(channels.pinned, reach, swing)
    scale = channels.effect_scale / channels.effect_unit
    effect = channels.effect_unit * _effect("effect", scale * sampled / reach, signed)
    amplitude = causal = numpyro.deterministic("fitted_amplitude", effect / sampled)
    if channels.overruled is not None:
        # An unused effect gets a prior of unit width, whose mass the Laplace evidence counts correctly.
        tested = _effect("tested_effect", jnp.where(channels.overruled, scale, 1.0), signed)
        causal = jnp.where(channels.overruled, channels.effect_unit * tested / reach, amplitude)
    numpyro.deterministic("amplitude", causal)
    mean_effect = numpyro.deterministic("mean_effect", causal * reach)

    def predict(contrasts: Contrasts) -> Array:
        responses = curves.of(contrasts.channel).shape(channels.lags, jnp)(contrasts.lagged)
        totals = causal[contrasts.channel] * (responses * contrasts.window).sum(-1)
        return contrasts.weights @ totals + contrasts.recorded @ mean_effect

    _observe(outcome, (amplitude @ shapes)[:periods], baseline, selection, student_t)
    if tests is not None:
        predicted = numpyro.deterministic("predicted_readouts", predict(tests.contrasts))
        numpyro.sample("readouts", dist.Normal(predicted).to_event(1), obs=tests.readouts)
    if asked is not None:
        numpyro.deterministic("asked", predict(asked))


def _curves(channels: Channels) -> Curves:
    def each(name: str, prior: dist.Distribution) -> Array:
        return numpyro.sample(name, prior.expand(channels.effect_scale.shape).to_event(1))

    curves = Curves(
        each("decay", dist.Beta(*channels.decay_prior)), each("half", dist.LogNormal(*channels.half_prior))
    )
    if channels.delayed is not None:
        # Starting at −1 puts geometric decay inside the range, and allows a sharp drop with a long tail.
        stages = each("stages_if_on", _HalfT(dist.StudentT(EFFECT_TAIL, 0.0, DELAY_SCALE)))
        delay = channels.delayed * (stages - 1)
        curves = curves._replace(delay=numpyro.deterministic("delay", delay))
    if channels.hill is not None:
        steepness = jnp.exp(channels.hill * each("log_steepness_if_on", dist.Normal(*STEEPNESS_PRIOR)))
        curves = curves._replace(steepness=numpyro.deterministic("steepness", steepness))
    return curves


def _effect(name: str, scale: Array, signed: bool) -> Array:
    prior = dist.StudentT(EFFECT_TAIL, 0.0, scale)
    return numpyro.sample(name, (prior if signed else _HalfT(prior)).to_event(1))


def _observe(outcome: Array, media: Array, baseline: Baseline, selection: Selection, student_t: bool) -> None:
    sigma = numpyro.deterministic("sigma", _LEAST_NOISE + numpyro.sample("noise", dist.HalfNormal(1.0)))
    variances = baseline.fixed
    if baseline.flexible is not None:
        flexibility = numpyro.sample("flexibility", dist.LogNormal(0.0, 1.0))
        variances += (flexibility * sigma) ** 2 * baseline.flexible
    scales: Array = None
    if baseline.candidates is not None:
        scales = numpyro.deterministic("control_scales", _selection_scales(baseline, selection, sigma))
    if not student_t:
        likelihood = IntegratedNormal(media, sigma, baseline.basis, variances, baseline.candidates, scales)
        numpyro.sample("outcome", likelihood, obs=outcome)
        return
    if baseline.candidates is not None:
        unit = numpyro.sample("control_unit", dist.Normal().expand(jnp.shape(scales)).to_event(1))
        selected = numpyro.deterministic("selected", unit * scales)
        media += selected @ baseline.candidates.across + selected @ baseline.candidates.along @ baseline.basis
    level = _explicit_components(baseline.basis @ (outcome - media), variances, sigma) @ baseline.basis
    tail = numpyro.sample("tail_above_two", dist.Gamma(2.0, 0.1))
    numpyro.sample("outcome", dist.StudentT(2 + tail, media + level, sigma).to_event(1), obs=outcome)


def _selection_scales(baseline: Baseline, selection: Selection, sigma: Array) -> Array:
    assert baseline.candidates is not None
    count, periods = baseline.candidates.across.shape
    standard_error = sigma / jnp.sqrt(periods)
    if selection == "horseshoe":
        odds = baseline.inclusion / (1 - baseline.inclusion)
        return horseshoe_scales("control", count, odds * standard_error, baseline.slab_scale)
    return spike_slab_scales(
        "control", count, baseline.inclusion, _SPIKE * standard_error, baseline.slab_scale
    )


def _explicit_components(along: Array, variances: Array, sigma: Array) -> Array:
    """Normal(0, variances) components, in coordinates that would be standard were the noise Normal."""
    kept = variances / (variances + sigma**2)
    unit = numpyro.sample("baseline_unit", dist.Normal().expand(along.shape).mask(False).to_event(1))
    standard = (jnp.sqrt(kept) * along + sigma * unit) / jnp.sqrt(variances + sigma**2)
    numpyro.factor(
        "baseline_prior",
        (dist.Normal().log_prob(standard) + jnp.log(sigma) - jnp.log(variances + sigma**2) / 2).sum(),
    )
    return numpyro.deterministic("components", kept * along + sigma * jnp.sqrt(kept) * unit)
