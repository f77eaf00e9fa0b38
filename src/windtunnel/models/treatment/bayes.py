"""Bayesian g-computation, with a horseshoe on every covariate that is not a confounder."""

import numpy as np
from pydantic import Field
from scipy.special import expit

from windtunnel.core.arrays import Floats, Mask
from windtunnel.core.centred import row_blocks
from windtunnel.core.glm import is_nearly_normal
from windtunnel.core.options import Names
from windtunnel.core.result import Estimate, Result
from windtunnel.diagnostics.balance import standardised_differences
from windtunnel.models.limits import check_sampling
from windtunnel.models.treatment.base import Sample, TreatmentEstimator
from windtunnel.models.treatment.outcome import OutcomeModel
from windtunnel.models.treatment.posterior import Likelihood, regression_model, whitening
from windtunnel.sampling.sampler import sample as sample_posterior


class BayesRegression(TreatmentEstimator):
    """A Normal likelihood, or a logistic one for a 0/1 outcome."""

    interactions: Names = ()
    """The covariates that may change the effect, or "all"."""
    expected_nonzero: float = Field(default=3, gt=0)
    """How many of the shrunk terms are thought to matter. At most half of them are assumed to."""

    def analyse(self, sample: Sample, seed: int) -> Result:
        model = OutcomeModel(sample, self.interactions, linear=False)
        alarm = model.overlap()
        shrunk, notes = _shrunk(model)
        power = _power(model)
        if power < 1:
            notes.append(f"Rows of a cluster share their errors, so each counts as {power:.2f} of a row.")
        exact = model.binary and not is_nearly_normal(model.variances, sample.treated)
        check_sampling(model.x, exact, instead="regression")
        if model.binary and not exact:
            notes.append("With this many events, the likelihood is taken as Normal around its peak.")
        likelihood = Likelihood.of(model, power, exact)
        count = int(shrunk.sum())
        expected = min(self.expected_nonzero, count / 2)
        odds = expected / (count - expected) if count else 1.0
        arguments = {
            "likelihood": likelihood.terms,
            "whitening": whitening(likelihood, shrunk),
            "global_scale": odds / np.sqrt(likelihood.information[0, 0]),
        }

        def effects(sites: dict[str, np.ndarray]) -> dict[str, Floats]:
            draws = likelihood.in_units(sites["coefficients"])
            if exact:
                return _exact_effects(model, draws)
            return {estimand: _linearised_effects(model, estimand, draws) for estimand in sample.populations}

        posterior = sample_posterior(
            regression_model, arguments, seed, quantities=effects, thorough=sample.data.thorough
        )
        draws = likelihood.in_units(posterior.sites["coefficients"])
        coefficients = {model.terms[index]: Estimate.from_draws(draws[..., index]) for index in model.sources}
        linear = model.x @ draws.mean((0, 1))
        return posterior.result(
            alarms=[alarm],
            notes=[*model.notes, *notes],
            coefficients=coefficients,
            fitted=expit(linear) if model.binary else linear,
        )


def _shrunk(model: OutcomeModel) -> tuple[Mask, list[str]]:
    """The terms under the horseshoe. Shrinking a confounder would put its bias back."""
    exempt, notes = model.sample.data.confounders, []
    if not exempt and model.sources:
        treated = model.sample.treated
        gaps = standardised_differences(model.x, treated, np.ones(len(treated)))
        chance = np.sqrt(1 / treated.sum() + 1 / (~treated).sum())
        exempt = list(dict.fromkeys(s for index, s in model.sources.items() if abs(gaps[index]) > 2 * chance))
        if exempt:
            notes.append(
                "No confounders were declared, so the covariates that differ between the arms are exempt "
                f"from shrinkage: {', '.join(exempt)}."
            )
    shrunk = np.zeros(len(model.terms), dtype=bool)
    shrunk[[index for index, source in model.sources.items() if source not in exempt]] = True
    return shrunk, notes


def _power(model: OutcomeModel) -> float:
    """The power on the likelihood that widens the effect's posterior to its cluster-robust variance."""
    if model.sample.clusters is None:
        return 1.0
    gradient = model.contrast(next(iter(model.sample.populations)), model.fit.coefficients)[1]
    influence = model.influence(gradient)
    clustered = model.sample.estimate(0.0, influence).se
    return min(1.0, float(influence @ influence) / clustered**2) if clustered else 1.0


def _linearised_effects(model: OutcomeModel, estimand: str, draws: Floats) -> Floats:
    """Exact for a continuous outcome, and as good as the Normal likelihood for a binary one."""
    centre = draws.mean((0, 1))
    value, gradient, _ = model.contrast(estimand, centre)
    return value + (draws - centre) @ gradient


def _exact_effects(model: OutcomeModel, draws: Floats) -> dict[str, Floats]:
    estimands = list(model.sample.populations)
    targets = np.column_stack([model.sample.target(estimand) for estimand in estimands])
    shares, flat = targets / targets.sum(0), draws.reshape(-1, draws.shape[-1])
    effects = np.zeros((len(flat), len(estimands)))
    for rows in row_blocks(len(shares), len(flat)):
        untreated, treated = model.arms(flat, rows)
        effects += (expit(treated) - expit(untreated)) @ shares[rows]
    return dict(zip(estimands, effects.T.reshape(-1, *draws.shape[:-1]), strict=True))
