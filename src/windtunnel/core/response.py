"""Carryover and saturation, written once for NumPy and JAX. `xp` is the array module."""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any


def lagged(spend: np.ndarray, lags: int) -> np.ndarray:
    """(..., time) to (..., lag, time), with no spend before the first period."""
    *rows, periods = spend.shape
    padded = np.zeros((*rows, lags - 1 + periods), spend.dtype)
    padded[..., lags - 1 :] = spend
    # `sliding_window_view` gives the same at several times the cost, and a replicate asks some sixty times.
    *outer, step = padded.strides
    return np.ndarray((*rows, lags, periods), spend.dtype, padded, (lags - 1) * step, (*outer, -step, step))


def carryover_weights(decay: Array, ages: Array, delay: Array = None, xp: ModuleType = np) -> Array:
    """Weights (..., lag) that sum to one over the `ages` of the lags, in the unit that `decay` is per.

    Geometric without a `delay`. With one they are (1 + age)^delay × decay^age, a gamma shape:
    they peak at the age delay / −log(decay) − 1, then fall at the geometric rate.
    """
    log_weights = xp.log(decay)[..., None] * ages
    if delay is not None:
        log_weights = log_weights + xp.asarray(delay)[..., None] * xp.log1p(ages)
    weights = xp.exp(log_weights)
    return weights / weights.sum(-1, keepdims=True)


def carry_over(lagged_spend: Array, weights: Array, xp: ModuleType = np) -> Array:
    if lagged_spend.ndim == 2:
        return weights @ lagged_spend
    return xp.einsum("...lt,...l->...t", lagged_spend, weights)


def saturate(ratio: Array, steepness: Array = None, xp: ModuleType = np) -> Array:
    """The Hill curve of exposure over half saturation. Concave without `steepness`, S-shaped above 1."""
    if steepness is not None:
        # The inner `where` keeps the gradient finite in dark periods.
        lit = ratio > 0
        ratio = xp.where(lit, xp.exp(steepness * xp.log(xp.where(lit, ratio, 1.0))), 0.0)
    return ratio / (1 + ratio)
