import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from runner.fakes import at, broken, contrast, eventually, records

import windtunnel as wt
from windtunnel.core.seeding import estimator_seed
from windtunnel.matrix.merge import merge_shards
from windtunnel.matrix.store import read_run


def rarely(data, seed):
    return (contrast if seed == estimator_seed(0, 5) else broken)(data, seed)


MIXED = {"fit": contrast, "broken": broken, "rarely": rarely}


def shards(folder, total, estimators=MIXED, replicates=25, **options):
    for number in range(1, total + 1):
        records(estimators, replicates, out=folder / str(number), shard=(number, total), workers=0, **options)
    return [folder / str(number) for number in range(1, total + 1)]


@pytest.mark.parametrize(("total", "replicates"), [(3, 25), (9, 10), (3, 2)])
def test_merged_shards_equal_one_run_even_where_cells_stop(tmp_path, total, replicates):
    merged = merge_shards(shards(tmp_path, total, replicates=replicates)[::-1], tmp_path / "all", False)
    assert read_run(merged)[1].load() == records(MIXED, replicates, workers=0)


def test_merge_refuses_what_is_not_one_whole_run(tmp_path):
    def split(name, estimator=contrast, **options):
        return shards(tmp_path / name, 3, estimator, **{"replicates": 6, **options})

    ours = split("ours")
    refusals = {
        "missing: 1/3, 3/3": ours[1:2],
        "1/3 is given twice": [*ours, ours[0]],
        "seed is 1, not 0": [*ours[:2], split("seed", seed=1)[2]],
        "code or settings of fit": [*ours[:2], split("code", rarely)[2]],
        "9 replicates": [*ours[:2], split("longer", replicates=9)[2]],
    }
    for reason, folders in refusals.items():
        with pytest.raises(wt.InputError, match=reason):
            wt.merge(folders, tmp_path / "all")
    with pytest.raises(wt.InputError, match="one of the shards"):
        wt.merge(ours, ours[0], replace=True)
    assert not (tmp_path / "all").exists()


def test_a_suite_in_shards_is_judged_as_a_whole_one_is(tmp_path):
    suite = tmp_path / "suite.toml"
    cell = '[[cell]]\nworld = "runner.fakes:Coin:noise={}"\nestimator = "runner.fakes:contrast"\n'
    suite.write_text("".join(cell.format(noise) + 'expect = [{verdict = "ok"}]\n' for noise in (1, 3)))
    for number in (1, 2, 3):
        wt.run_suite(suite, replicates=20, shard=f"{number}/3", out=tmp_path / str(number), workers=0)
    merged = wt.merge([tmp_path / name for name in "123"], tmp_path / "all")
    whole = wt.run_suite(suite, replicates=20, workers=0)
    assert merged.records == whole.records
    assert merged.expectations.equals(whole.expectations)
    assert merged.expectations.outcome.tolist() == ["pass", "fail"]


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two worker processes on loopback."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    private = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=0, **options, **private) as scheduler,
        distributed.Client(scheduler, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0"]
        workers = [subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, [worker.pid for worker in workers]
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_dask_gives_the_same_records_and_survives_a_killed_worker(cluster, tmp_path):
    client, pids = cluster
    assert records(MIXED, 40, scheduler=client.scheduler.address) == records(MIXED, 40, workers=0)
    eventually(lambda: not any(psutil.Process(pid).children() for pid in pids))

    def kill_one_worker():
        if not Path(tmp_path, "died").exists() and os.getppid() in pids:
            Path(tmp_path, "died").touch()
            os.kill(os.getppid(), signal.SIGKILL)

    assert records(at(20, kill_one_worker), 40, scheduler=client) == records(contrast, 40, workers=0)
    assert (tmp_path / "died").exists()
    assert len(client.nthreads()) == 1


@pytest.mark.slow
def test_a_jax_model_gives_the_same_bits_on_one_worker_two_and_dask(cluster):
    one, two = (records("mmm", 6, "clean", workers=workers) for workers in (1, 2))
    assert set(one.fits.status) == {"ok"}
    assert one == two == records("mmm", 6, "clean", scheduler=cluster[0])
