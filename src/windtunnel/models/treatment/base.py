"""What the treatment estimators share: their input checks, their questions and their intervals."""

from abc import abstractmethod

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from windtunnel.core.arrays import Floats, Mask
from windtunnel.core.data import Data, RowData
from windtunnel.core.design import Design, design_matrix
from windtunnel.core.errors import InputError
from windtunnel.core.estimands import split_estimand
from windtunnel.core.glm import Glm, is_binary, logistic, with_intercept
from windtunnel.core.options import Options
from windtunnel.core.result import Alarm, Estimate, Result, Skip
from windtunnel.core.segments import segment_rows
from windtunnel.diagnostics.overlap import overlap_alarm

FEWEST_PER_ARM = 2
_COPY = 1 - 1e-9  # The squared correlation of a column with itself in other units.


class Sample:
    """The data as checked arrays."""

    def __init__(self, data: RowData) -> None:
        self.data = data
        self.outcome = data.column(data.outcome)
        assigned = data.column(data.treatment)
        if not is_binary(assigned):
            raise InputError(f"The treatment {data.treatment!r} must hold only 0 and 1. Threshold it first.")
        self.treated: Mask = assigned == 1
        self.x, self.design = _with_intercept(design_matrix(data.frame, data.covariates))
        self.clusters = None if data.cluster is None else pd.factorize(data.frame[data.cluster])[0]
        self._refuse_copies_of_outcome()
        self.populations: dict[str, Mask] = {}
        """The rows that each estimand is about, from both arms."""
        for estimand in data.estimands:
            kind, segment = split_estimand(estimand)
            if kind in ("ate", "att"):
                rows = np.ones_like(self.treated) if segment is None else segment_rows(segment, data.frame)
                self.require_both_arms(rows, "The data" if segment is None else f"The segment {segment}")
                self.populations[estimand] = rows

    def _refuse_copies_of_outcome(self) -> None:
        outcome, values = self.outcome - self.outcome.mean(), self.design.values - self.design.values.mean(0)
        most = (outcome @ outcome) * np.einsum("ij,ij->j", values, values)
        for term in np.flatnonzero((outcome @ values) ** 2 > _COPY * most):
            raise InputError(
                f"The covariate {self.design.sources[term]!r} is a copy of the outcome, so adjusting for it "
                "erases any effect. Leave it out."
            )

    def target(self, estimand: str) -> Mask:
        """The rows that an estimand averages over."""
        return (
            self.populations[estimand] & self.treated if on_treated(estimand) else self.populations[estimand]
        )

    def require_both_arms(self, rows: Mask, what: str) -> None:
        for arm, members in {"treated": self.treated, "untreated": ~self.treated}.items():
            count, units = int((rows & members).sum()), "rows"
            if self.clusters is not None:
                count, units = int(np.count_nonzero(np.bincount(self.clusters[rows & members]))), "clusters"
            if count < FEWEST_PER_ARM:
                raise InputError(
                    f"{what} holds {count} {arm} {units} of {self.data.treatment!r}; "
                    f"an effect needs at least {FEWEST_PER_ARM} in each arm."
                )

    def fit_propensity(self, x: Floats) -> Glm:
        return logistic(x, self.treated.astype(np.float64), name=f"the treatment {self.data.treatment!r}")

    def overlap(self, propensity: Floats, rows: Mask | slice = slice(None)) -> Alarm:
        return overlap_alarm(self.treated[rows], propensity[rows], self.data.treatment)

    def estimate(self, value: float, influence: Floats) -> Estimate:
        """An estimate whose error is the sum of `influence`, independent between rows or clusters.

        The interval is Student's, with Satterthwaite's degrees of freedom: few where a few units dominate.
        """
        correction = 1.0
        if self.clusters is not None:
            influence = np.bincount(self.clusters, influence)
            correction = len(influence) / (len(influence) - 1)
        squares = influence**2
        se = float(np.sqrt(correction * squares.sum()))
        dof = min(3 / ((squares / squares.sum()) ** 2).sum(), len(squares) - 1) if se else np.inf
        margin = se * float(stdtrit(dof, (1 + self.data.level) / 2))
        return Estimate(float(value), float(value - margin), float(value + margin), se=se)


class TreatmentEstimator(Options):
    """Answers `ate` and `att`, over all rows or by segment."""

    def __call__(self, data: Data, seed: int) -> Result | Skip:
        if not isinstance(data, RowData):
            return Skip("needs rows with a 0/1 treatment")
        sample = Sample(data)
        if not sample.populations:
            return Skip("answers ate and att only")
        return self.analyse(sample, seed)

    @abstractmethod
    def analyse(self, sample: Sample, seed: int) -> Result: ...


def _with_intercept(design: Design) -> tuple[Floats, Design]:
    """The intercept and the covariates, and the design as a view of them."""
    x = with_intercept(design.values)
    return x, design._replace(values=x[:, 1:])


def on_treated(estimand: str) -> bool:
    return split_estimand(estimand)[0] == "att"


def weighted_mean(values: Floats, weights: Floats) -> tuple[float, Floats]:
    """The mean, and each row's influence on it.

    A heavy row pulls the mean towards itself and so hides its own error. Dividing by the expected size of its
    residual undoes that, and gives Welch's variance when weights are equal.
    """
    shares = weights / weights.sum()
    mean = float(shares @ values)
    expected = np.maximum(1 - 2 * shares + shares @ shares, np.finfo(np.float64).eps)
    return mean, shares * (values - mean) / np.sqrt(expected)
