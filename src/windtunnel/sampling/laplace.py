"""A model's mode and its evidence there, by Newton's method."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from windtunnel.core.arrays import Floats
from windtunnel.sampling.program import Model, program_for

_MOST_EVALUATIONS = 120
_TOLERANCE = 0.01  # In log density.
_LEAST_CURVATURE = 0.01


class Mode(NamedTuple):
    position: Floats
    log_evidence: float
    sites: dict[str, np.ndarray]


def find_mode(
    model: Model,
    arguments: Mapping[str, Any],
    static: Mapping[str, Hashable],
    start: Mapping[str, Any] | Floats,
) -> Mode:
    """`start` is an earlier mode's position, or unconstrained values by site."""
    arguments = jax.device_put(dict(arguments))
    program = program_for(model, static, arguments)
    position = program.flatten(start) if isinstance(start, Mapping) else start
    energy, gradient, hessian, sites = program.expand(arguments, position.astype(program.dtype))
    curvatures, vectors = _principal_axes(hessian)
    reach = 1.0
    for _ in range(_MOST_EVALUATIONS):
        slopes = gradient @ vectors
        if (slopes**2 / curvatures).sum() / 2 < _TOLERANCE or reach < 1e-3:
            break
        step = -vectors @ (slopes / (curvatures + np.abs(slopes) / (4 * reach)))
        trial = program.expand(arguments, (position + step).astype(program.dtype))
        if trial[0] < energy and np.isfinite(trial[2]).all():
            position, (energy, gradient, hessian, sites), reach = position + step, trial, reach * 2
            curvatures, vectors = _principal_axes(hessian)
        else:
            reach = min(reach, np.linalg.norm(step) / 4) / 3
    return Mode(position, float(-energy + np.log(2 * np.pi / curvatures).sum() / 2), sites)


def _principal_axes(hessian: np.ndarray) -> tuple[Floats, Floats]:
    """Absolute curvatures lead downhill from a saddle too."""
    values, vectors = np.linalg.eigh(hessian.astype(np.float64))
    return np.maximum(np.abs(values), _LEAST_CURVATURE), vectors
