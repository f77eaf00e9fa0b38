"""How estimates stand against their truths, in one cell or several."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from windtunnel.core.errors import InputError, unknown
from windtunnel.matrix.score import ROW
from windtunnel.matrix.verdict import Bounds
from windtunnel.report.formatting import row_labels
from windtunnel.report.plots.style import COLOURS, axes, name_rows, plain, series

__all__ = ["bias_intervals", "estimates_against_truth", "seesaw_cloud", "shrinkage_profile", "zip_plot"]

_Z_90 = 1.645
_MOST_DRAWS = 2000


def estimates_against_truth(
    errors: pd.DataFrame, estimand: str | None = None, most: int = 400, ax: Axes | None = None
) -> Axes:
    """`Results.errors()`: a point for each fit, of one estimand or all the main ones. `most` are drawn."""
    rows = _of_estimand(errors, estimand)
    ax = axes(ax, (4.8, 4.0))
    places = rows.groupby(ROW, sort=False).indices
    labels = row_labels(pd.DataFrame(list(places), columns=ROW))
    points = rows[["truth", "estimate"]].to_numpy(dtype=float)
    drawn = [points[_thinned(found, max(most // len(places), 1))] for found in places.values()]
    for number, (label, own) in enumerate(zip(labels, drawn, strict=True)):
        ax.plot(
            *own.T, linestyle="none", markersize=3.5, alpha=0.7, mew=0, label=plain(label), **series(number)
        )
    every = np.concatenate(drawn)
    ends = [every.min(), every.max()]
    # A truth that hardly varies gets the estimates' scale, so that the diagonal stays in view.
    ax.set_xlim(ax.get_xlim() if np.ptp(every[:, 0]) > 0.1 * np.ptp(ends) else _padded(*ends))
    ax.set_ylim(_padded(*ends))
    ax.plot(_padded(*ends), _padded(*ends), color="0.25", linewidth=0.9, linestyle="--")
    ax.set(xlabel="Truth", ylabel="Estimate")
    _amounts(ax, np.abs(every).max())
    if len(places) > 1:
        _legend_above(ax, labels, markerscale=1.6)
    return ax


def bias_intervals(summary: pd.DataFrame, bound: float = Bounds.bias, ax: Axes | None = None) -> Axes:
    """Rows of `Results.summary()`: relative bias with its 90% Monte Carlo interval, and the bound shaded.

    The interval is `rel_bias_lower` to `rel_bias_upper` in a table that has them, and otherwise normal.
    """
    _require(summary)
    ax = axes(ax, (6.4, 1.0 + 0.3 * len(summary)))
    bias, reach = summary["rel_bias"].to_numpy(dtype=float), _Z_90 * summary["rel_bias_mcse"].to_numpy(float)
    lower, upper = summary.get("rel_bias_lower", bias - reach), summary.get("rel_bias_upper", bias + reach)
    rows = np.arange(len(summary))
    ax.axvspan(-bound, bound, color="0.92", linewidth=0)
    ax.axvline(0, color="0.25", linewidth=0.9, linestyle="--")
    ax.hlines(rows, lower, upper, color=COLOURS[0], linewidth=1.8)
    ax.plot(bias, rows, linestyle="none", markersize=4, **series(0))
    ax.use_sticky_edges = False
    name_rows(ax, row_labels(summary[ROW]))
    _shares(ax, "Bias, as a share of the truth")
    return ax


def zip_plot(
    errors: pd.DataFrame,
    estimand: str | None = None,
    level: float = 0.9,
    most: int = 100,
    ax: Axes | None = None,
) -> Axes:
    """One cell's `errors()`: each interval about its own truth, with the furthest misses on top.

    Intervals that keep their promise begin to miss at the dotted line. `most` are drawn, at even ranks.
    A sample of the errors can give the legend the share of them all in a column `coverage`.
    """
    rows = _of_estimand(errors, estimand)
    if len(rows[ROW].drop_duplicates()) > 1:
        raise InputError("A zip plot shows one estimand of one cell. Select the cell and name the estimand.")
    rows = rows[rows["width"].notna()]
    if rows.empty:
        raise InputError("A zip plot needs intervals, and this estimator gives none.")
    ax = axes(ax, (4.8, 4.0))
    truth, estimate, lower, upper, covered = (
        rows[name].to_numpy(dtype=float) for name in ("truth", "estimate", "lower", "upper", "covered")
    )
    arm = np.where(estimate > truth, estimate - lower, upper - estimate)
    with np.errstate(divide="ignore", invalid="ignore"):
        order = _thinned(np.lexsort((np.abs(estimate - truth) / arm, 1 - covered)), most)
    is_relative = bool(rows["rel_error"].notna().all())
    # Scoring chose the size that errors are shares of: the truth, or the total effect at a zero truth.
    per = (rows["rel_width"] / rows["width"]).fillna(rows["rel_error"] / rows["error"]) if is_relative else 1
    low, middle, high = (np.asarray((end - truth) * per)[order] for end in (lower, estimate, upper))
    ranks, held = (np.arange(len(order)) + 0.5) / len(order), covered[order] == 1
    ax.hlines(ranks, low, high, colors=np.where(held, COLOURS[5], COLOURS[1]).tolist(), linewidth=1)
    share = rows.get("coverage", covered).mean()
    ax.plot([], [], color=COLOURS[5], label=f"holds ({share:.0%})")
    missed = f"misses ({1 - share:.0%})"
    ax.plot(middle[~held], ranks[~held], "x", color="#7a2e00", markersize=3, mew=0.7, label=missed)
    ax.axvline(0, color="0.25", linewidth=0.9, linestyle="--")
    ax.axhline(level, color="0.25", linewidth=0.9, linestyle=":")
    ax.set(ylim=(0, 1.01), ylabel="Fits, nearest first", xlabel="Interval minus the truth")
    ax.set_yticks([0, 0.5, level], ["0%", "50%", f"{level:.0%}"])
    if is_relative:
        _shares(ax, "Interval about the truth")
    _legend_above(ax, ["holds", "misses"], markerscale=1.5)
    return ax


def seesaw_cloud(
    draws: Any, first: str, second: str, truth: Mapping[str, float] | None = None, ax: Axes | None = None
) -> Axes:
    """Two estimands' draws from one fit: a `Fit`, a `Result`, or a table of draws by estimand."""
    result = getattr(draws, "result", draws)
    if hasattr(result, "estimates"):
        draws = {name: e.draws for name, e in result.estimates.items() if e.draws is not None}
    for name in (first, second):
        if name not in draws:
            raise unknown("estimand with draws", name, list(draws))
    ax = axes(ax, (4.8, 4.0))
    x, y = (np.ravel(draws[name]) for name in (first, second))
    kept, label = _thinned(np.arange(len(x)), _MOST_DRAWS), f"draws (r = {np.corrcoef(x, y)[0, 1]:+.2f})"
    ax.plot(x[kept], y[kept], linestyle="none", markersize=3, alpha=0.3, mew=0, label=label, **series(0))
    if truth is not None:
        ax.plot(truth[first], truth[second], "*", color=COLOURS[1], markersize=15, mec="white", label="truth")
    ax.set(xlabel=plain(first), ylabel=plain(second))
    _amounts(ax, max(np.abs(x).max(), np.abs(y).max()))
    _legend_above(ax, ["draws", "truth"])
    return ax


def shrinkage_profile(coefficients: pd.DataFrame, column: str = "size", ax: Axes | None = None) -> Axes:
    """`Results.coefficients()`: each term's mean `size` or signed `estimate`, a marker for each cell."""
    labels = {"size": "Mean size of the coefficient", "estimate": "Mean coefficient"}
    if column not in labels:
        raise unknown("column", column, labels)
    _require(coefficients)
    terms = pd.Index(coefficients["term"].unique())
    ax = axes(ax, (6.4, 1.4 + 0.22 * len(terms)))
    cells = dict(iter(coefficients.groupby(["world", "estimator"], sort=False)))
    names = row_labels(pd.DataFrame(list(cells), columns=["world", "estimator"]))
    for number, (name, own) in enumerate(zip(names, cells.values(), strict=True)):
        rows = terms.get_indexer(own["term"]) + 0.6 * ((number + 0.5) / len(cells) - 0.5)
        reach = _Z_90 * own[f"{column}_mcse"]
        ax.errorbar(own[column], rows, xerr=reach, ls="none", ms=4, lw=1, label=plain(name), **series(number))
    ax.axvline(0, color="0.25", linewidth=0.9, linestyle="--")
    name_rows(ax, terms)
    ax.set_xlabel(labels[column])
    _legend_above(ax, names)
    return ax


def _require(table: pd.DataFrame) -> None:
    if table.empty:
        raise InputError("There is nothing to draw: the table has no rows.")


def _of_estimand(errors: pd.DataFrame, estimand: str | None) -> pd.DataFrame:
    _require(errors)
    if estimand is None:
        return errors[errors["main"]] if errors["main"].any() else errors
    if estimand not in (names := list(errors["estimand"].unique())):
        raise unknown("estimand", estimand, names)
    return errors[errors["estimand"] == estimand]


def _thinned(places: np.ndarray, most: int) -> np.ndarray:
    count = min(most, len(places))
    return places[((np.arange(count) + 0.5) * len(places) / count).astype(int)]


def _padded(low: float, high: float) -> tuple[float, float]:
    margin = 0.05 * (high - low or abs(high) or 1)
    return low - margin, high + margin


def _amounts(ax: Axes, largest: float) -> None:
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(EngFormatter(sep="") if largest >= 1e4 else "{x:g}")


def _shares(ax: Axes, label: str) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:z,g}%")
    ax.set_xlabel(label)


def _legend_above(ax: Axes, labels: list[str], **options: Any) -> None:
    """Clear of the points, in as many columns as the axes hold."""
    characters = 17 * ax.bbox.width / ax.figure.dpi
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(-0.02, 1),
        ncols=max(int(characters / (np.mean([len(label) for label in labels]) + 3)), 1),
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        columnspacing=0.8,
        handlelength=1,
        handletextpad=0.3,
        labelspacing=0.2,
        **options,
    )
