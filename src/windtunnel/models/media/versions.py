"""Versions of the media model, weighed by their Laplace evidence.

Each departure starts at odds against, so clean data keeps the plain model and its precision. The baseline
is chosen under the most flexible curves, so that neither is made to stand in for the other.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from windtunnel.core.arrays import Floats
from windtunnel.core.data import MediaData
from windtunnel.models.media.departures import Departures, Linear, choose_departures
from windtunnel.models.media.fitted import curves_of
from windtunnel.models.media.model import DELAY_SCALE, STEEPNESS_PRIOR, media_model
from windtunnel.models.media.options import MediaPriors
from windtunnel.models.media.problem import Problem, Structure
from windtunnel.models.media.typos import Suspect, discount, suspect_spend
from windtunnel.sampling.laplace import Mode, find_mode

_CURVE_LOG_ODDS = -0.7
_EVEN_ODDS_RATIO = 6.0  # Spend this many times a heavy period's is as likely mistyped as real.
_NEGATIVE_Z = -2.5
_SIGNED_LOG_ODDS = -1.5
_LEAST_WEIGHT = 0.15  # Of the best version's. Lighter versions are not sampled.
_MOST_VERSIONS = 4
_PADDED_TO = 160
_UNEQUAL_SPEND = 5.0
_SMALLER_LOG_ODDS = -1.0
_LEAST_SHARE = 0.02


class Version(NamedTuple):
    problem: Problem
    structure: Structure
    mode: Mode

    @classmethod
    def of(cls, problem: Problem, structure: Structure, near: "Version | None" = None) -> "Version":
        start = problem.start(structure) if near is None else near.mode.position
        mode = find_mode(media_model, problem.arguments(structure), problem.static(structure), start)
        return cls(problem, structure, mode)

    def but(self, **changes: object) -> "Version":
        structure = replace(self.structure, **changes)  # type: ignore[arg-type]
        return Version.of(self.problem, structure, self)

    def with_terms(self, blocks: list[Floats]) -> "Version":
        flexible = np.hstack([np.empty((len(self.problem.outcome), 0)), *blocks])
        return self.but(columns=replace(self.structure.columns, flexible=flexible))

    @property
    def log_posterior(self) -> float:
        departures = bool(self.structure.delayed) + bool(self.structure.hill)
        return self.mode.log_evidence + _CURVE_LOG_ODDS * departures


def most_flexible(data: MediaData, priors: MediaPriors) -> tuple[Version, Departures, list[Suspect]]:
    """The version with every curve switched on, under the best baseline, signs and spend."""
    typos = suspect_spend(data)
    problem = Problem(discount(data, typos), priors, may_delay=True)
    plain = replace(problem.columns, flexible=np.empty((len(data.frame), 0)), padded_to=_PADDED_TO)
    tested = frozenset(test.channel for test in data.experiments)
    structure = Structure(plain, delayed=True, hill=True, overruled=tested or None)
    version, departures = _choose_baseline(Version.of(problem, structure))
    if not version.structure.signed and problem.rough_scores.min() < _NEGATIVE_Z:
        # Start afresh, since a delay can pass a negative effect off as a positive one.
        signed = _choose_baseline(Version.of(problem, replace(structure, signed=True)))
        if signed[0].log_posterior + _SIGNED_LOG_ODDS > version.log_posterior:
            version, departures = signed
    if typos:
        # A one-off shock would hide the very response that shows a burst of spend to be real.
        lasting = [*departures.blocks.values(), *(x for name, x in departures.events if name != "shock")]
        restored, kept = _restore_real_spend(version.with_terms(lasting), data, typos)
        if len(kept) < len(typos):
            return *_choose_baseline(restored.with_terms([])), kept
    return version, departures, typos


def _restore_real_spend(
    best: Version, data: MediaData, typos: list[Suspect]
) -> tuple[Version, list[Suspect]]:
    for suspect in typos[::-1]:
        others = [typo for typo in typos if typo is not suspect]
        problem = Problem(discount(data, others), best.problem.priors, may_delay=True)
        restored = Version.of(problem, best.structure, best)
        if restored.log_posterior > best.log_posterior + 2 * np.log(suspect.ratio / _EVEN_ODDS_RATIO):
            best, typos = restored, others
    return best, typos


def _choose_baseline(version: Version) -> tuple[Version, Departures]:
    """Alternate between the baseline and the curves, until the baseline stops changing."""
    problem, departures = version.problem, Departures()
    for _ in range(3):
        plain, effects = _linearise(version)
        found = choose_departures(plain, problem.data, effects)
        if changed := found.names != departures.names:
            departures = found
            version = version.with_terms(departures.columns)
        fit = plain.plus(*departures.columns)
        channels = slice(len(problem.names))
        is_negative = (fit.coefficients / fit.standard_errors())[channels].min() < _NEGATIVE_Z
        if is_negative and not version.structure.signed:
            version = version.but(signed=True)
        elif not changed:
            break
    return version, departures


def _linearise(version: Version) -> tuple[Linear, Floats]:
    """A linear model whose first columns are the channels, and their effects in multiples of the noise."""
    problem, sites = version.problem, version.mode.sites
    curves = curves_of({name: value.astype(np.float64) for name, value in sites.items()})

    def shapes(**changes: Floats) -> Floats:
        shape = curves._replace(**changes).shape(problem.lags, np)(problem.lagged)
        return shape / shape.mean(1, keepdims=True)

    centre = shapes()
    effects = sites["fitted_amplitude"][:, None] * curves.shape(problem.lags, np)(problem.lagged)
    step = 1e-3
    by_one_prior_sd = {
        "decay": curves.decay * (1 - curves.decay),
        "half": curves.half * problem.priors.half_saturation_spread,
        "delay": DELAY_SCALE,
        "steepness": sites["steepness"] * STEEPNESS_PRIOR[1],
    }
    slopes = [
        effects.mean(1, keepdims=True) * (shapes(**{name: getattr(curves, name) + step * sd}) - centre) / step
        for name, sd in by_one_prior_sd.items()
    ]
    selectable = problem.columns.selectable * sites.get("control_scales", 0.0)
    media = np.vstack([centre * problem.effect_scale[:, None], *slopes]).T
    columns = np.hstack([media, problem.columns.fixed, selectable]) / sites["sigma"]
    return Linear(problem.outcome, columns), effects / sites["sigma"]


def choose_prior(best: Version) -> Version:
    """Where the data is thin, a prior far above the truth becomes the answer. So weigh smaller ones."""

    def with_prior(**changes: object) -> Version:
        priors = best.problem.priors.replace(**changes)
        return Version.of(Problem(best.problem.data, priors, may_delay=True), best.structure)

    given = set(best.problem.priors.model_fields_set)
    costs = [path.sum() for path in best.problem.spend.values()]
    if "split" not in given and max(costs) > _UNEQUAL_SPEND * min(costs):
        best = max(best, with_prior(split="spend"), key=lambda version: version.log_posterior)
    while "media_share" not in given and best.problem.priors.media_share > _LEAST_SHARE:
        if np.abs(best.mode.sites["mean_effect"]).sum() > best.problem.effect_scale.sum() / 2:
            break
        smaller = with_prior(media_share=best.problem.priors.media_share / 3)
        if smaller.log_posterior + _SMALLER_LOG_ODDS < best.log_posterior:
            break
        best = smaller
    return best


def weigh_versions(flexible: Version) -> tuple[list[Version], Floats]:
    """The plausible versions, best first, and their posterior probabilities."""
    simpler = [
        flexible.but(delayed=delayed, hill=hill)
        for delayed, hill in product((False, True), repeat=2)
        if not (delayed and hill)
    ]
    versions = _plausible([flexible, *simpler])
    for channel in sorted(flexible.structure.overruled or ()):
        pooled = [v.but(overruled=(v.structure.overruled or frozenset()) - {channel}) for v in versions]
        versions = _plausible([*versions, *pooled])
    return versions, softmax([version.log_posterior for version in versions])


def _plausible(versions: list[Version]) -> list[Version]:
    ranked = sorted(versions, key=lambda version: -version.log_posterior)[:_MOST_VERSIONS]
    return [v for v in ranked if v.log_posterior >= ranked[0].log_posterior + np.log(_LEAST_WEIGHT)]
