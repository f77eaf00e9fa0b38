"""The columns of a regression, held so that their products are accurate and cheap."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from windtunnel.core.arrays import Floats, Mask

_BLOCK_CELLS = 2**18
_RARE_SHARE = 0.05
_FEWEST_RARE = 20
_LEAST_SAVING = 2e7  # Rows × rare columns², below which dense products are the faster.


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    """Runs of rows that stay in the processor's cache, to work on without copying a whole table."""
    step = max(_BLOCK_CELLS // max(columns, 1), 512)
    return (slice(start, start + step) for start in range(0, rows, step))


class Centred:
    """`x` less a typical row, which keeps years and timestamps accurate. The intercept stays as it is.

    Many columns that each hold one value in nearly every row, as a category's do, are stored sparsely.
    """

    def __init__(self, x: Floats, weights: Floats | None) -> None:
        mass = np.ones(len(x)) if weights is None else weights
        rare, self._sparse, usual = _rare_columns(x)
        self._rare, self._common = np.flatnonzero(rare), np.flatnonzero(~rare)
        common = x if self._sparse is None else x[:, self._common]
        # Subtracting one used row first makes a constant column exactly zero.
        origin = common[mass.argmax()].copy()
        origin[0] = 0
        self._dense = np.empty(common.shape, order="F")
        for rows in row_blocks(*common.shape):
            np.subtract(common[rows], origin, out=self._dense[rows])
        means = mass @ self._dense / mass.sum()
        means[0] = 0
        self._dense -= means
        self._shift = usual
        self._shift[self._common] = origin + means

    def restored(self, solution: Floats) -> Floats:
        """Coefficients of these columns, along the first axis, as those of `x`."""
        coefficients = solution.copy()
        coefficients[0] -= self._shift @ solution
        return coefficients

    def solution(self, coefficients: Floats) -> Floats:
        """The inverse of `restored`."""
        solution = coefficients.copy()
        solution[0] += self._shift @ coefficients
        return solution

    def times(self, solution: Floats) -> Floats:
        """X b"""
        linear = self._dense @ solution[self._common]
        return linear if self._sparse is None else linear + self._sparse @ solution[self._rare]

    def totals(self, values: Floats) -> Floats:
        """X' v"""
        totals = np.empty(len(self._shift))
        totals[self._common] = values @ self._dense
        if self._sparse is not None:
            totals[self._rare] = values @ self._sparse
        return totals

    def gram(self, weights: Floats | None) -> Floats:
        """X' W X"""
        dense = np.zeros((len(self._common),) * 2)
        for rows in row_blocks(len(self._dense), len(dense)):
            block = self._dense[rows]
            rooted = block if weights is None else block * np.sqrt(weights[rows])[:, None]
            dense += rooted.T @ rooted
        if self._sparse is None:
            return dense
        weighted = self._sparse.copy()
        if weights is not None:
            weighted.data *= np.repeat(weights, np.diff(weighted.indptr))
        gram = np.zeros((len(self._shift),) * 2)
        among, across = (weighted.T @ self._sparse).tocoo(), weighted.T @ self._dense
        gram[self._rare[among.row], self._rare[among.col]] = among.data
        gram[np.ix_(self._rare, self._common)], gram[np.ix_(self._common, self._rare)] = across, across.T
        gram[np.ix_(self._common, self._common)] = dense
        return gram


def _rare_columns(x: Floats) -> tuple[Mask, csr_array | None, Floats]:
    """Which columns to store sparsely, their departures from their usual values, and those values."""
    count, terms = x.shape
    fewest = max(_FEWEST_RARE, np.sqrt(_LEAST_SAVING / count))
    if terms >= fewest:
        some = x[:: count // 1000 + 1]
        usual = np.median(some[:: len(some) // 15 + 1], axis=0)
        rare = (some != usual).mean(0) < _RARE_SHARE
        rare[0] = False
        if rare.sum() >= fewest:
            departs = x != usual
            departs &= rare
            order: Literal["C", "F"] = "F" if departs.flags.f_contiguous else "C"
            rows, columns = np.unravel_index(np.flatnonzero(departs.ravel(order)), x.shape, order)
            places = (rows, (np.cumsum(rare) - 1)[columns])
            return rare, csr_array((x[rows, columns] - usual[columns], places), (count, rare.sum())), usual
    return np.zeros(terms, dtype=bool), None, np.zeros(terms)
