"""Wall time through each interface that users call, and a fit's cost as the data grows.

python benchmarks/interfaces.py [commands] [sizes] [corners]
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
GATE = """
from windtunnel.testing import assert_bias

def test_gate():
    assert_bias({world!r}, "mmm", "contribution[Search]", within={within})
"""
ROLES = "--date date --outcome sales --channels TV,Search,Social,Display,Video --controls price"
COMMANDS = {
    "import windtunnel": ["python", "-c", "import windtunnel"],
    "--help": ["windtunnel", "--help"],
    "list": ["windtunnel", "list"],
    "default suite, cold": ["windtunnel", "run"],
    "default suite, warm": ["windtunnel", "run"],
    "assert_bias on mmm, whole pytest process, warm": ["pytest", "-q", "test_gate.py"],
    "fit, 156 weeks × 5 channels, cold": f"windtunnel fit data.csv {ROLES}".split(),
    "fit, warm": f"windtunnel fit data.csv {ROLES}".split(),
    "audit, 156 weeks × 5 channels": f"windtunnel audit data.csv {ROLES}".split(),
}


def timed(scratch, program, *arguments):
    environment = os.environ | {"WINDTUNNEL_CACHE_DIR": f"{scratch}/cache"}
    began = time.perf_counter()
    subprocess.run(
        [PROGRAMS / program, *arguments], check=True, capture_output=True, cwd=scratch, env=environment
    )
    return time.perf_counter() - began


def commands():
    with TemporaryDirectory() as scratch:
        Path(scratch, "test_gate.py").write_text(GATE.format(world="clean", within=0.15))
        wt.world("clean", channels=5).simulate(0).data.frame.to_csv(Path(scratch, "data.csv"), index=False)
        for label, command in COMMANDS.items():
            if command[0] == "pytest":  # A gate fits in its own process, which compiles its own programs.
                timed(scratch, *command)
            print(f"{label}: {timed(scratch, *command):.2f} s", flush=True)


def corner(periods, channels, audit=True):
    """Whole commands on one size of table, in order, from an empty compile cache."""
    world = f"clean:periods={periods},channels={channels}"
    names = ",".join(wt.world("clean", channels=channels).simulate(0).data.channels)
    table = f"world/data.csv --date date --outcome sales --channels {names} --controls price"
    lines = [
        f"windtunnel simulate {world} --seed 0 --out world",
        f"windtunnel fit {table} --estimator mmm",
        f"windtunnel fit {table} --estimator mmm_adaptive",
        f"windtunnel run --world {world} --estimator mmm --replicates 50 --out run",
        "windtunnel report run",
        "windtunnel compare run run",
        f"windtunnel sweep {world} --dial noise=0.01,0.05 --replicates 20 --out sweep",
        "pytest -q test_gate.py",
        *([f"windtunnel audit {table} --out audit"] if audit else []),
    ]
    with TemporaryDirectory() as scratch:
        Path(scratch, "test_gate.py").write_text(GATE.format(world=world, within=0.5))
        for line in lines:
            print(f"{timed(scratch, *line.split()):6.1f} s  {line.replace(names, '…')}", flush=True)


def corners():
    corner(52, 2)
    corner(520, 12)
    corner(1560, 30, audit=False)


def daily(periods, channels, controls):
    """A weekly world's rows, dated a day apart, with further controls that do nothing."""
    data = wt.world("clean", periods=periods, channels=channels).simulate(0).data
    extra = pd.DataFrame(np.random.default_rng(0).normal(size=(periods, controls - 1))).add_prefix("control_")
    data.frame = data.frame.assign(date=pd.date_range("1995-01-01", periods=periods)).join(extra)
    data.controls += list(extra)
    return data


def sizes():
    shapes = [(52, 2), (156, 4), (156, 30), (1560, 4), (1560, 30)]
    tables = {
        f"{n} weeks × {k}": wt.world("clean", periods=n, channels=k).simulate(0).data for n, k in shapes
    }
    tables["1,100 days × 16 × 40 controls"] = daily(1100, 16, 40)
    for label, data in tables.items():
        for name in ("mmm", "mmm_adaptive"):
            seconds = []
            for seed in range(2):
                began = time.perf_counter()
                result = wt.estimator(name)(data, seed)
                seconds.append(time.perf_counter() - began)
            print(
                f"{label}, {name}: first {seconds[0]:.1f} s, then {seconds[1]:.2f} s, {result.status}",
                flush=True,
            )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["commands", "sizes", "corners"]:
        {"commands": commands, "sizes": sizes, "corners": corners}[part]()
