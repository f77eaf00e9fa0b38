"""The sizes past which sampling a regression on rows would take many minutes."""

from windtunnel.core.arrays import Floats
from windtunnel.core.errors import InputError

MOST_SAMPLED_TERMS = 1000
MOST_EXACT_CELLS = 5_000_000


def check_sampling(x: Floats, exact: bool, instead: str) -> None:
    """`exact` says that every gradient reads every row, as a logit's does when it has few events."""
    rows, terms = x.shape
    if terms > MOST_SAMPLED_TERMS:
        raise InputError(
            f"{terms:,} terms are past the sampler's limit of {MOST_SAMPLED_TERMS:,}. Use {instead}."
        )
    if exact and rows * terms > MOST_EXACT_CELLS:
        raise InputError(
            f"A 0/1 column with so few events needs its exact likelihood, and {rows:,} rows of "
            f"{terms:,} terms are past its limit of {MOST_EXACT_CELLS:,} numbers. Use {instead}."
        )
