"""The true response of sales to spend. It asks nothing about where the spend came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from windtunnel.core.arrays import Floats
from windtunnel.core.options import Options
from windtunnel.core.response import carry_over, carryover_weights, lagged, saturate
from windtunnel.core.seeding import stream
from windtunnel.dgp.media.channels import SEARCH, TV, Channels, choose_channels

DECAY = (0.2, 0.65)
"""The share of a week's effect that is left a week later."""
HALF_SATURATION = (0.6, 1.8)
"""As a multiple of the channel's mean spend in the periods when it has any."""
PEAK = (0.5, 1.5)
"""As a multiple of the dial `carryover_peak`."""
DRIFT_CYCLES = (0.5, 1.5)
"""Rises and falls of a drifting effect over the history."""
_LOWS, _HIGHS = np.transpose([DECAY, np.log(HALF_SATURATION), PEAK, DRIFT_CYCLES, (0, 1)])


class CurveDials(Options):
    carryover_weeks: int = Field(13, ge=1, le=104, description="Weeks over which spend has an effect.")
    carryover_peak: float = Field(
        0.0, ge=0, le=13, description="Typical weeks from spend to its largest effect. 0 is geometric decay."
    )
    steepness: float = Field(
        1.0, gt=0, le=10, description="Exponent of the Hill curve: concave up to 1 and S-shaped above."
    )
    synergy: float = Field(
        0.0, ge=0, le=1, description="Share of the second channel's effect that needs the first to be on air."
    )
    effect_drift: float = Field(
        0.0,
        ge=0,
        le=1,
        description="How far each effect swings either way over time, as a share of its mean.",
    )


class EffectDials(Options):
    effect_size: float = Field(1.0, gt=0, description="Multiplies every channel's typical effect.")
    effect_spread: float = Field(
        3.0, ge=1, description="Largest over smallest effect that a channel can draw. 1 pins the effects."
    )
    null_channels: Channels = Field((), description="Channels with no effect.")
    negative_channels: Channels = Field((), description="Channels that lower sales.")


@dataclass(frozen=True)
class Response:
    """Arrays have one row per channel. A channel's level is how saturated it is, from 0 to 1."""

    decay: Floats
    weights: Floats
    """(channel, lag)"""
    half_saturation: Floats
    steepness: float
    amplitude: Floats
    """(channel, period): sales at full saturation."""
    synergy: float = 0.0
    usual_level: float = 1.0
    """The first channel's mean level, at which synergy leaves the second channel's effect unchanged."""

    def levels(self, spend: Floats, rows: list[int] | slice = slice(None)) -> Floats:
        """From the `spend` of the channels in `rows`."""
        exposure = carry_over(lagged(spend, self.weights.shape[1]), self.weights[rows])
        steepness = None if self.steepness == 1 else self.steepness
        return saturate(exposure / self.half_saturation[rows][:, None], steepness)

    def sales(self, levels: Floats) -> Floats:
        """(channel, period)"""
        sales = self.amplitude * levels
        if self.synergy:
            sales[SEARCH] *= 1 + self.synergy * (levels[TV] / self.usual_level - 1)
        return sales


def draw_effects(dials: EffectDials, seed: int, names: Sequence[str], typical: Floats) -> Floats:
    """Log-uniform around `typical`."""
    effects = (
        dials.effect_size
        * typical
        * dials.effect_spread ** stream(seed, "effects").uniform(-0.5, 0.5, len(names))
    )
    effects[choose_channels("negative_channels", dials.negative_channels, names, seed)] *= -1
    effects[choose_channels("null_channels", dials.null_channels, names, seed)] = 0
    return effects


def draw_response(
    dials: CurveDials, seed: int, spend: Floats, effects: Floats, weeks_per_period: float = 1.0
) -> Response:
    """Curves scaled so that under `spend` (channel, period) the channels bring `effects` in a mean period."""
    channels, periods = spend.shape
    draws = _LOWS + (_HIGHS - _LOWS) * stream(seed, "curves").random((channels, len(_LOWS)))
    decay, log_half, peak, cycles, phase = draws.T
    delay = -np.log(decay) * (1 + dials.carryover_peak * peak) if dials.carryover_peak else None
    swings = np.ones(spend.shape)
    if dials.effect_drift:
        turns = phase[:, None] + cycles[:, None] * np.arange(periods) / periods
        swings += dials.effect_drift * np.sin(2 * np.pi * turns)
    shape = Response(
        decay=decay,
        weights=carryover_weights(decay, np.arange(0, dials.carryover_weeks, weeks_per_period), delay),
        half_saturation=np.exp(log_half) * spend.sum(1) / np.count_nonzero(spend, axis=1),
        steepness=dials.steepness,
        amplitude=swings,
    )
    levels = shape.levels(spend)
    shape = replace(shape, synergy=dials.synergy, usual_level=float(levels[TV].mean()))
    return replace(shape, amplitude=shape.amplitude * (effects / shape.sales(levels).mean(1))[:, None])
