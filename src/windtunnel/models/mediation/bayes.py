"""The `bayes_mediation` estimator."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from windtunnel.core.arrays import Floats, Mask
from windtunnel.core.centred import row_blocks
from windtunnel.core.glm import is_nearly_normal, stiffening
from windtunnel.core.result import Alarm, Result
from windtunnel.diagnostics.seesaw import SEESAW_CORRELATION
from windtunnel.models.limits import check_sampling
from windtunnel.models.mediation.bayes_model import model
from windtunnel.models.mediation.equation import Equation, membership
from windtunnel.models.mediation.estimator import MediationEstimator, reported, widened
from windtunnel.models.mediation.formula import Formula
from windtunnel.sampling.sampler import sample

_MOST_SMALL_CELLS = 100_000  # Up to here a logit's exact likelihood is cheap enough to keep regardless.


class BayesMediation(MediationEstimator):
    """The same models and formula as `mediation`, applied to each posterior draw."""

    prior_scale: float = Field(2.5, gt=0)
    """The SD of the Normal prior on every coefficient, with columns and continuous responses standardised."""

    def _infer(self, formula: Formula, seed: int) -> Result:
        system = formula.system
        upstream = [*(f"intermediate{place}" for place in range(len(system.intermediates))), "mediator"]
        names = (*upstream, "outcome", *(f"{name}_variance" for name in upstream if system.spreads))
        exact = [_needs_rows(equation, system.treatment == 1) for equation in system.equations]
        for equation, reads_rows in zip(system.equations, exact, strict=True):
            check_sampling(equation.x, reads_rows, instead="fewer covariates, or mediation")
        notes = [
            f"With this many events, the likelihood of {equation.name!r} is taken as Normal around its peak."
            for equation, reads_rows in zip(system.equations, exact, strict=True)
            if equation.binary and not reads_rows
        ]
        equations = [
            _Standardised(equation, self.prior_scale, reads_rows)
            for equation, reads_rows in zip(system.equations, exact, strict=True)
        ]
        # The likelihood takes rows as independent and weights as counts; where they are not, it is too sure.
        overconfident = system.data.cluster is not None or self.weighted
        members = membership(system.clusters)
        stretches = [part.stretch(members) if overconfident else None for part in equations]

        def quantities(sites: dict[str, np.ndarray]) -> dict[str, Floats]:
            blocks = [sites[f"{name}_coefficients"].astype(np.float64) for name in names]
            effects = formula.at(list(map(_Standardised.restored, equations, blocks, stretches)))
            draws = {name: effects[name].reshape(blocks[0].shape[:2]) for name in reported(formula)}
            if system.data.cluster is None:
                return draws
            return {name: widened(value, value.mean(), formula) for name, value in draws.items()}

        likelihoods = [equation.arguments() for equation in equations]
        arguments = {"equations": likelihoods, "prior_scale": self.prior_scale}
        static = {"names": names}
        posterior = sample(
            model, arguments, seed, static=static, quantities=quantities, thorough=system.data.thorough
        )
        direct, indirect = (posterior.quantities[name].ravel() for name in system.parts)
        correlation = float(np.corrcoef(direct, indirect)[0, 1])
        return posterior.result(
            alarms=[_seesaw(correlation)], notes=notes, statistics={"seesaw": correlation}
        )


def _needs_rows(equation: Equation, treated: Mask) -> bool:
    """Whether the likelihood has to be summed over the rows at every step."""
    large = equation.x.size > _MOST_SMALL_CELLS
    return equation.binary and not (large and is_nearly_normal(equation.variances, treated))


class _Standardised:
    """An equation on the scale of the prior."""

    def __init__(self, equation: Equation, prior_scale: float, reads_rows: bool) -> None:
        kept, y = equation.fit.kept, equation.y
        means, scales = equation.x.mean(0), np.where(kept, equation.x.std(0), 1.0)
        means[0], scales[0] = 0.0, 1.0
        self.centre, spread = (0.0, 1.0) if equation.binary else (y.mean(), y.std() or 1.0)
        # A collinear column becomes zeros, so the shapes and the compiled sampler stay the same.
        forward = np.diag(kept / scales)
        forward[0] -= kept * means / scales
        self.back = forward * spread
        self.equation = replace(equation, x=equation.x @ forward, y=(y - self.centre) / spread)
        self.sd = 1.0 if equation.binary else max(self.equation.sd, 1e-4)
        x = self.equation.x
        self.reads_rows, self.curvatures = reads_rows, self.equation.information
        if equation.binary and not reads_rows:
            self.curvatures = self.curvatures * stiffening(equation.variances)
        self.information = (x.T * self.curvatures) @ x / self.sd**2
        self.root = np.linalg.cholesky(self.information + np.eye(x.shape[1]) / prior_scale**2)
        self.units = np.linalg.inv(self.root).T
        """Times its transpose, the posterior's approximate covariance."""

    def arguments(self) -> dict[str, Any]:
        equation, best = self.equation, self.equation.fit.coefficients
        rough = {"start": self.units @ (self.units.T @ (self.information @ best)), "units": self.units}
        if self.reads_rows:
            return {**rough, "x": equation.x, "y": equation.y, "weights": equation.weights}
        factor = np.empty((0, len(best)))
        for rows in row_blocks(*equation.x.shape):
            rooted = equation.x[rows] * np.sqrt(self.curvatures[rows])[:, None]
            factor = np.linalg.qr(np.vstack([factor, rooted]), mode="r")
        peak = {**rough, "factor": factor, "best": best}
        if equation.binary:
            return peak
        return {
            **peak,
            "best_sd": self.sd * np.sqrt(1 - equation.fit.kept.sum() / len(equation.y)),
            "rows": equation.weights.sum(),
        }

    def stretch(self, members: csr_array) -> Floats:
        """The map that gives centred draws the cluster sandwich's covariance, wherever that is wider."""
        equation = self.equation
        pulls = equation.weights * equation.residuals / self.sd**2
        scores = members @ (equation.x * pulls[:, None]) @ self.units
        ratios, axes = np.linalg.eigh(scores.T @ scores)
        return self.root @ (axes * np.sqrt(np.maximum(ratios, 1))) @ axes.T @ self.units.T

    def restored(self, draws: Floats, stretch: Floats | None) -> Floats:
        """(chain, draw, term) draws as (draw, term) coefficients of the original equation."""
        flat = draws.reshape(-1, draws.shape[-1])
        if stretch is not None:
            flat = flat.mean(0) + (flat - flat.mean(0)) @ stretch
        coefficients = flat @ self.back.T
        coefficients[:, 0] += self.centre
        return coefficients


def _seesaw(correlation: float) -> Alarm:
    return Alarm(
        "seesaw",
        correlation < SEESAW_CORRELATION,
        statistic=correlation,
        subject="direct, indirect",
        message="The treatment moves the mediator so much that the data can hardly separate the two paths: "
        f"credit for one is taken from the other (correlation {correlation:.2f}).",
        remedy="Trust the total more than the split, or vary the mediator in an experiment of its own.",
    )
