"""The decision rules themselves, run through their looks on thousands of simulated estimators at once."""

import numpy as np

from windtunnel.matrix.decision import Look, gate, looks
from windtunnel.matrix.intervals import Groups, Share
from windtunnel.matrix.measures import MEASURES
from windtunnel.testing.session import PROFILES

QUICK = looks(*PROFILES["quick"])
TRIALS = 4000
ERRORS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "exponential": lambda rng, shape: rng.exponential(size=shape) - 1,
    "mirrored": lambda rng, shape: 1 - rng.exponential(size=shape),
    "student_3": lambda rng, shape: rng.standard_t(3, shape) / 3**0.5,
    "lognormal": lambda rng, shape: (rng.lognormal(size=shape) - np.e**0.5) / (np.e**2 - np.e) ** 0.5,
}


def draw(kind, seed=0, trials=TRIALS, count=QUICK[-1]):
    """Errors of mean 0 and SD 1."""
    return ERRORS[kind](np.random.default_rng(seed), (trials, count))


def decide(measure, band, *values, counts=QUICK, rule=gate, ok=None, **shares):
    """Each trial's outcome, and the look at which it stopped."""
    trials = len(values[0])
    ok = np.ones(values[0].shape, dtype=bool) if ok is None else ok
    outcomes, stops = np.full(trials, "undecided"), np.zeros(trials)
    for count in counts:
        going = np.flatnonzero(outcomes == "undecided")
        kept = ok[going, :count]
        groups = Groups(np.nonzero(kept)[0], len(going))
        sample = groups, [v[going, :count][kept] for v in values]
        measured = MEASURES[measure].estimate([sample].copy)
        failures = Share(np.full(len(going), count), (~kept).sum(1))
        outcomes[going] = rule(measured, failures, band, Look(len(counts), count == counts[-1], **shares))
        stops[going] = count
    return outcomes, stops


def passing(*arguments, **options):
    return (decide(*arguments, **options)[0] == "pass").mean()
