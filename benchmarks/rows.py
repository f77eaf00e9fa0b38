"""Wall time and peak memory of everything that works on rows, through Python, the command and pytest.

python benchmarks/rows.py [ROWS ...]

Each cell is a process of its own. A Python cell times the call alone, with any compiling; the others time
the whole process. A dash is a size left out to keep this script short.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import windtunnel as wt

PROGRAMS = Path(sys.executable).parent
ALL, MIDDLE = 10**6, 30_000
ROLES = "rows.csv --treatment t --outcome y --covariates x0,x1,x2,x3"
GATE = """
from windtunnel.testing import assert_bias

def test_gate():
    assert_bias("email_campaign:rows={rows}", "aipw", "ate", within=0.15)
"""


def table(rows, covariates=4, levels=0, cluster=False, binary=False):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, covariates))).add_prefix("x")
    cause = 0.4 * (frame["x0"] + frame["x1"])
    if levels:
        frame["place"] = (
            pd.Series([f"p{level}" for level in range(levels)])
            .sample(rows, replace=True, random_state=0)
            .array
        )
    roles = {"treatment": "t", "outcome": "y", "covariates": list(frame)}
    frame["t"] = 1 * (cause + rng.logistic(size=rows) > 0)
    frame["m"] = cause + frame["t"] + rng.normal(size=rows)
    outcome = cause + frame["t"] + frame["m"] / 2 + rng.logistic(size=rows)
    frame["y"] = 1 * (outcome > 2) if binary else outcome
    frame["user"] = np.arange(rows) // 10
    return frame, roles | ({"cluster": "user"} if cluster else {})


def on_table(call, *estimator, mediator=None, **shape):
    def prepare(rows):
        (frame, roles), function = table(rows, **shape), getattr(wt, call)
        return lambda: function(frame, *estimator, mediator=mediator, **roles)

    return prepare


def simulation(rows):
    world = wt.world("discovery_mediation", rows=rows)

    def run():
        data, truth = world.simulate(0)
        return [truth[estimand] for estimand in data.estimands]

    return run


def own_model(rows):
    import numpyro
    from numpyro.distributions import HalfNormal, Normal

    def model(x, y):
        slopes = numpyro.sample("slopes", Normal(0, 5).expand([x.shape[1]]))
        numpyro.sample("y", Normal(x @ slopes, numpyro.sample("noise", HalfNormal(5))), obs=y)

    def arguments(data):
        return {"x": data.frame[[data.treatment, *data.covariates]].assign(one=1.0), "y": data.column("y")}

    estimator = wt.NumPyroModel(model, arguments, lambda draws, data: {"ate": draws["slopes"][:, 0]})
    return on_table("fit", estimator)(rows)


# What is timed: how to prepare it or the command line, and the most rows that it is given.
FEATURES = {
    "simulate, with truth": (simulation, ALL),
    **{
        name: (on_table("fit", name), ALL)
        for name in ("difference", "regression", "ipw", "aipw", "bayes_regression")
    },
    **{name: (on_table("fit", name, mediator="m"), ALL) for name in ("mediation", "bayes_mediation")},
    "aipw, 50 covariates": (on_table("fit", "aipw", covariates=50), ALL),
    "aipw, clusters": (on_table("fit", "aipw", cluster=True), ALL),
    "aipw, 100 categories": (on_table("fit", "aipw", levels=100), MIDDLE),
    "mediation, 100 categories": (on_table("fit", "mediation", mediator="m", levels=100), MIDDLE),
    "bayes_mediation, 0/1 outcome": (on_table("fit", "bayes_mediation", mediator="m", binary=True), ALL),
    "NumPyroModel": (own_model, MIDDLE),
    "robustness, mediator, 50 covariates": (on_table("robustness", mediator="m", covariates=50), MIDDLE),
    "windtunnel fit": (f"windtunnel fit {ROLES}", ALL),
    "windtunnel robustness": (f"windtunnel robustness {ROLES}", ALL),
    "windtunnel robustness --mediator": (f"windtunnel robustness {ROLES} --mediator m", ALL),
    "windtunnel bench": ("windtunnel bench email_campaign:rows={rows}", MIDDLE),
    "pytest, assert_bias on aipw": ("pytest -q test_gate.py", MIDDLE),
}


def cell(label, rows, folder):
    what, most = FEATURES[label]
    if rows > most:
        return "–"
    line = (
        ["python", __file__, "--cell", label, str(rows)] if callable(what) else what.format(rows=rows).split()
    )
    options = {"cwd": folder, "env": os.environ | {"WINDTUNNEL_CACHE_DIR": f"{folder}/cache"}, "text": True}
    began = time.perf_counter()
    with subprocess.Popen(
        [PROGRAMS / line[0], *line[1:]], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed on {rows:,} rows:\n{output}")
    seconds = float(output.split()[-1]) if callable(what) else time.perf_counter() - began
    return f"{seconds:.2f} s, {usage.ru_maxrss / 2**20:.1f} GB"


def main(sizes):
    print("| Feature |", *(f"{rows:,} rows |" for rows in sizes))
    print("|---|" + "--:|" * len(sizes))
    with TemporaryDirectory() as scratch:
        folders = {rows: Path(scratch, str(rows)) for rows in sizes}
        for rows, folder in folders.items():
            folder.mkdir()
            (folder / "test_gate.py").write_text(GATE.format(rows=rows))
            table(rows)[0].to_csv(folder / "rows.csv", index=False)
        for label in FEATURES:
            print(f"| {label} |", *(f"{cell(label, *size)} |" for size in folders.items()), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--cell"]:
        call = FEATURES[sys.argv[2]][0](int(sys.argv[3]))
        began = time.perf_counter()
        status = getattr(call(), "status", "ok")
        print(time.perf_counter() - began if status == "ok" else sys.exit(status))
    else:
        main([int(rows) for rows in sys.argv[1:]] or [1000, MIDDLE, ALL])
