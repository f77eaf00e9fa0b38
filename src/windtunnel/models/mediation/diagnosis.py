"""The diagnostics of one mediation analysis, as tables and as alarms."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from windtunnel.core.arrays import Floats
from windtunnel.core.errors import InputError
from windtunnel.core.result import Alarm
from windtunnel.diagnostics.mediation.alternatives import alternatives_alarm
from windtunnel.diagnostics.mediation.influence import influence_alarm, standard_error
from windtunnel.diagnostics.mediation.mediator_model import check_mediator_model, mediator_model_alarm
from windtunnel.diagnostics.mediation.strata import Strata, strata_of
from windtunnel.diagnostics.mediation.support import Draws, check_support, implausible_share, support_alarm
from windtunnel.models.mediation.formula import Formula
from windtunnel.models.mediation.resampling import leave_one_out

_EXTENSIONS = ("interaction", "curve", "modifiers", "squares", "weighted")
_CORRELATIONS = tuple(np.arange(-18, 19) / 20)


class Diagnosis:
    """Each table is computed when it is first read."""

    def __init__(self, formula: Formula) -> None:
        self._formula, self._system, self._data = formula, formula.system, formula.system.data
        self._parts = formula.system.parts

    @cached_property
    def alarms(self) -> list[Alarm]:
        """One for each of the four diagnostics, whether or not it fired."""
        changes = {name: self._changes[name] for name in self._parts}
        return [
            mediator_model_alarm(self.mediator_model),
            support_alarm(self.support),
            influence_alarm(self._formula.estimates, changes, self._system.clusters, self._data.frame.index),
            alternatives_alarm(self.alternatives),
        ]

    @cached_property
    def mediator_model(self) -> pd.DataFrame:
        """Calibration, or the residuals' mean, spread, skew and tails: overall, by arm and by stratum."""
        model = self._system.mediator_model
        arms = Strata(self._system.treatment.astype(np.intp), ["untreated rows", "treated rows"])
        predicted = strata_of(pd.Series(model.fit.fitted, name="predicted"), parts=5)
        splits = [arms, predicted, *(arms.crossed(split) for split in self._splits)]
        by_cluster = standard_error(model.residuals, self._system.clusters)
        design_effect = max(1.0, by_cluster**2 / (model.residuals @ model.residuals))
        sd = None if model.binary else model.sd
        return check_mediator_model(model.y, model.fit.fitted, sd, splits, design_effect)

    @cached_property
    def support(self) -> pd.DataFrame:
        """How much of ψ(a, 1 − a) rests on mediator values that rows at a seldom have, by stratum."""
        return check_support(self._system.treatment, self._system.mediator, self._drawn, self._splits)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """For every row: the change in each effect without it, and its chance of an implausible draw."""
        columns = {name: self._changes[name] for name in ["ate", *self._parts]}
        outside = np.maximum(*(implausible_share(self._system.mediator, draws) for draws in self._drawn))
        return pd.DataFrame({**columns, "implausible": outside}, index=self._data.frame.index)

    @cached_property
    def alternatives(self) -> pd.DataFrame:
        """The effects when the model is loosened in one way at a time, with paired standard errors."""
        table = [("as specified", name, self._formula.estimates[name], 0.0, 0.0, "") for name in self._parts]
        own = leave_one_out(self._formula, self._parts, refine=False)
        for option in _EXTENSIONS:
            if not getattr(self._system.specification, option):
                table += self._loosened(option, own)
        return pd.DataFrame(
            table, columns=["model", "estimand", "estimate", "change", "change_se", "problem"]
        )

    def _loosened(
        self, option: str, own: dict[str, Floats]
    ) -> list[tuple[str, str, float, float, float, str]]:
        label, estimates, table = f"{option}=true", self._formula.estimates, []
        try:
            rival = Formula(self._system.changed(**{option: True}))
        except InputError as error:
            return [(label, name, np.nan, np.nan, np.nan, str(error)) for name in self._parts]
        for name, changes in leave_one_out(rival, self._parts, refine=False).items():
            se = standard_error(changes - own[name], self._system.clusters)
            table.append(
                (label, name, rival.estimates[name], rival.estimates[name] - estimates[name], se, "")
            )
        return table

    @property
    def has_sensitivity(self) -> bool:
        system = self._system
        return not (system.mediator_model.binary or system.outcome_model.binary or system.needs_noise)

    def sensitivity(self, correlations: Sequence[float] = _CORRELATIONS) -> pd.DataFrame:
        """Both effects if a hidden cause correlates the errors of mediator and outcome by each amount."""
        rho = np.asarray(correlations, dtype=np.float64)
        if not (np.abs(rho) < 1).all():
            raise InputError("An error correlation must lie strictly between −1 and 1.")
        # The part of the mediator's slope that the hidden cause would explain.
        slopes = rho / np.sqrt(1 - rho**2) * self._noise_ratio()
        estimates, clusters = self._formula.estimates, self._system.clusters
        table = []
        for name, sign in (("direct", 1), ("indirect", -1)):
            for correlation, slope in zip(rho, sign * slopes, strict=True):
                value = estimates[name] + slope * estimates["mediator_shift"]
                se = standard_error(self._changes[name] + slope * self._changes["mediator_shift"], clusters)
                margin = ndtri((1 + self._data.level) / 2) * se
                table.append((correlation, name, value, value - margin, value + margin))
        return pd.DataFrame(table, columns=["correlation", "estimand", "estimate", "lower", "upper"])

    @property
    def correlation_at_zero(self) -> float:
        """The error correlation at which the indirect effect would be zero."""
        estimates = self._formula.estimates
        noise = self._noise_ratio() * estimates["mediator_shift"]
        return float(np.sin(np.arctan2(estimates["indirect"] * np.sign(noise), abs(noise))))

    def _noise_ratio(self) -> float:
        if not self.has_sensitivity:
            raise InputError(
                "Sensitivity needs a continuous mediator and outcome, with no curve or intermediates."
            )
        return self._system.outcome_model.sd / self._system.mediator_model.sd

    @cached_property
    def _changes(self) -> dict[str, Floats]:
        return leave_one_out(self._formula, ["ate", *self._parts, "mediator_shift"])

    @cached_property
    def _splits(self) -> list[Strata]:
        return [strata_of(self._data.frame[name]) for name in self._data.covariates]

    @cached_property
    def _drawn(self) -> list[Draws]:
        shape = (1, len(self._system.mediator))
        return [
            Draws(
                *(
                    np.vstack([np.broadcast_to(part, shape) for part in side])
                    for side in zip(*nodes, strict=True)
                )
            )
            for nodes in map(self._formula.drawn_mediator, (0, 1))
        ]
