"""Chains that learn their own metric and step size, steered from NumPy between compiled blocks."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from windtunnel.core.arrays import Floats
from windtunnel.sampling.hmc import BLOCK, CHAINS, Metric, Noise, Path, Point, Tuning
from windtunnel.sampling.program import Program

_MOST_DENSE = 200
_MOST_STARTS = 25
_MOST_SEARCHES = 40
_SEARCH_LENGTH = 10
_SEARCH_STEPS = 4


class Chains:
    def __init__(
        self, program: Program, arguments: Mapping[str, Any], centre: Floats, rng: np.random.Generator
    ) -> None:
        self._program, self._arguments, self._rng = program, arguments, rng
        size = program.size
        unit = np.eye(size) if size <= _MOST_DENSE else np.ones(size)
        self._metric = Metric(*map(self._cast, (centre, unit, unit)))
        self._duration, self._frequency = np.pi / 2, 0.0
        self._point = Point(np.zeros((CHAINS, size)), np.full(CHAINS, np.inf), np.zeros((CHAINS, size)))
        self._start(centre)
        self._step_size = np.full(CHAINS, 0.1)
        self._search()

    def warm_up(self, windows: tuple[int, ...], acceptance: float, most_steps: int, frequency: float) -> Path:
        """Learn the metric from each window but the last, and one shared step size from that one."""
        self._frequency = frequency
        # A dense metric needs a few draws for each parameter.
        least = self._program.size if self._metric.root.ndim == 2 else 0
        for length in windows[:-1]:
            self.learn(self.run(max(length, least), most_steps, acceptance, learning_rate=0.5))
        path = self.run(windows[-1], most_steps, acceptance, learning_rate=0.4)
        settled = np.sort(path.step_size[:, windows[-1] // 3 :], axis=None)
        self._step_size = np.full(CHAINS, settled[len(settled) // 2])
        return path

    def run(self, length: int, most_steps: int, acceptance: float = 0.0, learning_rate: float = 0.0) -> Path:
        blocks, cast = [], self._cast
        settings = self._frequency, self._duration, most_steps, acceptance, learning_rate
        tuning = Tuning(self._metric, *map(cast, settings))
        for done in range(0, length, BLOCK):
            count = min(BLOCK, length - done)
            state = Point(*map(cast, self._point)), cast(self._step_size), tuning
            block = self._program.advance(self._arguments, *state, self._noise(count), np.int32(count))
            blocks.append(jax.tree.map(lambda x, count=count: x[:, :count], block))
            self._point = Point(*(x[:, -1] for x in blocks[-1].points))
            self._step_size = blocks[-1].step_size[:, -1]
        return join(blocks)

    def learn(self, path: Path, skip: int = 0) -> None:
        """Whiten by the geometric mean of the draws' covariance and the inverse of the gradients'.

        For a Normal posterior that is exact from a handful of draws (Seyboldt, Carlson and Carpenter's
        Fisher divergence), so warm-up can be short.
        """
        mean, positions = _mean_and_rest(path.points.position[:, skip:])
        slope, gradients = _mean_and_rest(path.points.gradient[:, skip:])
        with np.errstate(all="ignore"):
            scales = ((positions**2).sum(0) / (gradients**2).sum(0)) ** 0.25
        if not (np.isfinite(scales).all() and scales.all()):
            return
        if self._metric.root.ndim == 1:
            metric = Metric(mean - scales**2 * slope, scales, 1 / scales)
            widest = (positions / scales).var(0).max()
        else:
            ridge = np.eye(len(scales)) * 0.1 * len(scales) / len(positions) ** 1.5
            spread, curvature = (x.T @ x / len(x) + ridge for x in (positions / scales, gradients * scales))
            values, vectors = np.linalg.eigh(curvature)
            root = vectors * np.sqrt(values)
            widths, turn = np.linalg.eigh(root.T @ spread @ root)
            # Rounding can take the smallest below zero while the chains are still far out.
            widths = np.maximum(widths, 1e-14 * widths[-1])
            factor = scales[:, None] * (vectors / np.sqrt(values)) @ turn * widths**0.25
            metric = Metric(mean - factor @ (slope @ factor), factor, (root @ turn / widths**0.25).T / scales)
            # Chance alone widens a sample's widest direction by this much (Marchenko and Pastur).
            widest = np.sqrt(widths[-1]) / (1 + np.sqrt(len(scales) / len(positions))) ** 2
        self._metric = Metric(*map(self._cast, metric))
        # A quarter turn leaves a draw independent of the last. A half turn would mirror it, which helps means
        # and hurts intervals, so only a clearly wider direction lengthens the path.
        self._duration = np.pi / 2 * min(max(1.25 * widest, 1), 100) ** 0.5
        # A better metric allows longer steps, so a short one is not carried over.
        last = self._step_size.mean()
        self._step_size = np.full(CHAINS, max(0.75 * last, min(0.5, last**0.5)))

    def _start(self, centre: Floats) -> None:
        """Scatter the chains. From infinite energy, a tiny step is accepted if the density is finite."""
        self._step_size = np.full(CHAINS, 1e-6)
        for _ in range(_MOST_STARTS):
            fresh = centre + self._rng.uniform(-1.5, 1.5, self._point.position.shape)
            unplaced = np.isinf(self._point.energy)[:, None]
            self._point = self._point._replace(position=np.where(unplaced, fresh, self._point.position))
            self.run(1, most_steps=1)
            if np.isfinite(self._point.energy).all():
                return
        raise ValueError("The model's density is NaN or zero at every start. Check its data and supports.")

    def _search(self) -> None:
        """Short windows, until the chains stop falling towards the posterior."""
        for _ in range(_MOST_SEARCHES):
            before = self._point.energy
            path = self.run(_SEARCH_LENGTH, _SEARCH_STEPS, acceptance=0.7, learning_rate=1.5)
            moved = path.acceptance.sum(1).min() > 2
            if moved:
                self.learn(path, skip=_SEARCH_LENGTH // 3)
            if moved and (before - self._point.energy).max() < 3 + 2 * np.sqrt(self._program.size):
                return

    def _noise(self, count: int) -> Noise:
        dtype, size = self._program.dtype, self._program.size
        noise = Noise(np.zeros((CHAINS, BLOCK, size), dtype), np.zeros((CHAINS, BLOCK, 3), dtype))
        noise.momentum[:, :count] = self._rng.standard_normal((CHAINS, count, size), dtype)
        noise.uniform[:, :count] = self._rng.random((CHAINS, count, 3), dtype)
        return noise

    def _cast(self, value: Any) -> np.ndarray:
        return np.asarray(value, self._program.dtype)


def join(blocks: list[Any]) -> Any:
    """Trees of (chain, draw, ...) arrays, end to end."""
    return jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *blocks) if blocks[1:] else blocks[0]


def _mean_and_rest(values: np.ndarray) -> tuple[Floats, Floats]:
    flat = values.reshape(-1, values.shape[-1]).astype(np.float64)
    mean = flat.mean(0)
    return mean, flat - mean
