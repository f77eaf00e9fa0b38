"""Rank-normalised split r-hat and bulk ESS (Vehtari and others, 2021), for all quantities at once.

ArviZ gives the same figures one quantity at a time, which would cost more than the fit.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from windtunnel.core.arrays import Floats, Mask

MOST_DIVERGENT = 0.005


@dataclass(frozen=True)
class Convergence:
    r_hat: float
    ess: float
    divergent: float
    thorough: bool

    @classmethod
    def of(cls, draws: Floats, diverging: Mask, thorough: bool) -> "Convergence":
        """The worst figures over `draws`, shaped (quantity, chain, draw)."""
        r_hat, ess = r_hat_and_ess(draws) if np.isfinite(draws).all() else (np.array(np.nan),) * 2
        return cls(float(r_hat.max()), float(ess.min()), float(diverging.mean()), thorough)

    @property
    def most_r_hat(self) -> float:
        return 1.01 if self.thorough else 1.05

    @property
    def least_ess(self) -> int:
        return 400 if self.thorough else 200

    @property
    def faults(self) -> list[str]:
        checks = {
            f"r-hat {self.r_hat:.3f} is over {self.most_r_hat}": self.r_hat <= self.most_r_hat,
            f"bulk ESS {self.ess:.0f} is under {self.least_ess}": self.ess >= self.least_ess,
            f"{self.divergent:.1%} of draws diverged": self.divergent <= MOST_DIVERGENT,
        }
        return [fault for fault, holds in checks.items() if not holds]


def r_hat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """Per quantity. One that is the same in every draw has nothing left to converge, unless all are."""
    half = draws.shape[-1] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    varies = np.ptp(split, axis=(1, 2)) > 0
    if not varies.any():
        return np.full(len(draws), np.nan), np.full(len(draws), np.nan)
    r_hat, ess = np.ones(len(draws)), np.full(len(draws), float(split[0].size))
    split = split[varies]
    bulk, median = _normal_scores(split)
    folded, _ = _normal_scores(np.abs(split - median[:, None, None]))
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat[varies] = np.fmax(_r_hat(bulk), _r_hat(folded))
        ess[varies] = _ess(bulk)
    return r_hat, ess


@lru_cache(maxsize=8)
def _scores_by_half_rank(size: int) -> Floats:
    return ndtri((np.arange(2 * size - 1) / 2 + 5 / 8) / (size + 1 / 4))


def _normal_scores(draws: Floats) -> tuple[Floats, Floats]:
    """With the medians, which the same sort gives."""
    flat = draws.reshape(len(draws), -1)
    size = flat.shape[1]
    order = (flat.argsort(axis=1) + size * np.arange(len(flat))[:, None]).ravel()
    ordered = flat.ravel()[order]
    # A rejected proposal repeats a draw, and ties share their mean rank.
    opens_tie = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    opens_tie[::size] = True
    starts = np.flatnonzero(opens_tie)
    lengths = np.diff(starts, append=len(ordered))
    scores = np.empty(len(ordered))
    scores[order] = np.repeat(_scores_by_half_rank(size)[2 * (starts % size) + lengths - 1], lengths)
    return scores.reshape(draws.shape), (ordered[(size - 1) // 2 :: size] + ordered[size // 2 :: size]) / 2


def _r_hat(draws: Floats) -> Floats:
    length = draws.shape[-1]
    within = draws.var(-1, ddof=1).mean(-1)
    return np.sqrt((length - 1) / length + draws.mean(-1).var(-1, ddof=1) / within)


def _ess(draws: Floats) -> Floats:
    _, chains, length = draws.shape
    means = draws.mean(-1, keepdims=True)
    spectrum = np.fft.rfft(draws - means, 2 * length)
    covariance = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(1))[:, :length] / length
    within = covariance[:, :1] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[:, :1] + means.var(1, ddof=1))
    correlation[:, 0] = 1
    # Geyer's rule: sum pairs of lags while they are positive, and never let them rise.
    pairs = correlation[:, : (length - 1) // 2 * 2].reshape(len(draws), -1, 2).sum(-1)
    pairs[:, -1] = 0
    kept = np.minimum.accumulate(np.maximum(pairs, 0), axis=1)
    next_even = correlation[np.arange(len(draws)), 2 * (kept > 0).sum(1)]
    time = 2 * kept.sum(1) - 1 + np.maximum(next_even, 0)
    return chains * length / np.maximum(time, 1 / np.log10(chains * length))
