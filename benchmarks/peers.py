"""windtunnel's models beside compile-once PyMC-Marketing: same data sets, same two cores.

    python benchmarks/peers.py                      # where the `pymc` extra is installed
    python benchmarks/peers.py --peer-python PATH   # or name an environment that has it
    python benchmarks/peers.py --world clean --fits 300 --peer-fits 20

Both sides go through `windtunnel run` with one single-threaded worker a core, so diagnostics, retries and
storage count for both. The peer's data sets are the first of ours. Compile caches are used as they stand
unless you pass --cold.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet as pq

import windtunnel as wt

CORES = 2
# World: our estimator, our fits, the peer's fits. Each is enough for a steady state of tens of seconds.
CONTESTS = {
    "clean": ("mmm", 4000, 100),
    "multicollinearity": ("mmm", 500, 24),
    "dense_controls": ("mmm_horseshoe", 600, 60),
}
DESCRIBE_PEER = """
import sys
from importlib.metadata import version
import windtunnel as wt

peer = wt.estimator(sys.argv[1])
print(", ".join(f"{name} {version(name)}" for name in ("pymc-marketing", "pymc", "nutpie", "numba")))
print(repr(peer))
mmm = peer.built(wt.world("clean").simulate(0).data)
print(type(mmm.adstock).__name__, "then", type(mmm.saturation).__name__)
for name, prior in (mmm.model_config | mmm.adstock.model_config | mmm.saturation.model_config).items():
    print(f"  {name}: {prior}")
"""


def resident_bytes(process):
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_info().rss
    return total


def steady_rate(parts):
    """Fits a second while every worker is warm and busy: no first fifth, and no worker's last batch."""
    times, done = parts[:, 0], parts[:, 1].cumsum()
    first, last = max(CORES, np.searchsorted(done, done[-1] / 5)), len(done) - CORES
    return (done[last] - done[first]) / (times[last] - times[first]) if last > first else np.nan


def measure(python, world, estimator, fits, shared, cold):
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "run")
        caches = {
            "WINDTUNNEL_CACHE_DIR": f"{scratch}/jax",
            "PYTENSOR_FLAGS": f"base_compiledir={scratch}/pytensor",
            "NUMBA_CACHE_DIR": f"{scratch}/numba",
        }
        command = [python, "-m", "windtunnel", "run", "--world", world, "--estimator", estimator]
        command += ["--replicates", str(fits), "--workers", str(CORES), "--out", str(out)]
        began, peak = time.time(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | (caches if cold else {}))
        while process.poll() is None:
            peak = max(peak, resident_bytes(process))
            time.sleep(0.25)
        seconds = time.time() - began
        if process.returncode:
            sys.exit(f"{estimator} on {world} exited with status {process.returncode}.")
        stored = [(path.stat().st_mtime, pq.read_metadata(path).num_rows) for path in out.rglob("*.parquet")]
        records = wt.load(out).records
    parts = np.array(sorted(stored))
    ess = records.measures.query("measure == 'ess'").set_index("replicate")["value"]
    rate = steady_rate(parts)
    return {
        "fits": len(records.fits),
        "ok": (records.fits["status"] == "ok").sum(),
        "retried": (records.fits["retries"] > 0).sum(),
        "fits/s": rate,
        "ESS": ess[ess.index < shared].median(),
        "ESS/s": rate * ess.sum() / len(records.fits),
        "first s": parts[0, 0] - began,
        "whole s": seconds,
        "peak MB": peak / 1e6,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--world", action="append", choices=CONTESTS, help="Repeatable. Default: all.")
    parser.add_argument("--fits", type=int, help="Our fits in each world.")
    parser.add_argument("--peer-fits", type=int, help="The peer's fits in each world.")
    parser.add_argument("--peer", default="pymc_marketing", help="For example pymc_marketing:adaptation=diag")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--cold", action="store_true", help="Start each run with empty compile caches.")
    options = parser.parse_args()

    if subprocess.call([options.peer_python, "-c", DESCRIBE_PEER, options.peer]):
        sys.exit("The peer cannot start. Give --peer-python an environment with the `pymc` extra.")
    with suppress(AttributeError):  # macOS cannot pin a process; two workers still take two cores.
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:CORES])

    for world in options.world or CONTESTS:
        estimator, fits, peer_fits = CONTESTS[world]
        fits, peer_fits = options.fits or fits, options.peer_fits or peer_fits
        shared = min(fits, peer_fits)
        ours = measure(sys.executable, world, estimator, fits, shared, options.cold)
        peer = measure(options.peer_python, world, options.peer, peer_fits, shared, options.cold)
        table = pd.DataFrame([ours, peer], index=[estimator, options.peer])
        print(f"\n{world}")
        print(table.to_string(float_format="{:.1f}".format, formatters={"fits/s": "{:.2f}".format}))
        print(", ".join(f"{ours[rate] / peer[rate]:.0f} times the {rate}" for rate in ("fits/s", "ESS/s")))
    print(
        "\nfits/s and ESS/s: steady state, converged or not. ESS: the smallest bulk ESS over a fit's "
        "estimands,\nas a median over the shared data sets. first s: launch to the first stored fit. "
        "whole s: the command.\npeak MB: resident memory, summed over the run and its workers."
    )


if __name__ == "__main__":
    main()
