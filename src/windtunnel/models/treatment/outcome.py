"""The outcome model that `regression` and `bayes_regression` share, and g-computation from it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import expit

from windtunnel.core.arrays import Floats
from windtunnel.core.design import check_size
from windtunnel.core.errors import InputError, unknown
from windtunnel.core.estimands import split_estimand
from windtunnel.core.glm import Glm, is_binary, least_squares, logistic, with_intercept
from windtunnel.core.result import Alarm, Estimate
from windtunnel.models.treatment.base import Sample

_MOST_LEVERAGE = 1 - 1e-6


class OutcomeModel:
    """Terms in order: the intercept, the treatment, the covariates, the treatment times each modifier."""

    def __init__(self, sample: Sample, interactions: Sequence[str], linear: bool) -> None:
        self.sample = sample
        self.binary = not linear and is_binary(sample.outcome)
        design, treatment = sample.design, sample.data.treatment
        if list(interactions) == ["all"]:
            interactions = sample.data.covariates
        for name in set(interactions) - set(sample.data.covariates):
            raise unknown("covariate to interact", name, sample.data.covariates)
        products = _products(sample)
        self.notes = [
            f"{design.terms[product]} equals {treatment} × {design.terms[factor]}, so it is modelled as that "
            "interaction and moves with the treatment."
            for product, factor in products.items()
        ]
        plain = [index for index in range(len(design.terms)) if index not in products]
        modifying = [i for i in plain if design.sources[i] in interactions or i in products.values()]
        segments = {
            segment: rows
            for estimand, rows in sample.populations.items()
            if (segment := split_estimand(estimand)[1])
        }
        self._plain = plain
        modifiers = [*(design.terms[index] for index in modifying), *segments]
        self.terms = [
            *("intercept", treatment, *(design.terms[index] for index in plain), *segments),
            *(f"{treatment} × {modifier}" for modifier in modifiers),
        ]
        self.sources = {2 + position: design.sources[index] for position, index in enumerate(plain)}
        """The covariate behind each term that is one, by the term's position."""
        if modifiers:
            check_size(len(sample.x), len(self.terms), "Name fewer interactions")
        self._modifiers = np.column_stack([design.values[:, modifying], *segments.values()])
        self._moving = np.r_[1, len(self.terms) - len(modifiers) : len(self.terms)]
        covariates = design.values[:, plain] if products else design.values
        self.x = with_intercept(
            sample.treated, covariates, *segments.values(), sample.treated[:, None] * self._modifiers
        )

    def arms(self, coefficients: Floats, rows: slice = slice(None)) -> tuple[Floats, Floats]:
        """The linear predictor untreated and treated, as (..., row) for (..., term) coefficients."""
        moving = coefficients[..., self._moving]
        shift = moving[..., :1] + moving[..., 1:] @ self._modifiers[rows].T
        untreated = coefficients @ self.x[rows].T - shift * self.sample.treated[rows]
        return untreated, untreated + shift

    def overlap(self) -> Alarm:
        """A regression answers even where one arm has no rows, so it needs this check the most."""
        x, terms = self.sample.x, [0, *(index + 1 for index in self._plain)]
        propensity = self.sample.fit_propensity(x if len(terms) == x.shape[1] else x[:, terms])
        return self.sample.overlap(propensity.fitted)

    @cached_property
    def fit(self) -> Glm:
        outcome = self.sample.outcome
        if self.binary:
            fit = logistic(self.x, outcome, name=f"the outcome {self.sample.data.outcome!r}")
        else:
            fit = least_squares(self.x, outcome)
        if fit.kept.sum() >= len(outcome):
            raise InputError(
                f"{len(outcome)} rows are too few for {len(self.terms)} terms. Use fewer covariates."
            )
        return fit

    @cached_property
    def variances(self) -> Floats:
        return self.fit.variances(self.x)

    def influence(self, gradient: Floats) -> Floats:
        """Each row's influence on a function of the coefficients: HC2, or the plain sandwich for clusters."""
        residuals = self.sample.outcome - self.fit.fitted
        if self.sample.clusters is None:
            leverage = self.variances * self.fit.slope(self.fit.fitted)
            residuals = residuals / np.sqrt(1 - np.minimum(leverage, _MOST_LEVERAGE))
        return self.x @ (self.fit.bread @ gradient) * residuals

    def contrast(self, estimand: str, coefficients: Floats) -> tuple[float, Floats, Floats]:
        """The average effect, its gradient in the coefficients, and each row's share of its spread."""
        target = self.sample.target(estimand)
        shares = target / target.sum()
        untreated, treated = map(expit, self.arms(coefficients)) if self.binary else self.arms(coefficients)
        effects, rising = treated - untreated, shares * self.fit.slope(treated)
        gradient = (rising - shares * self.fit.slope(untreated)) @ self.x
        gradient[self._moving] = rising.sum(), *(rising @ self._modifiers)
        average = float(shares @ effects)
        return average, gradient, shares * (effects - average)

    def effect(self, estimand: str) -> Estimate:
        value, gradient, spread = self.contrast(estimand, self.fit.coefficients)
        return self.sample.estimate(value, self.influence(gradient) + spread)


def _products(sample: Sample) -> dict[int, int]:
    """Covariates that a user built as the treatment times another, mapped to that other.

    Held fixed while the treatment changed, such a column would give the effect where its factor is zero.
    """
    values, treated = sample.design.values, sample.treated
    silent = ~(values != 0)[~treated].any(0)
    products = {}
    for product in np.flatnonzero(silent):
        column = values[treated, product]
        if not column.any():
            continue
        # One row rules out nearly every factor, and a category can have hundreds of silent levels.
        telling = values[np.abs(values[:, product]).argmax()]
        for factor in np.flatnonzero(np.isclose(telling, telling[product], atol=0) & ~silent):
            if np.allclose(values[treated, factor], column, atol=0):
                products[int(product)] = int(factor)
                break
    return products
