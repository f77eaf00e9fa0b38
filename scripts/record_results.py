"""Regenerate results/, a folder for each part.

python scripts/record_results.py [PART ...]

The leaderboard needs the `pymc` extra, and `reference` needs WINDTUNNEL_REFERENCE_DATA.
"""

import os
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from audit_check import advice_check, predicted_error_check

import windtunnel as wt
from windtunnel.io.writing import markdown_table, write_csv
from windtunnel.matrix.intervals import Mean, linearised_ratio

RESULTS = Path(__file__).resolve().parents[1] / "results"
MENDED = ["adstock_misspec", "saturation_misspec", "trend_break", "seasonality_misspec", "spend_outliers"]
MAIN_WORLDS = [
    "clean",
    "unobserved_confounding",
    "noisy_proxy",
    "multicollinearity",
    "dense_controls",
    *MENDED,
]
UNSEEN_DIALS = [
    "clean:periods=104,channels=6,noise=0.03",
    "adstock_misspec:carryover_peak=1.2,noise=0.02,periods=208",
    "saturation_misspec:steepness=2,channels=3,noise=0.02",
    "trend_break:level_shock=0.12,shock_budget=1.6,periods=120",
    "seasonality_misspec:holiday_lift=0.2,holiday_budget=2,noise=0.02",
    "spend_outliers:typos=2,typo_factor=10,dark_share=0.2",
    "clean:steepness=2,carryover_peak=1.5,carryover_weeks=26,"
    "level_shock=-0.1,holiday_lift=0.2,noise_memory=0.5",
]


def write_page(folder, title, *blocks):
    libraries = ", ".join(f"{name} {version(name)}" for name in ("jax", "numpyro"))
    text = [block if isinstance(block, str) else markdown_table(block) for block in blocks]
    made = f"Made by `python scripts/record_results.py {folder.name}`, at root seed 0, with {libraries}."
    (folder / "README.md").write_text("\n\n".join([f"# {title}", made, *map(str.strip, text)]) + "\n")


def write_tables(results, folder):
    results.write(folder)
    for path in folder.glob("*.csv"):
        pd.read_csv(path).to_csv(path, index=False, float_format="%.4g")


def paired_errors(results, reference):
    """Relative absolute error over the channels, and its paired ratio to the reference estimator's."""
    errors = results.errors().query("main").assign(size=lambda rows: rows["rel_error"].abs())
    by_fit = errors.groupby(["world", "estimator", "replicate"], sort=False)["size"].mean()
    coverage = errors.groupby(["world", "estimator", "estimand"])["covered"].mean()
    rows = []
    for cell in results.verdicts().itertuples():
        key = cell.world, cell.estimator
        both = pd.concat([by_fit[key], by_fit[cell.world, reference]], axis=1).dropna().to_numpy()
        ratio, difference = Mean.of(linearised_ratio(*both.T)), Mean.of(both[:, 0] - both[:, 1])
        compared = cell.estimator != reference
        rows.append(
            {
                "world": cell.world,
                "estimator": cell.estimator,
                "fits": cell.replicates,
                "failed": cell.failed,
                "error": f"{by_fit[key].mean():.1%}",
                f"less {reference}": f"{difference.value[0]:+.1%} ± {difference.mcse[0]:.1%}" * compared,
                f"over {reference}": f"{ratio.value[0]:.2f} ± {ratio.mcse[0]:.2f}" * compared,
                "coverage": f"{coverage[key].mean():.0%}",
                "lowest": f"{coverage[key].min():.0%}",
                "verdict": cell.verdict,
            }
        )
    return pd.DataFrame(rows)


PAIRED_LEGEND = (
    "`error` is the mean absolute error of the channels' contributions, as a share of the truth. Differences "
    "and ratios are paired by seed, ± their Monte Carlo error. `coverage` is of 90% intervals over all "
    "channels, and `lowest` is the worst channel's. Failed fits are counted and not scored."
)


def draw_picture(folder):
    """For the README."""
    ax = wt.plots.bias_intervals(
        pd.read_csv(folder / "summary.csv").query("estimand == 'contribution[Search]'")
    )
    ax.set_title("Search's contribution under mmm", loc="left")
    ax.figure.set_size_inches(7, 2.6)
    ax.figure.savefig(folder / "bias.png", dpi=130)


def default(folder):
    results = wt.run_suite("default", replicates=1000)
    write_tables(results, folder)
    draw_picture(folder)
    swept = wt.sweep("noisy_proxy", "reliability", [0.2, 0.4, 0.6, 0.8, 0.9, 1.0], "mmm", 200)
    curve = swept.table.query("estimand == 'contribution[Search]'")[["value", "rel_bias", "coverage"]]
    about = "Search in `noisy_proxy` as `reliability` rises, at 200 replicates:"
    write_page(folder, "The default suite", results.to_markdown(), about, curve)


def selection(folder):
    write_tables(wt.run_suite("selection", replicates=1000), folder)
    write_selection_page(folder)


def write_selection_page(folder):
    terms = pd.read_csv(folder / "coefficients.csv").query("world == 'dense_controls'")
    terms["control"] = terms["term"].str.replace(r"^(noise|decoy)_.*", r"\1", regex=True)
    profile = terms.groupby(["control", "estimator"])[["estimate", "size", "excludes_zero"]].mean()
    channels = pd.read_csv(folder / "summary.csv").query("estimand.str.startswith('contribution')")
    media = channels.groupby(["world", "estimator"])[["rel_bias", "rel_mae", "rel_width"]].mean()
    media["width over the oracle's"] = media["rel_width"] / media["rel_width"].iloc[-1]
    write_page(
        folder,
        "Selection",
        (folder / "matrix.md").read_text(),
        "The mean over channels. Decoys that took credit from media would push the bias below the oracle's.",
        media.reset_index(),
        "The shrinkage profile: mean coefficient, its mean size, and how often its interval excludes zero.",
        profile.reset_index(),
    )


def rows(folder):
    adjusting = ["regression", "ipw", "aipw", "bayes_regression"]
    runs = {
        "email_campaign": (adjusting, 1000),
        "ranked_feed": (adjusting, 200),
        "discovery_mediation": (["mediation", "bayes_mediation"], 1000),
    }
    summary = pd.concat([wt.run(world, *how, quiet=True).summary() for world, how in runs.items()])
    summary.to_csv(folder / "summary.csv", index=False, float_format="%.4g")
    shown = [
        "world",
        "estimator",
        "estimand",
        "replicates",
        "failed",
        "rel_bias",
        "rel_bias_mcse",
        "coverage",
    ]
    main = summary[summary["estimand"].isin(["ate", "att", "direct", "indirect"])]
    write_page(
        folder, "Treatment effects and mediation, where the assumptions hold", main[[*shown, "rel_width"]]
    )


def full(folder):
    results = wt.run_suite("full")
    write_tables(results, folder)
    alarms = results.alarms().query("alarm != 'any' and rate >= 0.05")
    named = alarms.assign(alarms=alarms["alarm"] + alarms["rate"].map(" {:.0%}".format))
    scorecard = (
        results.alarms()
        .query("alarm == 'any'")
        .assign(any=lambda rows: rows["rate"].map("{:.0%}".format))[["world", "estimator", "any"]]
        .merge(named.groupby(["world", "estimator"])["alarms"].agg(", ".join).reset_index(), how="left")
    )
    about = (
        "## Alarm scorecard\n\nAlarms that fire in at least 5% of a cell's fits. `alarms.csv` has them all."
    )
    write_page(folder, "The full suite", results.to_markdown(), about, scorecard.fillna(""))


def adaptive(folder):
    estimators = ["mmm", "mmm_adaptive"]
    results = wt.run(["clean", *MENDED, "confounding_lift_tested"], estimators, 400)
    write_tables(results, folder)
    unseen = paired_errors(wt.run(UNSEEN_DIALS, estimators, 60), "mmm")
    about = "## Other dials\n\nThe model was developed on other seeds, and was never run on these settings."
    write_page(folder, "The adaptive model", paired_errors(results, "mmm"), PAIRED_LEGEND, about, unseen)


def leaderboard(folder):
    results = wt.run(MAIN_WORLDS, ["mmm", "mmm_adaptive", "pymc_marketing"], 50)
    write_tables(results, folder)
    peer = wt.estimator("pymc_marketing")
    model = peer.built(wt.world("clean").simulate(0).data)
    priors = model.model_config | model.adstock.model_config | model.saturation.model_config
    settings = [
        ", ".join(f"{name} {version(name)}" for name in ("pymc-marketing", "pymc", "nutpie")),
        repr(peer),
        f"{type(model.adstock).__name__}, then {type(model.saturation).__name__}",
        *(f"{name}: {prior}" for name, prior in priors.items()),
    ]
    caveat = (
        "We wrote these worlds, and `mmm_adaptive` was designed knowing their kinds of fault. "
        "PyMC-Marketing runs in one configuration, chosen by us to match `mmm`; it offers other curves, "
        "which its users might choose. It gets one harder retry, and is held to the same convergence rule."
    )
    block = "## The peer's settings\n\n```text\n{}\n```".format("\n".join(settings))
    write_page(folder, "Leaderboard", caveat, paired_errors(results, "mmm"), PAIRED_LEGEND, block)


def audit(folder):
    advice, predicted = advice_check(100), predicted_error_check(5)
    write_csv(advice, folder / "advice.csv")
    by_rule = advice.groupby("rule", sort=False)
    removed = by_rule[["picks the chaser", "error removed"]].mean()
    removed["standard error"] = by_rule["error removed"].sem()
    removed["audit over this"] = removed["error removed"]["the audit"] / removed["error removed"]
    about = advice_check.__doc__, removed.reset_index(), predicted_error_check.__doc__, predicted
    write_page(
        folder, "The audit, checked", *(" ".join(x.split()) if isinstance(x, str) else x for x in about)
    )


def reference(folder):
    path = Path(os.environ["WINDTUNNEL_REFERENCE_DATA"], "mmm_pymc_roas_confounded.csv")
    truth, roles = {"x1": 93.39, "x2": 171.41}, {"date": "date", "outcome": "y", "channels": ["x1", "x2"]}
    tests = {se: [wt.RoasTest(name, roas, se) for name, roas in truth.items()] for se in (3, 10)}
    given = {"z hidden": {}, "z declared": {"confounders": ["z"]}}
    given |= {f"z hidden, tests with se {se}": {"lift": lift} for se, lift in tests.items()}
    rows = []
    for estimator in ("mmm", "mmm_adaptive"):
        for label, more in given.items():
            fit = wt.fit(path, estimator, **roles, **more)
            row = {"estimator": estimator, "given": label, "status": fit.status}
            for name, roas in truth.items():
                found, lower, upper = fit.summary().loc[f"roas[{name}]"]
                row[name] = f"{found / roas - 1:+.1%}, {np.where(lower <= roas <= upper, 'covers', 'misses')}"
            rows.append(row | {"alarms": ", ".join(fit.alarms.names)})
    about = (
        "Juan Orduz's simulation for PyMC-Marketing (`data/mmm_roas_data.csv` in pymc-labs/pymc-marketing, "
        "Apache-2.0), in which `z` is a hidden cause of `x1` and `y`. The table gives each ROAS's error and "
        "whether its 90% interval holds the truth. Tests read the true ROAS of both channels."
    )
    findings = "\n".join(f"- {line}" for line in repr(wt.audit(path, **roles)).splitlines())
    write_page(
        folder,
        "A published confounded table",
        about,
        pd.DataFrame(rows),
        "With `z` hidden, the audit says:",
        findings,
    )


PARTS = (default, selection, rows, full, adaptive, audit, reference, leaderboard)

if __name__ == "__main__":
    by_name = {part.__name__: part for part in PARTS}
    for name in sys.argv[1:] or by_name:
        if name == "reference" and "WINDTUNNEL_REFERENCE_DATA" not in os.environ:
            print("Skipped reference: WINDTUNNEL_REFERENCE_DATA is not set")
            continue
        (RESULTS / name).mkdir(parents=True, exist_ok=True)
        by_name[name](RESULTS / name)
        print(f"Recorded {name}")
