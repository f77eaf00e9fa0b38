"""The rules that turn Monte Carlo intervals into pass, fail or undecided, for one sample or many at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from windtunnel.matrix.intervals import Band, Measured, Share
from windtunnel.matrix.verdict import MOST_FAILED

FALSE_PASS = 0.03
"""Shared among a gate's looks. It is under the promised 5%, as intervals for skewed errors are inexact."""

FEWEST_REPLICATES = 20


@dataclass(frozen=True)
class Look:
    """One of `of` pre-set chances to decide, which share the chances of a wrong decision equally."""

    of: int = 1
    last: bool = True
    false_fail: float = FALSE_PASS

    @property
    def pass_alpha(self) -> float:
        return FALSE_PASS / self.of

    @property
    def fail_alpha(self) -> float:
        return self.false_fail / self.of


def looks(first: int, budget: int) -> list[int]:
    """Replicate counts that double from `first` and end at `budget`."""
    return [budget] if first >= budget else [first, *looks(2 * first, budget)]


def gate(measured: Measured, failures: Share, band: Band, look: Look) -> np.ndarray:
    """Passes only what is proven inside the band."""
    # A run of luck must not hide frequent failures, so passing early takes half the allowance.
    works = failures.value <= (MOST_FAILED if look.last else MOST_FAILED / 2)
    passes = band.holds(*measured.interval(look.pass_alpha)) & works & (measured.n >= FEWEST_REPLICATES)
    return _outcome(passes, _refuted(measured, failures, band, look) | (look.last & ~works))


def target(measured: Measured, failures: Share, band: Band, look: Look) -> np.ndarray:
    """Fails only what is proven outside the band. A value outside it earns more replicates first."""
    inside = band.holds(measured.value, measured.value) & (failures.value <= MOST_FAILED)
    return _outcome(inside | (look.last & (measured.n > 1)), _refuted(measured, failures, band, look))


def _refuted(measured: Measured, failures: Share, band: Band, look: Look) -> Any:
    outside = band.excludes(*measured.interval(look.fail_alpha))
    return outside | np.isnan(measured.value) | (failures.interval(look.fail_alpha)[0] > MOST_FAILED)


def _outcome(passes: Any, fails: Any) -> np.ndarray:
    return np.where(fails, "fail", np.where(passes, "pass", "undecided"))


def replicates_needed(measured: Measured, band: Band, look: Look) -> np.ndarray:
    """About how many would shrink the interval clear of both bounds, if the value stayed where it is."""
    value, (lower, upper) = measured.value, measured.interval(look.pass_alpha)
    with np.errstate(all="ignore"):
        reaches = [
            np.where(
                bound == value,
                np.inf,
                np.where(bound < value, lower - value, upper - value) / (bound - value),
            )
            for bound in (band.lower, band.upper)
        ]
        return np.fmax(FEWEST_REPLICATES, measured.n * np.maximum(*reaches) ** 2)
