"""Whether treated and untreated rows can be compared at all."""

import numpy as np

from windtunnel.core.arrays import Floats, Mask
from windtunnel.core.result import Alarm

# Odds are taken against the sample's own, so that a rare treatment given at random has full overlap.
_EXTREME_ODDS = 50
_MOST_UNMATCHED = 0.05
_LEAST_EFFECTIVE = 0.1


def effective_size(weights: Floats) -> float:
    """Kish's count of the equally weighted rows that would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights))


def unmatched(treated: Mask, propensity: Floats) -> Mask:
    """Rows whose like is almost never seen in one of the arms."""
    share = treated.mean()
    more, less = propensity * (1 - share), (1 - propensity) * share
    return (more > _EXTREME_ODDS * less) | (less > _EXTREME_ODDS * more)


def overlap_alarm(treated: Mask, propensity: Floats, treatment: str) -> Alarm:
    """Fires if many rows have no counterpart, or if uncapped weights leave little of an arm."""
    stranded = float(unmatched(treated, propensity).mean())
    arms = {"treated": 1 / propensity[treated], "untreated": 1 / (1 - propensity[~treated])}
    thinnest = min(arms, key=lambda arm: effective_size(arms[arm]) / len(arms[arm]))
    effective, rows = effective_size(arms[thinnest]), len(arms[thinnest])
    fired = stranded > _MOST_UNMATCHED or effective < _LEAST_EFFECTIVE * rows
    return Alarm(
        "overlap",
        fired,
        statistic=stranded,
        subject=treatment,
        message=(
            f"{stranded:.0%} of rows have almost no counterpart in the other arm, and weighted to stand for "
            f"all rows the {rows:,} {thinnest} count as {effective:,.0f}."
            + fired
            * " The average effect rests on extrapolation or on a few rows, and so does its interval."
        ),
        remedy="Ask about rows that could have gone either way: trim them (ipw:trim=0.1) or report att.",
    )


def classifier_scores(treated: Mask, propensity: Floats) -> dict[str, float]:
    """How well a propensity predicts treatment. A high AUC means poor overlap, not a good adjustment."""
    order = np.argsort(-propensity)
    ends = np.flatnonzero(np.diff(propensity[order], append=-np.inf))  # Tied rows pass a threshold together.
    hits = np.cumsum(treated[order])[ends]
    recall, false_share = np.r_[0, hits] / hits[-1], np.r_[0, ends + 1 - hits] / (len(order) - hits[-1])
    return {
        "auc": float(np.diff(false_share) @ (recall[1:] + recall[:-1]) / 2),
        "average_precision": float(np.diff(recall) @ (hits / (ends + 1))),
        "brier": float(np.mean((treated - propensity) ** 2)),
    }
