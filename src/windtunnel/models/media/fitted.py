"""What follows from the draws: response curves, the baseline, coefficients and fitted values."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from windtunnel.core.arrays import Floats
from windtunnel.core.estimands import Plan
from windtunnel.models.media.baseline import Columns
from windtunnel.models.media.likelihood import candidate_system
from windtunnel.models.media.model import Baseline, Curves
from windtunnel.models.media.problem import Problem, Structure

Flat = Mapping[str, np.ndarray]
"""Sites with chains and draws on one axis."""


def curves_of(sites: Flat) -> Curves:
    return Curves._make(sites.get(name) for name in Curves._fields)


class Response:
    """The posterior mean response to a plan. Channels that keep their spend are computed once."""

    def __init__(self, problem: Problem, sites: Flat) -> None:
        self._problem, curves = problem, curves_of(sites)
        self._shares = sites["amplitude"].T.astype(np.float64) * problem.unit / len(sites["amplitude"])
        self._shapes = [curves.of(index).shape(problem.lags, np) for index in range(len(self._shares))]

    def _mean(self, name: str, path: Floats) -> Floats:
        index = self._problem.names.index(name)
        return self._shares[index] @ self._shapes[index](self._problem.lag(name, path))

    @cached_property
    def _recorded(self) -> dict[str, Floats]:
        return {name: self._mean(name, path) for name, path in self._problem.spend.items()}

    def __call__(self, plan: Plan) -> Floats:
        spend, paths = self._problem.spend, {name: np.asarray(path) for name, path in plan.items()}
        planned = {
            name: self._mean(name, x) for name, x in paths.items() if x.tobytes() != spend[name].tobytes()
        }
        return sum((self._recorded | planned).values(), np.zeros(len(self._problem.outcome)))


class Completed(NamedTuple):
    """Draws, in the data's units."""

    mean: Floats
    replicated: Floats
    coefficients: Floats


def complete(problem: Problem, structure: Structure, sites: Flat, rng: np.random.Generator) -> Completed:
    """Draw what the likelihood integrated out, given each draw of the rest."""
    baseline = structure.columns.baseline
    curves, sigma = curves_of(sites), sites["sigma"].astype(np.float64)[:, None]
    mean = np.zeros((len(sigma), len(problem.outcome)))
    for index, lagged in enumerate(problem.lagged):
        mean += sites["fitted_amplitude"][:, index, None] * curves.of(index).shape(problem.lags, np)(lagged)
    variances = np.broadcast_to(baseline.fixed, (len(sigma), len(baseline.fixed)))
    if baseline.flexible is not None:
        variances = variances + (sites["flexibility"][:, None] * sigma) ** 2 * baseline.flexible
    selected = sites.get("selected", np.empty((len(sigma), 0)))
    if baseline.candidates is not None and not structure.student_t:
        selected = _selected(baseline, sites["control_scales"], variances, sigma, problem.outcome - mean, rng)
    mean += selected @ structure.columns.selectable.T
    if structure.student_t:
        components = sites["components"]
        noise = rng.standard_t(2 + sites["tail_above_two"][:, None], mean.shape)
    else:
        kept = variances / (variances + sigma**2)
        along = (problem.outcome - mean) @ baseline.basis.T
        components = kept * along + sigma * np.sqrt(kept) * rng.standard_normal(along.shape)
        noise = rng.standard_normal(mean.shape)
    mean += components @ baseline.basis
    named = len(structure.columns.terms) - selected.shape[1]
    coefficients = np.hstack(
        [_fixed_coefficients(structure.columns, components, sites, rng)[:, :named], selected]
    )
    return Completed(
        problem.centre + problem.unit * mean,
        problem.centre + problem.unit * (mean + sigma * noise),
        coefficients * structure.columns.per_unit * problem.unit,
    )


def _selected(
    baseline: Baseline,
    scales: Floats,
    variances: Floats,
    sigma: Floats,
    rest: Floats,
    rng: np.random.Generator,
) -> Floats:
    assert baseline.candidates is not None
    along = rest @ baseline.basis.T
    information, pull = candidate_system(
        baseline.candidates,
        scales,
        variances + sigma**2,
        sigma[:, 0] ** 2,
        along,
        rest - along @ baseline.basis,
    )
    precision = information + np.eye(scales.shape[1])
    jitter = np.linalg.cholesky(precision) @ rng.standard_normal((*scales.shape, 1))
    return scales * np.linalg.solve(precision, pull[..., None] + jitter)[..., 0]


def _fixed_coefficients(
    columns: Columns, components: Floats, sites: Flat, rng: np.random.Generator
) -> Floats:
    basis = columns.factors[0]
    fixed, further = np.split(components, [len(basis)], axis=1)
    if columns.flexible is not None:
        # The fixed components also hold whatever part of the flexible terms looks like them.
        scale = (sites["flexibility"] * sites["sigma"])[:, None]
        flexible = scale * _coefficients(columns.flexible_factors, further / scale, rng)
        fixed = fixed - flexible @ (basis @ columns.flexible).T
    return _coefficients(columns.factors, fixed, rng)


def _coefficients(
    factors: tuple[Floats, Floats, Floats], components: Floats, rng: np.random.Generator
) -> Floats:
    """Directions that the columns cannot tell apart keep their standard Normal prior."""
    _, values, right = factors
    seen = values > 1e-9 * values.max(initial=0)
    prior = rng.standard_normal((len(components), right.shape[1]))
    learned = components[:, : len(values)][:, seen] / values[seen]
    return prior + (learned - prior @ right[seen].T) @ right[seen]
