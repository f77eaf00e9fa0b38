"""The regressions of a mediation analysis, fitted to one table.

Every design starts with the intercept and covariates, then the treatment (times each of those, with
`modifiers`), then the intermediates that come earlier. The outcome's goes on with `mediator_terms`.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from windtunnel.core.arrays import Floats
from windtunnel.core.data import RowData
from windtunnel.core.design import check_size, design_matrix, standardise
from windtunnel.core.errors import InputError
from windtunnel.core.estimands import split_estimand
from windtunnel.core.glm import is_binary, logistic, with_intercept
from windtunnel.models.mediation.equation import Equation
from windtunnel.models.mediation.specification import Specification

_KNOT_QUANTILES = (0.05, 0.275, 0.5, 0.725, 0.95)
_SPARE_ROWS = 5
_NO_NOISE = 1e-7  # A residual SD below this share of the column's own is rounding.


class System:
    def __init__(self, data: RowData, specification: Specification, columns: Floats | None = None) -> None:
        """`columns` saves encoding and standardising the covariates again."""
        assert data.mediator is not None
        self.data, self.specification = data, specification
        self.treatment, self.mediator = data.column(data.treatment), data.column(data.mediator)
        prefix = "interventional_" if data.intermediates else ""
        self.parts = [f"{prefix}direct", f"{prefix}indirect"]
        """The split of the effect that these data identify."""
        self.total = "interventional_total" if data.intermediates else "ate"
        self.centre, self.scale = float(self.mediator.mean()), float(self.mediator.std())
        if not self.scale:
            raise InputError(f"The mediator {data.mediator!r} has one value in every row.")
        if columns is None:
            columns = standardise(np.asfortranarray(design_matrix(data.frame, data.covariates).values))
        self.knots = np.empty(0)
        if specification.curve and not is_binary(self.mediator):
            self.knots = np.unique(np.quantile(standardise(self.mediator), _KNOT_QUANTILES))

        design = design_matrix(data.frame, data.intermediates)
        between = list(standardise(design.values).T)
        terms = self.mediator_terms(self.treatment, self.mediator, between)
        x, width = self._design(columns, [*between, *terms])
        self._columns, self.covariates = x[:, 1 : 1 + columns.shape[1]], x[:, :width]
        del columns  # A large table is then held once.
        self.modified = width if specification.modifiers else 1
        self.weights = self._weights()

        shared = width + self.modified
        self.intermediates = [
            self._equation(name, x[:, : shared + place], between[place], binary=False)
            for place, name in enumerate(design.terms)
        ]
        self.mediator_model = self._equation(
            data.mediator, x[:, : -len(terms)], self.mediator, is_binary(self.mediator)
        )
        self.levels = _held_levels(data, 0.0 if self.mediator_model.binary else self.centre)
        """Where each controlled direct effect holds the mediator."""
        if self.mediator_model.sd < _NO_NOISE * self.scale:
            raise InputError(
                f"The treatment and covariates determine the mediator {data.mediator!r} exactly, so its "
                "effect cannot be told from theirs. Leave out any covariate that copies it."
            )
        outcome = data.column(data.outcome)
        self.outcome_model = self._equation(data.outcome, x, outcome, is_binary(outcome), len(terms))
        self.needs_noise = bool(between) or (
            not self.mediator_model.binary and (self.outcome_model.binary or len(self.knots) > 2)
        )
        """Whether the effects depend on more of the mediator's distribution than its mean."""
        noisy = [*self.intermediates, self.mediator_model] if self.needs_noise else []
        arms = with_intercept(self.treatment)
        self.spreads = [
            Equation(f"variance of {model.name}", arms, model.residuals**2, self.weights, binary=False)
            for model in noisy
        ]
        """The residual variance by arm of each intermediate, then of the mediator."""
        self.equations = [*self.intermediates, self.mediator_model, self.outcome_model, *self.spreads]

    def changed(self, **options: bool) -> "System":
        return System(self.data, self.specification.model_copy(update=options), self._columns)

    @cached_property
    def clusters(self) -> np.ndarray:
        """A code for each row's cluster. Without declared clusters, each row is its own."""
        if self.data.cluster is None:
            return np.arange(len(self.treatment))
        return pd.factorize(self.data.frame[self.data.cluster], use_na_sentinel=False)[0]

    def mediator_terms(self, arm: Floats | int, mediator: Floats, between: Sequence[Floats]) -> list[Floats]:
        scaled = (mediator - self.centre) / self.scale
        shape = [scaled, *_spline(scaled, self.knots)]
        by_arm = [arm * term for term in shape] if self.specification.interaction else []
        return [*shape, *by_arm, *(scaled * value for value in between)]

    def _design(self, columns: Floats, later: Sequence[Floats]) -> tuple[Floats, int]:
        """The outcome's design, with which every other begins, and how many of its terms are covariates."""
        blocks = [
            np.ones(len(columns)),
            columns,
            *([_squares(columns)] if self.specification.squares else []),
        ]
        width = 1 + sum(block.shape[1] for block in blocks[1:])
        modified = width if self.specification.modifiers else 1
        terms = width + modified + len(later)
        check_size(len(columns), terms, "Use fewer covariates")
        # Column-major, in which work on a few long columns runs several times as fast.
        transposed = np.empty((terms, len(columns)))
        np.concatenate([np.atleast_2d(block.T) for block in blocks], out=transposed[:width])
        np.multiply(self.treatment, transposed[:modified], out=transposed[width : width + modified])
        transposed[width + modified :] = later
        return transposed.T, width

    def _weights(self) -> Floats:
        if not self.specification.weighted:
            return np.ones(len(self.treatment))
        propensity = logistic(self.covariates, self.treatment, name=repr(self.data.treatment)).fitted
        treated, share = self.treatment == 1, self.treatment.mean()
        return np.where(treated, share, 1 - share) / np.where(treated, propensity, 1 - propensity)

    def _equation(self, name: str, x: Floats, y: Floats, binary: bool, mediator_terms: int = 0) -> Equation:
        rows, terms = x.shape
        if rows < terms + _SPARE_ROWS:
            raise InputError(
                f"{rows} rows are too few to model {name!r} with {terms} terms. Use fewer covariates."
            )
        treatment_term = self.covariates.shape[1]
        essential = [treatment_term, terms - mediator_terms] if mediator_terms else [treatment_term]
        equation = Equation(name, x, y, self.weights, binary, essential)
        for term, column in zip(essential, (self.data.treatment, self.data.mediator), strict=False):
            if not equation.fit.kept[term]:
                raise InputError(
                    f"The other columns determine {column!r} exactly, so its effect cannot be told from "
                    "theirs. Leave out any covariate that copies it or is computed from it."
                )
        return equation


def _held_levels(data: RowData, usual: float) -> dict[str, float]:
    levels = {"controlled_direct": usual if data.mediator_level is None else data.mediator_level}
    for estimand in data.estimands:
        kind, level = split_estimand(estimand)
        if kind == "controlled_direct" and level and "=" not in level:
            levels[estimand] = float(level)
    return levels


def _squares(columns: Floats) -> Floats:
    graded = ((columns > columns.min(0)) & (columns < columns.max(0))).any(0)
    return standardise(columns[:, graded] ** 2)


def _spline(values: Floats, knots: Floats) -> list[Floats]:
    """The terms that turn a straight line into a natural cubic spline, which is straight in both tails."""
    if len(knots) < 3:
        return []
    *inner, last = [(excess := np.maximum(values - knot, 0)) * excess * excess for knot in knots]
    scaled = [(cube - last) / (knots[-1] - knot) for cube, knot in zip(inner, knots, strict=False)]
    return [term - scaled[-1] for term in scaled[:-1]]
