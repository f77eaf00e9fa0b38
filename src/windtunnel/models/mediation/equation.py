"""One fitted regression, and how its coefficients move when rows are left out or resampled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from windtunnel.core.arrays import Floats
from windtunnel.core.glm import Glm, SeparationError, least_squares, logistic

_MOST_BATCHED_TERMS = 100  # The batched solver holds a square of this side for each bundle and resample.
_EVENTS_FOR_ONE_STEP = 25  # With this many of the rarer outcome per term, one Newton step will do.
_MOST_SMALL_WORK = 2e7  # Rows × terms². Up to here every resample is solved, since that is cheap.
_SLIGHT_LEVERAGE = 0.05
_MOST_REFIT_WORK = 3e10  # About one for each number of the design that a least-squares refit reads.
_NEWTON_WORK = 5  # A logit's refit, in least-squares refits.
_RIDGE = 1e-9  # Holds the coefficient of a level that a resample lacks.
_LOST = 1e5  # A resample has lost a term if that term's variance grows by this factor.


def membership(groups: np.ndarray) -> csr_array:
    """The (group, row) matrix that sums rows within their groups."""
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


@dataclass(frozen=True)
class Equation:
    name: str
    x: Floats
    y: Floats
    weights: Floats
    binary: bool
    essential: Sequence[int] = ()
    """The terms without which the effects are not defined."""

    @cached_property
    def fit(self) -> Glm:
        return self._solve(self.weights)

    @cached_property
    def residuals(self) -> Floats:
        return self.y - self.fit.fitted

    @cached_property
    def sd(self) -> float:
        freedom = len(self.y) - self.fit.kept.sum()
        return float(np.sqrt(self.weights @ self.residuals**2 / self.weights.mean() / freedom))

    @cached_property
    def information(self) -> Floats:
        """Each row's weight in the information matrix."""
        return self.weights * self.fit.slope(self.fit.fitted)

    @cached_property
    def variances(self) -> Floats:
        return self.fit.variances(self.x)

    @cached_property
    def errors(self) -> Floats:
        """Rough standard errors of the coefficients."""
        return np.sqrt(np.abs(self.fit.bread.diagonal()) * (self.pulls @ self.pulls) / self.information.sum())

    @cached_property
    def pulls(self) -> Floats:
        """Leaving out row i moves the coefficients by `pulls[i] * x[i] @ bread`.

        That is exact for least squares, and one Newton step for a logit.
        """
        return -self.weights * self.residuals / np.maximum(1 - self.information * self.variances, 1e-6)

    def moves(self, rows: np.ndarray) -> Floats:
        """(row, term) changes in the coefficients from leaving out each of these rows."""
        return self.x[rows] @ self.fit.bread * self.pulls[rows, None]

    def resampled(self, counts: Floats, bundles: csr_array, clusters: np.ndarray) -> Floats:
        """(resample, term) coefficients, with NaN for a resample that cannot be fitted.

        `counts` is (resample, bundle), and `bundles` is the (bundle, row) matrix of membership.
        """
        if self._moves_add_up(clusters):
            summed = bundles.multiply(self.pulls).tocsr()
            scores = np.column_stack([summed @ column for column in self.x.T])
            return self.fit.coefficients + (1 - counts) @ scores @ self.fit.bread
        if self._needs_refits:
            bundle_of_row = bundles.tocsc().indices
            return np.array([self._refit(count[bundle_of_row]) for count in counts])
        return self.fit.coefficients + self._newton_steps(counts, bundles)

    def most_resamples(self, clusters: np.ndarray) -> float:
        """How many can be fitted within a few minutes."""
        if not self._needs_refits or self._moves_add_up(clusters):
            return np.inf
        work = self.x.size + self.x.shape[1] ** 3 / 100
        return _MOST_REFIT_WORK // (work * _NEWTON_WORK if self.binary else work)

    @cached_property
    def has_few_events(self) -> bool:
        return self.binary and min(self.y.sum(), (1 - self.y).sum()) < _EVENTS_FOR_ONE_STEP * self.x.shape[1]

    @property
    def _needs_refits(self) -> bool:
        return self.has_few_events or self.x.shape[1] > _MOST_BATCHED_TERMS

    def _moves_add_up(self, clusters: np.ndarray) -> bool:
        """Whether a large table's resample is as good as the sum of its rows' own moves.

        The two differ by about the leverage of the clusters that the essential terms rest on.
        """
        rows, terms = self.x.shape
        if self.has_few_events or not self.essential or rows * terms**2 <= _MOST_SMALL_WORK:
            return False
        leverage = np.bincount(clusters, self.information * self.variances)[clusters]
        reach = (self.fit.bread[list(self.essential)] @ self.x.T) ** 2
        # Heavy weights and outliers give a few rows far more of the variance than of the information.
        return all(
            (reach @ (share * leverage) <= _SLIGHT_LEVERAGE * (reach @ share)).all()
            for share in (self.information, self.pulls**2)
        )

    def _newton_steps(self, counts: Floats, bundles: csr_array) -> Floats:
        """All resamples at once from each bundle's sufficient statistics. Exact for least squares."""
        # In these coordinates the information of the whole table is the identity.
        variances, axes = np.linalg.eigh(self.fit.bread[np.ix_(self.fit.kept, self.fit.kept)])
        size = len(variances)
        back = np.zeros((self.x.shape[1], size))
        back[self.fit.kept] = axes * np.sqrt(np.abs(variances))
        white = self.x @ back
        weighted = white * self.information[:, None]
        grams = np.empty((len(counts), size, size))
        for term in range(size):
            products = counts @ (bundles @ (white[:, term:] * weighted[:, term, None]))
            grams[:, term, term:] = grams[:, term:, term] = products
        scores = counts @ (bundles @ (white * (self.weights * self.residuals)[:, None]))
        probes = back[list(self.essential)].T
        sides = np.concatenate([scores[..., None], np.broadcast_to(probes, (len(counts), *probes.shape))], 2)
        solved = np.linalg.solve(grams + _RIDGE * np.eye(size), sides)
        lost = ((solved[..., 1:] * probes).sum(1) > _LOST * (probes**2).sum(0)).any(1)
        return np.where(lost[:, None], np.nan, solved[..., 0] @ back.T)

    def _refit(self, copies: Floats) -> Floats:
        failed = np.full(self.x.shape[1], np.nan)
        try:
            fit = self._solve(self.weights * copies, self.fit.coefficients)
        except SeparationError:
            return failed
        essential = list(self.essential)
        return fit.coefficients if (fit.kept[essential] == self.fit.kept[essential]).all() else failed

    def _solve(self, weights: Floats, start: Floats | None = None) -> Glm:
        if self.binary:
            return logistic(self.x, self.y, weights, start=start, name=repr(self.name))
        return least_squares(self.x, self.y, weights)
