"""The `mediation` estimator."""

import numpy as np
from pydantic import Field

from windtunnel.core.data import RowData
from windtunnel.core.design import standardise
from windtunnel.core.result import Estimate, Result
from windtunnel.models.mediation.estimator import MediationEstimator, reported, widened
from windtunnel.models.mediation.formula import Formula
from windtunnel.models.mediation.resampling import FEWEST_RESAMPLES, bootstrap
from windtunnel.models.mediation.system import System

_TOLERATED_FAILURES = 0.05


class Mediation(MediationEstimator):
    """G-computation from a model of the mediator and one of the outcome, with bootstrap intervals."""

    resamples: int | None = Field(default=None, ge=FEWEST_RESAMPLES, le=1_000_000)
    """By default 1,000 for a single fit, and 400 for one replicate of many."""

    def _infer(self, formula: Formula, seed: int) -> Result:
        resamples = self.resamples or (1000 if formula.system.data.thorough else 400)
        draws = bootstrap(formula, resamples, seed)
        fitted = np.isfinite(draws["ate"])
        failed = resamples - int(fitted.sum())
        estimates = {}
        for name in reported(formula):
            value = formula.estimates[name]
            spread = widened(draws[name][fitted], value, formula) if fitted.any() else None
            estimates[name] = Estimate(value, draws=spread)
        problem = (
            f"{failed} of {resamples} resamples could not be fitted, because they lacked an arm or a model "
            "predicted its column perfectly. The intervals come from the rest, and may be too narrow."
        )
        trusted = failed <= _TOLERATED_FAILURES * resamples
        return Result(
            estimates,
            status="ok" if trusted else "not_converged",
            message="" if trusted else problem,
            notes=[problem] if failed else [],
            statistics={"resamples": resamples, "failed_resamples": failed},
        )


class PerStep(Mediation):
    """For a continuous treatment: the effects of a step of one SD, centred on its mean."""

    diagnostics: bool = False

    def _system(self, data: RowData) -> System:
        data = data.copy()
        data.frame[data.treatment] = standardise(data.column(data.treatment)) + 0.5
        return System(data, self)
