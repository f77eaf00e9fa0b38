"""The families of specifications for the effect of a 0/1 treatment."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from windtunnel.core.arrays import Floats
from windtunnel.core.errors import InputError
from windtunnel.core.result import Estimator
from windtunnel.diagnostics.balance import NEGLIGIBLE, balance_with_squares
from windtunnel.diagnostics.overlap import classifier_scores
from windtunnel.models.treatment.aipw import Aipw
from windtunnel.models.treatment.base import Sample
from windtunnel.models.treatment.crossfit import assign_folds, cross_predict
from windtunnel.models.treatment.difference import Difference
from windtunnel.models.treatment.ipw import Ipw
from windtunnel.models.treatment.regression import Regression
from windtunnel.models.treatment.weighting import Nuisances, Weighting
from windtunnel.report.formatting import format_cell
from windtunnel.studies.robustness.confounding import hidden_confounding
from windtunnel.studies.robustness.findings import Robustness
from windtunnel.studies.robustness.grid import BASELINE, UNADJUSTED, Specification, run_grid
from windtunnel.studies.robustness.subject import Case, Subject

TRIMS = (0.01, 0.05, 0.10, 0.15)
CAPS = {"none": None, "99.5%": 0.995, "99%": 0.99, "95%": 0.95}
_FOLDS = 5
_MOST_LEFT_OUT = 8
_BINS = 40


def study(subject: Subject, estimator: Estimator, label: str) -> Robustness:
    if not isinstance(estimator, Weighting):
        raise InputError(f"The grid trims and caps weights, so its estimator is ipw or aipw, not {label}.")
    sample = Sample(subject.baseline.data)
    nuisances = estimator.nuisances(sample, subject.seed)
    weights = estimator.weights(sample, nuisances.propensity).values
    balance = _balance(sample, weights)
    by_imbalance = list(dict.fromkeys(balance.sort_values("before", key=abs, ascending=False)["covariate"]))
    specifications = [
        *_reweighted(subject, estimator, label, sample, nuisances),
        *_other_estimators(subject.baseline, estimator),
        *(
            Specification(family, name, case, estimator, _scores(case, estimator, subject.seed))
            for family, name, case in _other_cases(subject, by_imbalance)
        ),
        Specification(UNADJUSTED, "difference", subject.baseline, Difference()),
    ]
    grid = run_grid(specifications, subject.seed)
    confounding = hidden_confounding(subject, sample)
    measured = {
        "Overlap": next(alarm.message for alarm in grid.baseline.alarms if alarm.name == "overlap"),
        "Balance": _describe_balance(balance),
        "Weights": _describe_weights(grid.table),
        "Trimming": _describe_trimming(grid.table),
        "Hidden confounding": confounding.sentence,
    }
    tables = {"balance": balance, "overlap": _histogram(sample, nuisances.propensity), **confounding.tables}
    return Robustness(subject, grid, tables, [confounding.sentence], measured)


def _reweighted(
    subject: Subject, estimator: Weighting, label: str, sample: Sample, nuisances: Nuisances
) -> Iterator[Specification]:
    """The baseline, then its trims and caps, all from one fit."""

    def using(**options: float | None) -> Estimator:
        return lambda data, seed: estimator.replace(**options).combine(sample, nuisances)

    case = subject.baseline
    yield Specification(BASELINE, label, case, using(), _scores(case, estimator, subject.seed))
    for trim in TRIMS:
        yield Specification("trimming", f"{trim:.2f}", case, using(trim=trim))
    for name, cap in CAPS.items():
        yield Specification("weight cap", name, case, using(cap=cap))


def _other_estimators(case: Case, estimator: Weighting) -> Iterator[Specification]:
    for name, other in {"regression": Regression(), "ipw": Ipw(), "aipw": Aipw()}.items():
        if type(other) is not type(estimator):
            yield Specification("estimator", name, case, other)


def _other_cases(subject: Subject, by_imbalance: Sequence[str]) -> Iterator[tuple[str, str, Case]]:
    case, data = subject.baseline, subject.baseline.data
    variants = {"features": {}, **subject.variants}
    numbers = (data.frame[name] for name in data.covariates if data.frame[name].dtype.kind in "iuf")
    squares = {
        f"{column.name}²": (column - column.mean()) ** 2
        for column in numbers
        if column.between(column.min(), column.max(), inclusive="neither").any()
    }
    if squares:
        frame = pd.DataFrame({**dict(data.frame.items()), **squares}, copy=False)
        yield "features", "with squares", case.adjusting_for([*data.covariates, *squares], frame)
    if not variants["features"] and len(by_imbalance) > 1:
        for left in by_imbalance[:_MOST_LEFT_OUT]:
            yield "features", f"without {left}", case.adjusting_for([n for n in data.covariates if n != left])
    for family, choices in variants.items():
        for name, changes in choices.items():
            yield family, name, subject.vary(**changes)


def _scores(case: Case, estimator: Weighting, seed: int) -> dict[str, float]:
    """Out-of-fold scores of the propensity model, beside the treated share that chance would score."""
    learner = estimator.propensity_learner if isinstance(estimator, Aipw) else "linear"
    try:
        sample = Sample(case.data)
        treated, fold = sample.treated, assign_folds(sample, _FOLDS, seed)
        predicted = cross_predict(sample, learner, 1.0 * treated, np.ones_like(treated), fold, seed, "it")
    except InputError:
        return {}  # Too few rows to hold any out. The specification's own fit says if it is unusable too.
    return {"treated_share": float(treated.mean()), **classifier_scores(treated, predicted)}


def _balance(sample: Sample, weights: Floats) -> pd.DataFrame:
    before, after = (
        balance_with_squares(sample.design, sample.treated, mass) for mass in (np.ones(len(weights)), weights)
    )
    return pd.DataFrame(
        {"term": before.terms, "covariate": before.sources, "before": before.gaps, "after": after.gaps}
    )


def _histogram(sample: Sample, propensity: Floats) -> pd.DataFrame:
    edges = np.linspace(0, propensity.max(), _BINS + 1)
    arms = {"treated": sample.treated, "untreated": ~sample.treated}
    counts = {arm: np.histogram(propensity[rows], edges)[0] for arm, rows in arms.items()}
    return pd.DataFrame({"lower": edges[:-1], "upper": edges[1:], **counts})


def _describe_balance(balance: pd.DataFrame) -> str:
    if balance.empty:
        return "No covariates were given, so nothing was adjusted for."
    before, after = balance["before"].abs(), balance["after"].abs()
    return (
        f"{(before > NEGLIGIBLE).sum()} of {len(balance)} terms differ between the arms by more than "
        f"{NEGLIGIBLE} SD before weighting, and {(after > NEGLIGIBLE).sum()} after. The largest gap left is "
        f"{after.max():.2f} SD, in {balance['term'][after.idxmax()]}."
    )


def _describe_weights(grid: pd.DataFrame) -> str:
    caps = _family(grid, "weight cap")
    if caps.empty:
        return "No cap gave an estimate."
    return (
        f"The largest stabilised weight is {caps['largest_weight'].max():,.1f}. Across the caps, "
        f"{caps['estimand'].iloc[0]} runs from {format_cell(caps['estimate'].min())} to "
        f"{format_cell(caps['estimate'].max())}."
    )


def _describe_trimming(grid: pd.DataFrame) -> str:
    trims, baseline = _family(grid, "trimming"), grid.iloc[0]
    if trims.empty:
        return "Every trim leaves an arm without rows."
    last = trims.iloc[-1]
    moved = (
        f"Trimming at {last['specification']} keeps {last['rows']:,.0f} of {baseline['rows']:,.0f} rows and "
        f"gives {format_cell(last['estimate'])}, against {format_cell(baseline['estimate'])}."
    )
    if "truth" not in last:
        return f"{moved} Data cannot say how much of that is bias removed and how much a changed question."
    shift, error = format_cell(last["question_shift"]), format_cell(last["error"])
    return f"{moved} The truth on those rows moves by {shift}, which leaves an error of {error}."


def _family(grid: pd.DataFrame, family: str) -> pd.DataFrame:
    """The family's fitted rows for the first estimand."""
    return grid[
        (grid["family"] == family) & (grid["estimand"] == grid["estimand"][0]) & grid["estimate"].notna()
    ]
