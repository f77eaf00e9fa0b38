import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from runner.fakes import Coin, at, broken, contrast, records, whose_process

import windtunnel as wt
from windtunnel.api.running import cells
from windtunnel.core.seeding import estimator_seed
from windtunnel.matrix.plan import OPENING
from windtunnel.matrix.run import Run


def test_a_record_holds_what_a_direct_call_gives():
    found = records(contrast, seed=3)
    fit, estimate = found.fits.iloc[5], found.estimates.iloc[5]
    data, truth = Coin().simulate(fit.world_seed)
    draws = contrast(data, fit.estimator_seed)["ate"]
    assert (fit.replicate, fit.status, estimate.truth) == (5, "ok", truth["ate"])
    expected = [draws.mean(), *np.quantile(draws, [0.05, 0.95])]
    assert [estimate.estimate, estimate.lower, estimate.upper] == pytest.approx(expected)


def test_pairs_hold_the_correlation_of_draws():
    first, second = np.random.default_rng(0).normal(size=(2, 100)).cumsum(axis=0)
    found = records(lambda data, seed: dict(zip(data.main, [first, second, 1.0], strict=False)), 1, "clean")
    assert found.pairs.posterior_corr.tolist() == pytest.approx([np.corrcoef(first, second)[0, 1]])


def test_records_depend_on_neither_workers_nor_neighbours_nor_looks():
    def unseeded(data, seed):
        return {"ate": np.random.normal(size=30)}  # noqa: NPY002

    alone = records(unseeded, 40, workers=0)
    assert alone == records(unseeded, 40, workers=1) == records(unseeded, 40, workers=2)
    assert alone != records(unseeded, 40, workers=0, seed=1)
    crowd = cells(["clean", Coin], {"other": lambda data, seed: wt.Skip("no"), "fit": unseeded})
    with Run(crowd, workers=2) as run:
        for total in (3, 25, 40):
            run.extend({crowd[1]: 2, crowd[2]: 5, crowd[3]: total})
        assert run.stream(cell.key for cell in crowd[3:]).load() == alone


def test_run_writes_nothing_unless_asked_and_numbers_repeated_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = wt.run(Coin, [lambda d, s: {"ate": 1.0}, lambda d, s: {"ate": 2.0}], replicates=3, workers=1)
    means = results.records.estimates.groupby("estimator").estimate.mean()
    assert means.to_dict() == {"lambda": 1.0, "lambda (2)": 2.0}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "bad",
    [{"replicates": 0}, {"seed": -1}, {"workers": 1.5}, {"shard": "3/2"}, {"level": 90}, {"timeout": 0}],
)
def test_bad_settings_are_named_before_a_folder_is_made(bad, tmp_path):
    with pytest.raises(wt.InputError, match=next(iter(bad))):
        wt.run(Coin, contrast, out=tmp_path / "out", **bad)
    assert not list(tmp_path.iterdir())


def test_an_error_costs_one_replicate():
    fits = records(at(9, lambda: 1 / 0)).fits
    assert fits.status.tolist() == ["ok"] * 9 + ["error", "ok", "ok"]
    assert fits.message[9] == "ZeroDivisionError: division by zero"


@pytest.mark.parametrize("workers", [0, 2])
def test_a_cell_that_always_fails_stops_and_shows_how_to_replay(workers, capsys):
    found = records({"bad": broken, "good": contrast}, 30, workers=workers)
    assert found.fits.groupby("estimator").size().to_dict() == {"bad": OPENING, "good": 30}
    said = capsys.readouterr().err
    assert said.count("Traceback") == 1
    assert 'raise KeyError(f"no column {seed}")' in said
    with pytest.raises(KeyError, match=str(estimator_seed(0, 0))):
        eval(said.splitlines()[-1].replace("pdb=True", ""), {"wt": wt, "world": Coin, "broken": broken})


def test_one_answer_among_the_opening_fits_keeps_a_cell_going():
    def rarely(data, seed):
        return (contrast if seed == estimator_seed(0, OPENING - 1) else broken)(data, seed)

    assert len(records(rarely, 20, workers=2).fits) == 20


def test_replay_repeats_a_recorded_fit():
    recorded = records(contrast, seed=4).estimates.estimate[7]
    assert wt.replay(Coin, contrast, replicate=7, seed=4).estimates["ate"].value == recorded


def test_changing_the_data_reaches_no_other_estimator_and_no_truth():
    def vandal(data, seed):
        data.frame.loc[:, data.channels] = 0.0
        data.estimands.clear()
        return {"roas[TV]": 1.0}

    def reader(data, seed):
        return {"roas[TV]": data.frame["TV"].sum()}

    both = records({"vandal": vandal, "fit": reader}, 3, "clean", workers=0).estimates.query("not main")
    alone = records(reader, 3, "clean", workers=0).estimates.query("not main")
    assert both.truth.tolist() == alone.truth.tolist() * 2
    assert both.estimate.tolist()[3:] == alone.estimate.tolist()


def test_a_note_is_kept_for_each_fit_and_said_once(capsys):
    found = records(lambda data, seed: wt.Result({"ate": 1.0}, notes=[f"Capped {seed} weights."]))
    assert len(found.notes) == 12
    assert capsys.readouterr().err.count("Capped") == 1


def test_a_broken_world_ends_the_run_and_blames_no_estimator():
    class Cracked(Coin):
        def simulate(self, seed):
            return 1 / 0

    with pytest.raises(wt.InputError, match=r"world Cracked raised ZeroDivisionError.*test_running.py"):
        records(contrast, worlds=Cracked)


def test_what_cannot_be_pickled_is_named_and_runs_in_process():
    lock = threading.Lock()

    def locking(data, seed):
        with lock:
            return contrast(data, seed)

    with pytest.raises(wt.InputError, match="workers=0"):
        records(locking)
    assert records(locking, workers=0) == records(contrast)


def test_workers_stay_warm_and_single_threaded(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    first, second = (set(records(whose_process).estimates.estimate) for _ in range(2))
    assert first == second != {os.getpid()}
    assert set(records(lambda d, s: {"ate": int(os.environ["OMP_NUM_THREADS"])}).estimates.estimate) == {1}
    assert os.environ["OMP_NUM_THREADS"] == "7"


def test_double_precision_follows_the_estimator_that_asked_for_it():
    def bits(data, seed):
        import jax

        return {"ate": 64 if jax.config.jax_enable_x64 else 32}

    def switching(data, seed):
        import jax

        jax.config.update("jax_enable_x64", True)
        return bits(data, seed)

    found = records({"switching": switching, "bits": bits}, 2).estimates
    assert found.estimate.tolist() == [64, 64, 32, 32]


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import windtunnel as wt\n"
        "GUESS = 2.5\n"
        "results = wt.run('clean', lambda data, seed: {'roas[TV]': GUESS}, replicates=4, workers=1)\n"
        "print(results.records.estimates.estimate.sum())\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "10.0\n"
