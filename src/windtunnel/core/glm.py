"""Unpenalised least squares and logistic regression, cheap enough to run thousands of times.

`x` is (row, term) and its first column is the intercept: build it with `with_intercept`. A column that
earlier columns already explain is left out and gets a coefficient of zero, so put what matters first.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf
from scipy.special import expit

from windtunnel.core.arrays import Floats, Mask
from windtunnel.core.centred import Centred, row_blocks
from windtunnel.core.errors import InputError

_UNEXPLAINED = 1e-11  # A column with less than this share of its variance unexplained is collinear.
_SETTLED = 1e-10  # Newton stops when a step would gain less log-likelihood than this, per unit of weight.
_MOST_STEPS = 100
_LEAST_VARIANCE = 1e-12  # Keeps the information invertible where a rare level holds one outcome only.
_NEARLY_NORMAL = 0.05  # The mean variance of a row's log-odds below which their likelihood is Normal.
_SEPARATED = 100  # The variance of a row's log-odds past which only one outcome bounds them.
_HELD_VARIANCE = 4


class SeparationError(InputError):
    """The columns predict a 0/1 response perfectly, so no logistic fit exists."""


@dataclass(frozen=True)
class Glm:
    coefficients: Floats
    kept: Mask
    """False for the collinear columns."""
    bread: Floats
    """The inverse information (X'WX)⁻¹. Times the residual variance, the classical covariance of OLS."""
    fitted: Floats
    is_logistic: bool

    def predict(self, x: Floats) -> Floats:
        linear = x @ self.coefficients
        return expit(linear) if self.is_logistic else linear

    def slope(self, mean: Floats) -> Floats:
        """The derivative of the mean with respect to the linear predictor."""
        return mean * (1 - mean) if self.is_logistic else np.ones_like(mean)

    def variances(self, x: Floats) -> Floats:
        """x'(X'WX)⁻¹x for each row. Times the row's weight in the information, its leverage."""
        blocks = (x[rows] for rows in row_blocks(*x.shape))
        return np.concatenate([np.einsum("ij,ij->i", block @ self.bread, block) for block in blocks])


def with_intercept(*blocks: np.ndarray) -> Floats:
    """Columns and matrices side by side, after a column of ones."""
    return np.column_stack([np.ones(len(blocks[0])), *blocks])


def is_binary(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def is_nearly_normal(variances: Floats, treated: Mask) -> bool:
    """Whether a logit with these `Glm.variances` has events enough in each arm for a Normal likelihood."""
    return all(np.minimum(variances[arm], 1).mean() < _NEARLY_NORMAL for arm in (treated, ~treated))


def stiffening(variances: Floats) -> Floats:
    """Factors on the rows' information that hold separated rows near their fit under a Normal likelihood.

    Where a level has one outcome only, the likelihood is a wall with no curvature at its peak. Taken as
    flat, it would let the prior give those rows any probability.
    """
    return np.where(variances > _SEPARATED, variances / _HELD_VARIANCE, 1.0)


def least_squares(x: Floats, y: Floats, weights: Floats | None = None) -> Glm:
    centred = Centred(x, weights)
    gram = centred.gram(weights)
    kept = _independent(gram)
    inverse = _invert(gram, kept)
    solution = inverse @ centred.totals(y if weights is None else weights * y)
    return _fitted(centred, solution, kept, inverse, is_logistic=False)


def logistic(
    x: Floats,
    y: Floats,
    weights: Floats | None = None,
    *,
    start: Floats | None = None,
    name: str = "the response",
) -> Glm:
    """Newton's method from `start`, such as the coefficients of a fit to similar rows.

    Raises `SeparationError`, which calls `y` by `name`, if the columns classify every row correctly. Where
    only some rows are separated, their fitted values go to 0 or 1 and the other rows are fitted as usual.
    """
    centred = Centred(x, weights)
    mass = np.ones(len(y)) if weights is None else weights
    share = float(mass @ y / mass.sum())
    if not mass @ y or not mass @ (1 - y):
        raise SeparationError(f"Cannot model {name}: it has one value in every row.")
    solution = np.zeros(x.shape[1])
    solution[0] = np.log(share / (1 - share))
    if start is not None:
        solution = centred.solution(start)
    kept = _independent(centred.gram(weights))
    solution[~kept] = 0
    sign = 2 * y - 1
    linear = centred.times(solution)
    loss = _log_loss(sign * linear, mass)
    for _ in range(_MOST_STEPS):
        if not mass @ (sign * linear <= 0):
            raise SeparationError(
                f"Perfect separation: the other columns predict {name} exactly, so there are no comparable "
                "rows. Leave out any column that copies it or is computed from it."
            )
        mean = expit(linear)
        information = centred.gram(mass * np.maximum(mean * (1 - mean), _LEAST_VARIANCE))
        score = centred.totals(mass * (y - mean))
        step = np.zeros_like(score)
        step[kept] = np.linalg.solve(_among(information, kept), score[kept])
        if score @ step < _SETTLED * mass.sum():
            return _fitted(centred, solution + step, kept, _invert(information, kept), is_logistic=True)
        while (reached := _log_loss(sign * (linear := centred.times(solution + step)), mass)) > loss:
            step /= 2
        solution, loss = solution + step, reached
    raise SeparationError(f"The logistic model of {name} did not converge. Use fewer columns.")


def _log_loss(margin: Floats, mass: Floats) -> float:
    return float(mass @ (np.log1p(np.exp(-np.abs(margin))) - np.minimum(margin, 0)))


def _fitted(centred: Centred, solution: Floats, kept: Mask, inverse: Floats, is_logistic: bool) -> Glm:
    linear, bread = centred.times(solution), centred.restored(centred.restored(inverse).T)
    return Glm(centred.restored(solution), kept, bread, expit(linear) if is_logistic else linear, is_logistic)


def _independent(gram: Floats) -> Mask:
    """The columns at which a Cholesky factorisation finds something new."""
    kept = gram.diagonal() > 0
    unit = _unit_diagonal(gram, kept)[0]
    factor, failed_at = dpotrf(unit, lower=True)
    if not failed_at and (factor.diagonal() ** 2 >= _UNEXPLAINED).all():
        return kept
    # LAPACK cannot step over a spent column, and starting it again after each costs a power of the terms.
    factor = np.zeros_like(unit)
    for place, term in enumerate(np.flatnonzero(kept)):
        left = unit[place, place:] - factor[place:, :place] @ factor[place, :place]
        kept[term] = left[0] >= _UNEXPLAINED
        if kept[term]:
            factor[place:, place] = left / np.sqrt(left[0])
    return kept


def _invert(gram: Floats, kept: Mask) -> Floats:
    unit, scales = _unit_diagonal(gram, kept)
    inverse = np.zeros_like(gram)
    inverse[np.ix_(kept, kept)] = np.linalg.inv(unit) / scales
    return inverse


def _unit_diagonal(gram: Floats, kept: Mask) -> tuple[Floats, Floats]:
    norms = np.sqrt(gram.diagonal()[kept])
    scales = np.outer(norms, norms)
    return _among(gram, kept) / scales, scales


def _among(gram: Floats, kept: Mask) -> Floats:
    return gram if kept.all() else gram[kept][:, kept]
