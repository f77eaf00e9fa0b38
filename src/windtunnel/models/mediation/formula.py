"""The mediation formula: every estimand as a contrast of ψ(a, a*), for a batch of coefficients at once.

ψ(a, a*) is the mean outcome under treatment a, with the mediator drawn from its distribution under a* given
the covariates. Arrays here are (batch, row).
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit

from windtunnel.core.arrays import Floats
from windtunnel.core.seeding import stream
from windtunnel.models.mediation.system import System

Coefficients = Sequence[Floats]
"""One (batch, term) array for each of `System.equations`."""
Distribution = list[tuple[Floats, Floats | float]]
"""Values with their probabilities."""

_PANEL_ROWS = 512
_MOST_SORTED = 2**17  # A random sample this large gives as good a panel as every row would.
_CHUNK_CELLS = 2**15  # Small enough to stay in the processor's cache.
_NORMAL_NODES, _NORMAL_MASS = hermegauss(15)


class _Rows(NamedTuple):
    positions: np.ndarray | slice
    covariates: Floats


class Formula:
    def __init__(self, system: System) -> None:
        self.system = system
        self.fitted = [equation.fit.coefficients[None] for equation in system.equations]
        self._everyone = _Rows(slice(None), system.covariates)
        self._place = len(system.intermediates)  # Of the mediator among the equations; the outcome is next.
        self.by_row = {name: value[0] for name, value in self._effects(self.fitted, self._everyone).items()}
        self.estimates = {name: float(value.mean()) for name, value in self.by_row.items()}

    @cached_property
    def _panel(self) -> _Rows:
        """A few rows that respond to the coefficients as the whole table does."""
        system = self.system
        if not (system.needs_noise or system.mediator_model.binary or system.outcome_model.binary):
            return _Rows(slice(1), system.covariates.mean(0, keepdims=True))
        pool = np.arange(len(system.treatment))
        if len(pool) > _MOST_SORTED:
            pool = stream(0, "panel").choice(pool, _MOST_SORTED, replace=False)
        keys = (system.outcome_model.fit.fitted, system.mediator, system.treatment)
        order = pool[np.lexsort([key[pool] for key in keys])]
        size = min(_PANEL_ROWS, len(order))
        index = order[(2 * np.arange(size) + 1) * len(order) // (2 * size)]
        return _Rows(index, system.covariates[index])

    @property
    def panel_size(self) -> int:
        return len(self._panel.covariates)

    def at(self, coefficients: Coefficients) -> dict[str, Floats]:
        """The estimates under other coefficients: those of all rows, plus the change seen on the panel."""
        batch = [np.concatenate(pair) for pair in zip(self.fitted, coefficients, strict=True)]
        step = _CHUNK_CELLS // self.panel_size
        chunks = []
        for start in range(0, len(batch[0]), step):
            effects = self._effects([block[start : start + step] for block in batch], self._panel)
            chunks.append([effect.mean(1) for effect in effects.values()])
        means = np.concatenate(chunks, axis=1)
        return {
            name: estimate + mean[1:] - mean[0]
            for (name, estimate), mean in zip(self.estimates.items(), means, strict=True)
        }

    def drawn_mediator(self, arm: int) -> Distribution:
        """Each row's mediator under `arm`, with its noise even where the effects need only its mean."""
        between = self._own_intermediates(self.fitted, self._everyone, arm)
        if self.system.needs_noise or self.system.mediator_model.binary:
            return self._mediator(self.fitted, self._everyone, arm, between)
        model = self.system.mediator_model
        mean = self._linear(self.fitted[self._place], self._everyone, arm, between)
        return self._scattered(mean, model.sd, model.residuals / model.sd)

    def _effects(self, coefficients: Coefficients, rows: _Rows) -> dict[str, Floats]:
        system, arms = self.system, (0, 1)
        own = [self._own_intermediates(coefficients, rows, arm) for arm in arms]
        mediator = [self._mediator(coefficients, rows, arm, own[arm]) for arm in arms]
        # The drawn mediator is independent of the intermediates that the outcome meets, given the covariates.
        apart = [self._intermediates(coefficients, rows, arm, self._strangers(rows)) for arm in arms]
        (psi00, psi01), (psi10, psi11) = (
            [self._outcome(coefficients, rows, arm, drawn, apart[arm]) for drawn in mediator] for arm in arms
        )
        controlled = {}
        for name, level in system.levels.items():
            held = [
                self._outcome(coefficients, rows, arm, [(np.array(level), 1.0)], own[arm]) for arm in arms
            ]
            controlled[name] = held[1] - held[0]
        means = [sum(value * mass for value, mass in drawn) for drawn in mediator]
        effects = {
            **controlled,
            "interventional_direct": psi10 - psi00,
            "interventional_indirect": psi11 - psi10,
            "interventional_total": psi11 - psi00,
            "mediator_shift": np.subtract(means[1], means[0]),
            **{"psi[0,0]": psi00, "psi[0,1]": psi01, "psi[1,0]": psi10, "psi[1,1]": psi11},
        }
        if system.data.intermediates:
            natural = [self._outcome(coefficients, rows, arm, mediator[arm], own[arm]) for arm in arms]
            return {"ate": natural[1] - natural[0], **effects}
        return {
            "ate": effects["interventional_total"],
            "direct": effects["interventional_direct"],
            "indirect": effects["interventional_indirect"],
            "direct_treated": psi11 - psi01,
            "indirect_control": psi01 - psi00,
            **effects,
        }

    def _linear(self, block: Floats, rows: _Rows, arm: int, later: Sequence[Floats]) -> Floats:
        """The linear predictor under `arm`, where `later` holds the terms after the treatment's."""
        width, modified = rows.covariates.shape[1], self.system.modified
        slopes = block[:, :width].copy()
        slopes[:, :modified] += arm * block[:, width : width + modified]
        linear = slopes @ rows.covariates.T
        for term, values in enumerate(later, start=width + modified):
            linear += block[:, term, None] * values
        return linear

    def _outcome(
        self, coefficients: Coefficients, rows: _Rows, arm: int, drawn: Distribution, between: list[Floats]
    ) -> Floats:
        expected = np.zeros(())
        for value, mass in drawn:
            terms = [*between, *self.system.mediator_terms(arm, value, between)]
            linear = self._linear(coefficients[self._place + 1], rows, arm, terms)
            expected = expected + mass * (expit(linear) if self.system.outcome_model.binary else linear)
        return expected

    def _mediator(
        self, coefficients: Coefficients, rows: _Rows, arm: int, between: list[Floats]
    ) -> Distribution:
        linear = self._linear(coefficients[self._place], rows, arm, between)
        if self.system.mediator_model.binary:
            chance = expit(linear)
            return [(np.array(0.0), 1 - chance), (np.array(1.0), chance)]
        if not self.system.needs_noise:
            return [(linear, 1.0)]
        sd = self._sd(coefficients, self._place, arm)
        return self._scattered(linear, sd, self._noise(coefficients, rows, self._place))

    def _scattered(self, mean: Floats, sd: Floats | float, noise: Floats) -> Distribution:
        if self.system.specification.mediator_noise == "empirical":
            return [(mean + sd * noise, 1.0)]
        masses = _NORMAL_MASS / _NORMAL_MASS.sum()
        return [(mean + sd * node, mass) for node, mass in zip(_NORMAL_NODES, masses, strict=True)]

    def _own_intermediates(self, coefficients: Coefficients, rows: _Rows, arm: int) -> list[Floats]:
        noises = [self._noise(coefficients, rows, place) for place in range(self._place)]
        return self._intermediates(coefficients, rows, arm, noises)

    def _intermediates(
        self, coefficients: Coefficients, rows: _Rows, arm: int, noises: Sequence[Floats]
    ) -> list[Floats]:
        values: list[Floats] = []
        for place, noise in enumerate(noises):
            mean = self._linear(coefficients[place], rows, arm, values)
            values.append(mean + self._sd(coefficients, place, arm) * noise)
        return values

    def _strangers(self, rows: _Rows) -> list[Floats]:
        return [noise[rows.positions] for noise in self._shuffled_noises]

    @cached_property
    def _shuffled_noises(self) -> list[Floats]:
        """The intermediates' noise, dealt to other rows. A linear outcome averages it away exactly."""
        rows = len(self.system.treatment)
        if not self.system.outcome_model.binary:
            return [np.zeros(rows)] * self._place
        order = stream(0, "strangers").permutation(rows)
        return [self._noise(self.fitted, self._everyone, place)[0, order] for place in range(self._place)]

    def _noise(self, coefficients: Coefficients, rows: _Rows, place: int) -> Floats:
        """Each row's own residual, in SDs of its own arm."""
        equation = self.system.equations[place]
        residuals = equation.y[rows.positions] - coefficients[place] @ equation.x[rows.positions].T
        return residuals / self._sd(coefficients, place, self.system.treatment[rows.positions])

    def _sd(self, coefficients: Coefficients, place: int, arm: Floats | int) -> Floats:
        variances = coefficients[self._place + 2 + place]
        least = (1e-3 * self.system.equations[place].sd) ** 2 + np.finfo(float).tiny
        return np.sqrt(np.maximum(variances[:, :1] + arm * variances[:, 1:], least))
