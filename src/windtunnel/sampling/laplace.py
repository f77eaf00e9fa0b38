"""A model's mode and its evidence there, by Newton's method."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from windtunnel.core.arrays import Floats
from windtunnel.sampling.program import Model, Program, on_device, program_for

_MOST_EVALUATIONS = 120
_TOLERANCE = 0.01  # In log density.
_LEAST_CURVATURE = 0.01
_COSTLY_HESSIAN = 3e7  # Parameters times numbers in the data. Past it, hundreds of gradients are cheaper.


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
    arguments = on_device(dict(arguments))
    program = program_for(model, static, arguments)
    position = program.flatten(start) if isinstance(start, Mapping) else start
    if program.size * sum(x.size for x in jax.tree.leaves(arguments)) > _COSTLY_HESSIAN:
        position = _approach(program, arguments, position)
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


def _approach(program: Program, arguments: Mapping[str, Any], start: Floats) -> Floats:
    """Near the mode by L-BFGS, which leaves Newton's method a step or two."""
    from scipy.optimize import minimize

    def slope(position: Floats) -> tuple[float, Floats]:
        energy, gradient = program.slope(arguments, position.astype(program.dtype))
        is_finite = np.isfinite(energy) and np.isfinite(gradient).all()
        return (float(energy), gradient.astype(np.float64)) if is_finite else (1e30, np.zeros_like(position))

    options = {"maxfun": 400, "maxcor": 20, "ftol": 1e-7}
    return minimize(slope, start, jac=True, method="L-BFGS-B", options=options).x


def _principal_axes(hessian: np.ndarray) -> tuple[Floats, Floats]:
    """Absolute curvatures lead downhill from a saddle too."""
    values, vectors = np.linalg.eigh(hessian.astype(np.float64))
    return np.maximum(np.abs(values), _LEAST_CURVATURE), vectors
