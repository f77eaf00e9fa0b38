"""The effects when rows are resampled or left out.

Both add two changes to the estimate: that of the coefficients, and that of the rows averaged over.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from windtunnel.core.arrays import Floats
from windtunnel.core.errors import InputError
from windtunnel.core.seeding import stream
from windtunnel.models.mediation.equation import membership
from windtunnel.models.mediation.formula import Formula
from windtunnel.models.mediation.system import System

FEWEST_RESAMPLES = 50
_MOST_BUNDLES = 2000
_RESAMPLES_AT_ONCE = 1000
_EXACT_CELLS = 2**14
_NUDGE = 1e-3  # Of a coefficient's standard error.


def bootstrap(formula: Formula, resamples: int, seed: int) -> dict[str, Floats]:
    """Every effect in each resample of whole clusters, with NaN where a resample could not be fitted."""
    clusters = formula.system.clusters
    _check_work(formula.system, resamples)
    units = int(clusters.max()) + 1
    if units > _MOST_BUNDLES:
        # Random bundles of independent clusters are independent clusters too, and cap the cost.
        clusters, units = (
            (stream(seed, "bundles").permutation(units) % _MOST_BUNDLES)[clusters],
            _MOST_BUNDLES,
        )
    bundles = membership(clusters)
    rng = stream(seed, "resamples")
    batches = []
    for start in range(0, resamples, _RESAMPLES_AT_ONCE):
        size = min(_RESAMPLES_AT_ONCE, resamples - start)
        picks = rng.integers(units, size=(size, units)) + units * np.arange(size)[:, None]
        counts = np.bincount(picks.ravel(), minlength=size * units).reshape(size, units).astype(np.float64)
        batches.append(reweighted(formula, counts, bundles))
    return {name: np.concatenate([batch[name] for batch in batches]) for name in formula.estimates}


def _check_work(system: System, resamples: int) -> None:
    limits = [equation.most_resamples(system.clusters) for equation in system.equations]
    most, slowest = min(limits), system.equations[int(np.argmin(limits))]
    if resamples <= most:
        return
    rows, terms = slowest.x.shape
    lacking, other = ("events", "") if slowest.has_few_events else ("rows or clusters", " or bayes_mediation")
    fewer = f", or set resamples={most:.0f}" if most >= FEWEST_RESAMPLES else ""
    raise InputError(
        f"The model of {slowest.name!r} has so few {lacking} for its {terms:,} terms that each resample must "
        f"refit it, and {resamples:,} refits to {rows:,} rows are past the limit. "
        f"Use fewer covariates{other}{fewer}."
    )


def reweighted(formula: Formula, counts: Floats, bundles: csr_array) -> dict[str, Floats]:
    """The effects when resample r holds `counts[r, b]` copies of each row of bundle b."""
    system = formula.system
    coefficients = [equation.resampled(counts, bundles, system.clusters) for equation in system.equations]
    failed = np.isnan(np.hstack(coefficients)).any(1)
    sizes = counts @ bundles.sum(1)
    effects = formula.at(coefficients)
    for name, effect in effects.items():
        effect += counts @ (bundles @ formula.by_row[name]) / sizes - formula.estimates[name]
        effect[failed] = np.nan
    return effects


def leave_one_out(formula: Formula, names: Sequence[str], refine: bool = True) -> dict[str, Floats]:
    """For every row, the estimate without it less the estimate with it. Unrefined, to first order."""
    equations, rows = formula.system.equations, len(formula.system.treatment)
    edges, fitted = np.cumsum([equation.x.shape[1] for equation in equations])[:-1], np.hstack(formula.fitted)

    def moves(chosen: np.ndarray) -> Floats:
        return np.hstack([equation.moves(chosen) for equation in equations])

    def change(by: Floats) -> Floats:
        effects = formula.at(np.split(fitted + by, edges, axis=1))
        return np.array([effects[name] - formula.estimates[name] for name in names])

    nudges = _NUDGE * np.concatenate([equation.errors for equation in equations]) + np.finfo(float).tiny
    gradients = np.split(change(np.diag(nudges)) / nudges, edges, axis=1)
    changes = np.zeros((len(names), rows))
    for gradient, equation in zip(gradients, equations, strict=True):
        changes += gradient @ equation.fit.bread @ equation.x.T * equation.pulls
    if refine:
        # The gradient is exact for small moves only, so the largest go through the formula itself.
        sizes = np.abs(changes) / (np.linalg.norm(changes, axis=1, keepdims=True) + np.finfo(float).tiny)
        count = min(_EXACT_CELLS // formula.panel_size, rows)
        largest = np.argpartition(sizes.max(0), -count)[-count:]
        changes[:, largest] = change(moves(largest))
    return {
        name: moved + (formula.estimates[name] - formula.by_row[name]) / (rows - 1)
        for name, moved in zip(names, changes, strict=True)
    }
