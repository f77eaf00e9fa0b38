"""The best split of a fixed budget between channels, each keeping the timing of its spend."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from windtunnel.core.arrays import Floats
from windtunnel.core.estimands import Plan

REACH = 0.5
"""A channel's budget may move by this share either way."""
_MOVES = REACH * np.array([-1.0, -0.6, 0.6, 1.0])
_POWERS = np.arange(1, len(_MOVES) + 1)
_TO_POLYNOMIAL = np.linalg.inv(_MOVES[:, None] ** _POWERS)
_LOTS = 400


def scaled(spend: Plan, multipliers: Floats) -> dict[str, Floats]:
    return {name: path * by for (name, path), by in zip(spend.items(), multipliers, strict=True)}


def best_multipliers(response: Callable[[Plan], Floats], spend: Plan, budgets: Floats) -> Floats:
    """What to multiply each channel's `spend` by to get the most from `response`, at the same total cost.

    `budgets` is what each channel's spend costs now. Each channel's gain is measured with the others held,
    and interpolated. Money then moves in equal lots by dynamic programming, which finds the best split
    whether or not the curves are concave.
    """
    lot = budgets.sum() / _LOTS
    reaches = (REACH * budgets / lot + 1e-9).astype(int)
    today = response(spend).sum()
    # The most lots that the channels so far can gain or lose between them, and the rest can make up for.
    spans = np.minimum(reaches.cumsum(), reaches.sum() - reaches.cumsum())
    best = np.zeros(1)  # The most gained by the channels so far, for each net number of lots given to them.
    choices = []
    for (name, path), budget, reach, span in zip(spend.items(), budgets, reaches, spans, strict=True):
        measured = [response({**spend, name: path * (1 + move)}).sum() - today for move in _MOVES]
        moves = np.arange(reach, -reach - 1, -1) * lot / max(budget, lot)
        gains = np.vander(moves, len(_MOVES) + 1, increasing=True)[:, 1:] @ (_TO_POLYNOMIAL @ measured)
        out_of_reach = np.full(span + reach - len(best) // 2, -np.inf)
        totals = sliding_window_view(np.concatenate([out_of_reach, best, out_of_reach]), len(gains)) + gains
        choice = totals.argmax(1)
        best = totals[np.arange(len(totals)), choice]
        choices.append(reach - choice)
    lots = np.zeros(len(budgets), dtype=int)
    if best[0] > 1e-9 * abs(today):  # Curves that cannot tell the splits apart keep today's.
        for channel in reversed(range(len(budgets))):
            lots[channel] = choices[channel][spans[channel] - lots.sum()]
    return 1 + lots * lot / np.maximum(budgets, lot)
