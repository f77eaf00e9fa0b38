"""What the runner costs: `run`, `report` and `merge` with fake estimators, each in a fresh process.

    python benchmarks/runner.py [REPLICATES ...] [--world instant|clean] [--fake one|every] [--workers N]

`instant` is a world that costs next to nothing. The fake `one` answers one estimand, and `every` all 13 with
draws, alarms and a statistic. `merge` is given the run as its only shard. CPU time includes the workers'.
Memory is the peak of the command's own process, and the size of a worker, if one is left at the end.
"""

import argparse
import io
import resource
import subprocess
import sys
import time
from contextlib import redirect_stdout
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

import windtunnel as wt
from windtunnel.cli.main import build_app

FRAME = pd.DataFrame({"outcome": [0.0, 1.0]})
ESTIMANDS = [f"effect[{number}]" for number in range(13)]
NOISE = np.random.default_rng(0).normal(size=1000)


class Instant(wt.World):
    def simulate(self, seed):
        data = wt.Data(frame=FRAME, outcome="outcome", estimands=ESTIMANDS, main=ESTIMANDS[:4])
        return wt.Simulation(data, wt.FixedTruth(dict.fromkeys(ESTIMANDS, 1 + seed % 100 / 100)))


def one(data, seed):
    return {data.main[0]: wt.Estimate(1 + seed % 100 / 100, se=0.5)}


def every(data, seed):
    draws = {name: 1.5 + NOISE[(seed + 50 * n) % 900 :][:100] for n, name in enumerate(data.estimands)}
    alarms = [wt.Alarm(name, seed % 50 == place) for place, name in enumerate("abcdefghij")]
    return wt.Result(draws, alarms=alarms, statistics={"ess": seed % 1000})


def measure(arguments):
    start = time.perf_counter()
    with redirect_stdout(io.StringIO()):
        build_app()(arguments, standalone_mode=False)
    workers = psutil.Process().children()
    cpu = sum(sum(process.cpu_times()[:4]) for process in (psutil.Process(), *workers))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    worker = max((worker.memory_info().rss for worker in workers), default=0) / 2**20
    print(*(f"{figure:>10.1f}" for figure in (time.perf_counter() - start, cpu, peak, worker)))


def commands(world, fake, replicates, workers, folder):
    cell = ["--world", "runner:Instant" if world == "instant" else world, "--estimator", f"runner:{fake}"]
    yield ["run", *cell, "--replicates", str(replicates), "--out", f"{folder}/run", *workers]
    yield ["report", f"{folder}/run"]
    yield ["merge", f"{folder}/run", "--out", f"{folder}/merged"]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("replicates", nargs="*", type=int, default=[10_000, 100_000])
    parser.add_argument("--world", nargs="+", default=["instant", "clean"])
    parser.add_argument("--fake", nargs="+", default=["one", "every"])
    parser.add_argument("--workers")
    options = parser.parse_args()
    workers = ["--workers", options.workers] if options.workers else []
    titles = "wall s", "CPU s", "peak MB", "worker MB"
    print("world   fake  replicates command", *(f"{title:>10}" for title in titles))
    for world, fake, replicates in product(options.world, options.fake, options.replicates):
        with TemporaryDirectory() as folder:
            for command in commands(world, fake, replicates, workers, folder):
                print(f"{world:8}{fake:6}{replicates:>10,} {command[0]:8}", end="", flush=True)
                script = Path(__file__).resolve()
                subprocess.run([sys.executable, script, "--measure", *command], check=True, cwd=script.parent)


if __name__ == "__main__":
    measure(sys.argv[2:]) if sys.argv[1:2] == ["--measure"] else main()
