"""The tables of a scored matrix."""

import numpy as np
import pandas as pd

from windtunnel.matrix.intervals import Share, divide
from windtunnel.matrix.score import CELL, ROW, Scores
from windtunnel.matrix.totals import grouped
from windtunnel.matrix.verdict import Bounds, named, possible, worst_possible


def summary(scores: Scores, bounds: Bounds) -> pd.DataFrame:
    bias = scores.mean("error")
    return scores.rows[[*ROW, "replicates"]].assign(
        failed=scores.failures.hits.astype(int),
        truth=scores.mean("truth").value,
        bias=bias.value,
        bias_mcse=bias.mcse,
        rel_bias=scores.rel_bias.value,
        rel_bias_mcse=scores.rel_bias.mcse,
        rmse=scores.rmse.value,
        rel_mae=scores.mean("rel_size").value,
        coverage=scores.coverage.value,
        coverage_mcse=scores.coverage.mcse,
        rel_width=scores.mean_where_given("rel_width"),
        skill=1 - scores.unexplained.value,
        verdict=named(possible(scores, bounds)),
    )


def deciding_rows(scores: Scores) -> list[np.ndarray]:
    """For each cell, the places of its main estimands, or of all if it estimated no main one."""
    groups = grouped(scores.rows, CELL)[1]
    return [np.flatnonzero(scores.decides & (groups.codes == cell)) for cell in range(groups.size)]


def verdicts(scores: Scores, bounds: Bounds) -> pd.DataFrame:
    masks = possible(scores, bounds)
    places = deciding_rows(scores)
    return scores.cells[[*CELL, "replicates"]].assign(
        failed=[int(scores.failures.hits[rows].max()) for rows in places],
        verdict=[str(named(worst_possible(masks[rows]))) for rows in places],
    )


def details(scores: Scores) -> pd.DataFrame:
    """The classical measures of a simulation study, each with its Monte Carlo error."""
    bias, square = scores.mean("error"), scores.rmse.mean
    variance = scores.mean("se_square")
    empirical, modelled = bias.mcse * np.sqrt(bias.n), np.sqrt(variance.value)
    power = Share(bias.n, scores.mean("excludes_zero").hits)
    return scores.rows[ROW].assign(
        empirical_se=empirical,
        empirical_se_mcse=divide(empirical, np.sqrt(2 * np.maximum(bias.n - 1, 0))),
        mse=square.value,
        mse_mcse=square.mcse,
        model_se=modelled,
        model_se_mcse=divide(variance.mcse, 2 * modelled),
        width=scores.mean_where_given("width"),
        power=power.value,
        power_mcse=power.mcse,
    )


def seesaw(scores: Scores) -> pd.DataFrame:
    pairs = scores.pairs
    first, second = (scores.rows.iloc[pairs.keys[side]].reset_index() for side in ("row_x", "row_y"))
    x, y = pairs["x"], pairs["y"]
    covariance = pairs["product"].value - x.value * y.value
    return first[CELL].assign(
        first=first["estimand"],
        second=second["estimand"],
        posterior_corr=pairs["posterior_corr"].value,
        error_corr=np.clip(divide(covariance, np.sqrt(x.variance * y.variance)), -1, 1),
    )


def coefficients(scores: Scores) -> pd.DataFrame:
    terms = scores.coefficients
    estimate, size = terms["estimate"], terms["size"]
    return terms.keys.assign(
        fits=estimate.n.astype(int),
        estimate=estimate.value,
        estimate_mcse=estimate.mcse,
        size=size.value,
        size_mcse=size.mcse,
        width=terms["width"].value,
        excludes_zero=terms["excludes_zero"].value,
    )


def measures(scores: Scores) -> pd.DataFrame:
    keys, mean = scores.measures.keys, scores.measures["value"]
    return keys.assign(fits=mean.n.astype(int), mean=mean.value, mcse=mean.mcse, median=scores.medians)
