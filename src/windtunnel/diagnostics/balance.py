"""Whether the arms look alike, before or after weighting."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from windtunnel.core.arrays import Floats, Mask
from windtunnel.core.centred import row_blocks
from windtunnel.core.design import Design
from windtunnel.core.result import Alarm
from windtunnel.diagnostics.overlap import effective_size

NEGLIGIBLE = 0.1
"""The customary bound on a standardised mean difference."""
_FALSE_ALARMS = 0.02


class Balance(NamedTuple):
    terms: list[str]
    sources: list[str]
    gaps: Floats
    """As `standardised_differences`."""
    errors: Floats


def standardised_differences(values: Floats, treated: Mask, weights: Floats) -> Floats:
    """Treated minus untreated weighted mean of each column, in unweighted SDs pooled over the arms."""
    return _gaps_and_errors(values, treated, weights, curved=np.arange(0))[0]


def balance_with_squares(design: Design, treated: Mask, weights: Floats) -> Balance:
    """Adds the centred square of each column that is not an indicator, so that spreads are compared too."""
    curved = np.flatnonzero(((design.values != 0) & (design.values != 1)).any(0))
    return Balance(
        [*design.terms, *(f"{design.terms[index]}²" for index in curved)],
        [*design.sources, *(design.sources[index] for index in curved)],
        *_gaps_and_errors(design.values, treated, weights, curved),
    )


def _gaps_and_errors(
    values: Floats, treated: Mask, weights: Floats, curved: np.ndarray
) -> tuple[Floats, Floats]:
    arms = np.stack([treated, ~treated]).astype(np.float64)
    plain, shares = (mass / mass.sum(1, keepdims=True) for mass in (arms, arms * weights))
    masses, centres = (
        np.concatenate([plain, shares, shares**2]),
        np.einsum("ij->j", values)[curved] / len(values),
    )

    def columns(rows: slice) -> Floats:
        block = values[rows].T
        return np.concatenate([block, (block[curved] - centres[:, None]) ** 2])

    first = columns(slice(1))
    sums = np.zeros((2, len(masses), len(first)))
    for rows in row_blocks(len(values), len(first)):
        centred = columns(rows)
        centred -= first
        sums[0] += masses[:, rows] @ centred.T
        sums[1] += masses[:, rows] @ np.square(centred, out=centred).T
    (plain_mean, mean, heavy_mean), (plain_square, _, heavy_square) = sums.reshape(2, 3, 2, len(first))
    gaps = mean[0] - mean[1]
    errors = (heavy_square - 2 * mean * heavy_mean + mean**2 * (shares**2).sum(1, keepdims=True)).sum(0)
    # The floor keeps a column that is constant within each arm finite.
    pooled = np.maximum((plain_square - plain_mean**2).mean(0), np.finfo(np.float64).eps * gaps**2 + 1e-300)
    return gaps / np.sqrt(pooled), np.sqrt(np.maximum(errors, 0) / pooled)


def imbalance_alarm(design: Design, treated: Mask, weights: Floats) -> Alarm:
    """Fires if some term differs between the arms by more than both custom and chance allow."""
    terms, sources, gaps, errors = balance_with_squares(design, treated, weights)
    gaps = np.abs(gaps)
    # A term's own error allows for one heavy row in its tail, and the common one for a term that is rare.
    common = np.sqrt(1 / effective_size(weights[treated]) + 1 / effective_size(weights[~treated]))
    chance = np.maximum(errors, common) * NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / len(gaps))
    beyond = gaps > np.maximum(NEGLIGIBLE, chance)
    fired = bool(beyond.any())
    worst = int((gaps * beyond if fired else gaps).argmax())
    return Alarm(
        "imbalance",
        fired,
        statistic=float(gaps[worst]),
        subject=sources[worst],
        message=(
            f"The arms as compared differ by {gaps[worst]:.2f} SD in {terms[worst]}."
            + fired * " If that also moves the outcome, part of the estimate is this difference."
        ),
        remedy="Adjust for it, with its square if need be, or use aipw with flexible learners.",
    )
