"""The families of specifications for direct and indirect effects, with placebos and diagnostics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from windtunnel.core.errors import InputError, unknown
from windtunnel.core.result import Estimator
from windtunnel.core.world import FixedTruth
from windtunnel.dgp.graph.truth import GraphTruth
from windtunnel.models.mediation.estimator import MediationEstimator
from windtunnel.models.mediation.frequentist import PerStep
from windtunnel.models.mediation.specification import Specification as Choices
from windtunnel.models.treatment.base import Sample
from windtunnel.models.treatment.regression import Regression
from windtunnel.studies.robustness.findings import Robustness
from windtunnel.studies.robustness.grid import BASELINE, Specification, run_grid
from windtunnel.studies.robustness.subject import Case, Subject

TOP_SHARES = (0.5, 0.4, 0.3, 0.25)
_PLACEBO_FALSE_ALARMS = 0.05
_SWITCHES = {
    "weights": {"unweighted": {"weighted": False}, "weighted": {"weighted": True}},
    "interaction": {"without": {"interaction": False}, "with": {"interaction": True}},
    "model": {"curved outcome": {"curve": True}, "effects vary with covariates": {"modifiers": True}},
}
_CHECKED = {
    "mediator_model": ("The mediator's model", "Its residuals pass every check, overall and within strata."),
    "mediator_support": ("Mediator support", "Under 5% of either effect rests on seldom seen values."),
    "influential_row": ("Influential rows", "No row moves an effect by more than chance would allow."),
    "model_sensitivity": ("Other models", "No looser model moves an effect both clearly and by a tenth."),
}
_UNKNOWABLE = {
    "A hidden cause of mediator and outcome": "It moves effect between the two paths in every specification "
    "alike, and randomising the treatment does not help. No diagnostic or placebo sees it.",
    "Error in the mediator": "A noisy measure shrinks the indirect effect and swells the direct one. "
    "Definitions that agree may all be noisy.",
    "Which came first": "The mediator is taken to come after the treatment and before the outcome.",
}


class MediationRobustness(Robustness):
    def summary(self) -> pd.DataFrame:
        """Range and sign by family, and the range of the indirect-to-total ratio where there is one."""
        fits = self.grid.drop_duplicates(["family", "specification"])
        ratio = fits.reindex(columns=["share_mediated"])["share_mediated"]
        ratios = ratio.groupby(fits["family"]).agg(
            ratio_lowest="min", ratio_highest="max", ratio_withheld=lambda shares: shares.isna().sum()
        )
        return super().summary().join(ratios, on="family")


def study(
    subject: Subject, estimator: Estimator, *, score: str | None, placebos: Sequence[str]
) -> Robustness:
    if not isinstance(estimator, MediationEstimator):
        raise InputError("With a mediator, the grid's estimator is mediation or bayes_mediation.")
    estimator = estimator.replace(diagnostics=True)
    score = score or getattr(subject.world, "score", None)
    placebos = placebos or getattr(subject.world, "placebos", ())
    asking = replace(
        subject,
        baseline=_main_questions(subject.baseline),
        vary=lambda **changes: _main_questions(subject.vary(**changes)),
    )
    specifications = [
        Specification(BASELINE, "g-computation", asking.baseline, estimator),
        *(_score_families(asking, estimator, score) if score else ()),
        *_families(asking, estimator),
    ]
    placebo_table = _placebos(subject, placebos)
    grid = run_grid(specifications, subject.seed)
    diagnosis = estimator.diagnose(subject.baseline.data)
    tables = {
        "mediator_model": diagnosis.mediator_model,
        "support": diagnosis.support,
        "influence": diagnosis.rows.rename_axis("row").reset_index(),
        "alternatives": diagnosis.alternatives,
    }
    measured = {
        _CHECKED[alarm.name][0]: alarm.message if alarm.fired else _CHECKED[alarm.name][1]
        for alarm in diagnosis.alarms
    }
    sentences = []
    if diagnosis.has_sensitivity:
        tables["error_correlation"] = diagnosis.sensitivity()
    if len(placebo_table):
        tables["placebos"] = placebo_table
        sentences.append(measured.setdefault("Placebos", _placebo_finding(placebo_table)))
    return MediationRobustness(subject, grid, tables, sentences, measured, _UNKNOWABLE)


def _main_questions(case: Case) -> Case:
    data = case.data
    total = "interventional_total" if data.intermediates else "ate"
    asked = replace(data, estimands=list(dict.fromkeys([total, *data.main])), thorough=True)
    return replace(case, data=asked)


def _families(subject: Subject, estimator: MediationEstimator) -> Iterator[Specification]:
    baseline = subject.baseline
    for family, variants in subject.variants.items():
        for label, changes in variants.items():
            yield Specification(family, label, subject.vary(**changes), estimator)
    if baseline.data.covariates:
        if "features" not in subject.variants:
            simple = baseline.data.confounders
            label = "confounders only" if simple else "no covariates"
            yield Specification("features", label, baseline.adjusting_for(simple), estimator)
        yield Specification("features", "with squares", baseline, estimator.replace(squares=True))
    for family, switches in _SWITCHES.items():
        for label, options in switches.items():
            same = all(getattr(estimator, option) == value for option, value in options.items())
            yield Specification(family, label, baseline, estimator if same else estimator.replace(**options))


def _score_families(subject: Subject, estimator: MediationEstimator, score: str) -> Iterator[Specification]:
    case = _with_numbers(subject, "score", score)
    data, values = case.data, case.data.column(score)
    if score in (data.outcome, data.mediator, *data.covariates, *data.intermediates):
        raise InputError(f"The score {score!r} also has another role. Give it one.")
    # A world's interventional truth is defined for a 0/1 treatment only.
    if subject.world is None or not data.intermediates:
        choices = estimator.model_dump(include=Choices.model_fields.keys() - {"weighted"})
        step = Case(replace(data, treatment=score), _step_truth(subject, score), case.notes)
        yield Specification("per step", f"one SD ({values.std():.3g}) of {score}", step, PerStep(**choices))
    if subject.world is None:  # A world declares its own thresholds, each with its truth.
        for share in TOP_SHARES:
            name = f"top {share:.0%} of {score}"
            frame = data.frame.assign(**{name: (values > np.quantile(values, 1 - share)).astype(float)})
            top = replace(case, data=replace(data, frame=frame, treatment=name))
            yield Specification("treatment", name, top, estimator, {"treated_share": frame[name].mean()})


def _step_truth(subject: Subject, score: str) -> FixedTruth | None:
    """The effects of moving every row's score from half an SD below its own value to half an SD above."""
    truth = subject.baseline.truth
    if not isinstance(truth, GraphTruth):
        return None
    values = truth.frame[score].to_numpy()
    low, high = ({score: values + half * values.std()} for half in (-0.5, 0.5))
    return FixedTruth(truth.split(low, high))


def _placebos(subject: Subject, columns: Sequence[str]) -> pd.DataFrame:
    """The treatment's apparent effect on columns that it cannot have moved. None is adjusted for itself."""
    table = []
    for name in columns:
        data = _with_numbers(subject, "placebo", name).data
        if name in (data.treatment, data.mediator, data.outcome, *data.intermediates):
            raise InputError(f"The placebo {name!r} must be a column fixed before the treatment.")
        others = [covariate for covariate in data.covariates if covariate != name]
        for adjustment, covariates in {"raw": [], "adjusted": others}.items():
            asked = replace(data, outcome=name, covariates=covariates, confounders=[], estimands=["ate"])
            found = Regression().analyse(Sample(asked), subject.seed).estimates["ate"]
            limit = -ndtri(_PLACEBO_FALSE_ALARMS / 2 / len(columns)) * (found.se or 0)
            numbers = (found.value, found.lower, found.upper, data.column(name).std())
            table.append((name, name in data.covariates, adjustment, *numbers, abs(found.value) > limit))
    headings = ["placebo", "covariate", "adjustment", "estimate", "lower", "upper", "sd", "fails"]
    return pd.DataFrame(table, columns=headings)


def _placebo_finding(placebos: pd.DataFrame) -> str:
    raw, adjusted = (placebos[placebos["adjustment"] == kind] for kind in ("raw", "adjusted"))
    before = f"Unadjusted, the treatment seems to move {raw['fails'].sum()} of {len(raw)} placebos"
    failing = adjusted[adjusted["fails"]]
    if loose := ", ".join(failing.loc[~failing["covariate"], "placebo"]):
        return f"{before}; adjusted, it still seems to move {loose}. The covariates leave confounding in."
    if needed := ", ".join(failing["placebo"]):
        return f"{before}; given the other covariates, only {needed}, which the analysis adjusts for."
    return f"{before}; adjusted, none. That speaks to the treatment's causes, not to the mediator's."


def _with_numbers(subject: Subject, role: str, name: str) -> Case:
    case = subject.vary(extra=[name])
    if name not in case.data.frame:
        raise unknown(role, name, case.data.frame.columns)
    column = case.data.frame[name]
    if not pd.api.types.is_numeric_dtype(column) or column.nunique() < 2:
        raise InputError(f"The {role} {name!r} must be a number that varies.")
    return case
