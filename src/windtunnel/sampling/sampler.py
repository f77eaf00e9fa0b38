"""Try cheaply, check convergence, and try harder only where that fails."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from windtunnel.core.seeding import stream
from windtunnel.sampling.chains import Chains, join
from windtunnel.sampling.convergence import MOST_DIVERGENT
from windtunnel.sampling.hmc import BLOCK, CHAINS
from windtunnel.sampling.posterior import Posterior, Quantities
from windtunnel.sampling.program import Model, NotTraceable, Program, on_device, program_for

__all__ = ["NotTraceable", "sample"]


class Effort(NamedTuple):
    windows: tuple[int, ...]
    acceptance: float
    most_steps: int
    draws: int
    """Per chain. More rounds follow if only r-hat or ESS falls short."""
    frequency: float = 0.0
    """Only a first effort leans on the Normal approximation, and not fully, since tails are often heavier."""


_MOST_ROUNDS = 3
_HOPELESS = 0.03  # With this share of warm-up diverging, the first effort is not worth sampling.
_LADDER = (
    Effort((30, 20), 0.85, 32, BLOCK, 0.85),
    Effort((60, 40), 0.96, 64, 2 * BLOCK),
    Effort((150, 100), 0.99, 256, 5 * BLOCK),
)
_THOROUGH_LADDER = (
    Effort((25, 75, 200, 75), 0.92, 128, 7 * BLOCK, 0.85),
    Effort((400, 150), 0.98, 512, 13 * BLOCK),
    Effort((800, 300), 0.995, 1024, 19 * BLOCK),
)


def sample(
    model: Model,
    arguments: Mapping[str, Any],
    seed: int,
    *,
    static: Mapping[str, Hashable] | None = None,
    quantities: Quantities,
    thorough: bool = False,
    start: Mapping[str, Any] | None = None,
) -> Posterior:
    """Sample `model(**arguments, **static)`, compiling once per model, static values and shapes.

    Chains start scattered about `start`, unconstrained values by site, and otherwise about zero.
    """
    arguments = on_device(dict(arguments))
    program = program_for(model, static or {}, arguments)
    chains = Chains(program, arguments, program.flatten(start or {}), stream(seed, "sampler"))
    ladder = _THOROUGH_LADDER if thorough else _LADDER
    for retries, effort in enumerate(ladder):
        warm = chains.warm_up(effort.windows, effort.acceptance, effort.most_steps, effort.frequency)
        if retries == 0 and warm.diverging.mean() > _HOPELESS:
            continue
        paths, blocks = [], []
        for _ in range(_MOST_ROUNDS):
            paths.append(chains.run(effort.draws, effort.most_steps))
            blocks += _sites(program, arguments, paths[-1].points.position)
            sites, path = join(blocks), join(paths)
            posterior = Posterior(sites, quantities(dict(sites)), path.diverging, thorough, retries)
            if not posterior.convergence.faults:
                return posterior
            if posterior.convergence.divergent > MOST_DIVERGENT:
                break
        chains.learn(path)
    return posterior


def _sites(program: Program, arguments: Mapping[str, Any], positions: np.ndarray) -> list[dict[str, Any]]:
    blocks = (positions[:, first : first + BLOCK] for first in range(0, positions.shape[1], BLOCK))
    flat = [program.sites(arguments, block.reshape(CHAINS * BLOCK, -1)) for block in blocks]
    return jax.tree.map(lambda x: x.reshape(CHAINS, BLOCK, *x.shape[1:]), flat)
