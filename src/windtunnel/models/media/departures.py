"""Which departures from a plain baseline does the data support?

With the response curves made linear about their mode, every candidate baseline is a Normal linear model
whose evidence has a closed form. Columns here are scaled by their prior SDs, in multiples of the noise.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array
from scipy.special import logsumexp

from windtunnel.core.arrays import Floats
from windtunnel.core.data import MediaData
from windtunnel.core.design import standardise, trend_and_season
from windtunnel.models.media.baseline import drift_columns, indicators, weeks_of_year

_LOG_ODDS = -1.5
"""Against any one departure, before the data."""
_SIZES = (0.4, 0.8, 1.6, 3.2, 6.4, 12.8)
_EVENT_SIZES = np.array([5.0, 30.0])
_MOST_INTERACTING = 6
_MOST_EVENTS = 30


class Linear:
    """The evidence for `target` given `columns`, with the noise's scale integrated out."""

    def __init__(self, target: Floats, columns: Floats) -> None:
        self.target, self.columns = target, columns
        self._root = np.linalg.cholesky(columns.T @ columns + np.eye(columns.shape[1]))
        coefficients = solve_triangular(self._root.T, self._whiten(columns.T @ target), check_finite=False)
        self.coefficients, self.residual = coefficients, target - columns @ coefficients
        self.misfit = float(self.residual @ self.residual + coefficients @ coefficients)
        self.log_evidence = float(-np.log(np.diag(self._root)).sum() - len(target) / 2 * np.log(self.misfit))

    def _whiten(self, values: Floats) -> Floats:
        return solve_triangular(self._root, values, lower=True, check_finite=False)

    def plus(self, *blocks: Floats) -> "Linear":
        return Linear(self.target, np.hstack([self.columns, *blocks])) if blocks else self

    def standard_errors(self) -> Floats:
        unit_errors = np.linalg.norm(self._whiten(np.eye(len(self._root))), axis=0)
        return unit_errors * np.sqrt(self.misfit / len(self.target))

    def gains(self, information: Floats, pull: Floats) -> Floats:
        """The log Bayes factor of orthogonal additions, summed over the last axis."""
        explained = (pull**2 / (1 + information)).sum(-1) / self.misfit
        kept = np.maximum(1 - explained, 1e-12)
        return -np.log1p(information).sum(-1) / 2 - len(self.target) / 2 * np.log(kept)

    def block_gains(self, block: Floats) -> Floats:
        """For adding `block` at each of the sizes."""
        overlap = self._whiten(self.columns.T @ block)
        values, vectors = np.linalg.eigh(block.T @ block - overlap.T @ overlap)
        sizes = np.array(_SIZES)[:, None]
        return self.gains(sizes**2 * np.maximum(values, 0), sizes * (self.residual @ block @ vectors))

    def event_gains(self, events: Mapping[str, "Events"]) -> dict[str, Floats]:
        """For adding each one event, shaped (size, event)."""
        explained = self._whiten(self.columns.T).T
        gains = {}
        for name, kind in events.items():
            information = kind.sums(np.ones(len(self.target))) - (kind.sums(explained) ** 2).sum(1)
            pull = kind.sums(self.residual)
            sizes = _EVENT_SIZES[:, None, None]
            gains[name] = self.gains(sizes**2 * information[:, None], sizes * pull[:, None])
        return gains


class Events(NamedTuple):
    """A family of 0/1 columns, of which few are expected to matter."""

    sums: Callable[[Floats], Floats]
    """Sums (time, ...) over each event's periods."""
    periods: Callable[[int], np.ndarray]


@dataclass
class Departures:
    EVENTS: ClassVar = {
        "level_break": "a change of level on",
        "holiday": "a yearly event, first seen on",
        "shock": "a one-off shock on",
    }
    KINDS: ClassVar = ("drift", "week_of_year", "varying_effects", "synergy", *EVENTS)

    blocks: dict[str, Floats] = field(default_factory=dict)
    events: list[tuple[str, Floats]] = field(default_factory=list)
    log_posterior: float = -np.inf

    @property
    def names(self) -> list[str]:
        return sorted([*self.blocks, *(name for name, _ in self.events)])

    @property
    def columns(self) -> list[Floats]:
        return [*self.blocks.values(), *(column for _, column in self.events)]

    @property
    def dated(self) -> list[Floats]:
        """The columns that belong to fixed dates."""
        yearly = [block for name, block in self.blocks.items() if name == "week_of_year"]
        return [*yearly, *(column for _, column in self.events)]


def choose_departures(plain: Linear, data: MediaData, effects: Floats) -> Departures:
    """Drift can mimic a level break and breaks can mimic drift, so try each first and keep the better."""
    blocks, events = _blocks(data, effects), _events(data)
    found = []
    for events_first in (True, False):
        chosen = Departures()
        if events_first:
            _choose_events(plain, chosen, events)
            if not chosen.events:
                continue
        for _ in range(2):
            before = len(chosen.events)
            block_odds = _choose_blocks(plain, chosen, blocks)
            event_odds = _choose_events(plain, chosen, events)
            if len(chosen.events) == before:
                break
        chosen.log_posterior = plain.plus(*chosen.columns).log_evidence + block_odds + event_odds
        found.append(chosen)
    return max(found, key=lambda chosen: chosen.log_posterior)


def _blocks(data: MediaData, effects: Floats) -> dict[str, list[Floats]]:
    """Per departure, its alternative forms. `effects` is each channel's effect in multiples of the noise."""
    periods = len(data.frame)
    weeks = data.period_days / 7
    slow = drift_columns(periods)[:, :4]
    # Each wave averages zero over its channel's effect, so it moves no contribution.
    shares = effects / effects.sum(1, keepdims=True)
    waxing = [effect[:, None] * (slow - share @ slow) for effect, share in zip(effects, shares, strict=True)]
    harmonics = trend_and_season(data.dates, 6).values[:, 1:] / np.sqrt(6)
    blocks = {
        "drift": [drift_columns(periods), drift_columns(periods, 0.75**weeks)],
        "week_of_year": [indicators(weeks_of_year(data)), harmonics],
        "varying_effects": [np.hstack(waxing) / 4],
    }
    swings = standardise(effects[np.argsort(-effects.std(1))[:_MOST_INTERACTING]].T).T
    if products := [first * second for first, second in combinations(swings, 2)]:
        blocks["synergy"] = [np.transpose(products) / 2]
    return blocks


def _events(data: MediaData) -> dict[str, Events]:
    time = np.arange(len(data.frame))
    # A holiday falls on a day of the year, and lifts whichever period holds that day.
    first_days = (data.dates - data.dates.astype("datetime64[Y]")).astype(int)
    holds = (np.arange(365)[:, None] - first_days) % 365 < round(data.period_days)
    distinct = (holds != np.roll(holds, 1, axis=0)).any(1) & holds.any(1)
    holidays = holds[distinct]
    summing = csr_array(holidays, dtype=np.float64)
    return {
        "level_break": Events(lambda x: np.cumsum(x[::-1], axis=0)[::-1], lambda index: time >= index),
        "holiday": Events(lambda x: summing @ x, lambda index: holidays[index]),
        "shock": Events(lambda x: x, lambda index: time == index),
    }


def _choose_blocks(plain: Linear, chosen: Departures, blocks: Mapping[str, list[Floats]]) -> float:
    """Reconsider each block given everything else, and return the log prior odds of those kept."""
    for name, forms in blocks.items():
        chosen.blocks.pop(name, None)
        rest = plain.plus(*chosen.columns)
        gains = np.array([rest.block_gains(form) for form in forms])
        if logsumexp(gains) - np.log(gains.size) + _LOG_ODDS > 0:
            form, size = np.unravel_index(gains.argmax(), gains.shape)
            chosen.blocks[name] = forms[form] * _SIZES[size]
    return len(chosen.blocks) * (_LOG_ODDS - np.log(len(_SIZES)) / 2)


def _choose_events(plain: Linear, chosen: Departures, events: Mapping[str, Events]) -> float:
    """Add events afresh, best first, and return their log prior odds. Each makes its like more likely."""
    chosen.events, log_odds = [], 0.0
    while len(chosen.events) < min(_MOST_EVENTS, len(plain.target) // 6):
        gains = plain.plus(*chosen.columns).event_gains(events)
        seen = [name for name, _ in chosen.events]
        odds = {
            name: np.log(seen.count(name) + np.exp(_LOG_ODDS)) - np.log(gains[name].size) for name in gains
        }
        best = max(gains, key=lambda name: gains[name].max() + odds[name])
        if gains[best].max() + odds[best] <= 0:
            break
        size, index = np.unravel_index(gains[best].argmax(), gains[best].shape)
        chosen.events.append((best, _EVENT_SIZES[size] * events[best].periods(int(index))[:, None]))
        log_odds += odds[best]
    return log_odds
