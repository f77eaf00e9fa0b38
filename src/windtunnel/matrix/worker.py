"""The program that a worker process runs. It reads tasks on stdin and answers fit by fit on stdout.

It imports little until it is listening, so that it ends at once if its parent does.
"""

import os
import pickle
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import IO, TYPE_CHECKING, Any

import psutil

if TYPE_CHECKING:
    from windtunnel.matrix.lane import Surroundings
    from windtunnel.matrix.parcel import Parcel
    from windtunnel.matrix.task import Task

READY = "ready"
_GRACE = 10


def kill_descendants(pid: int) -> None:
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()


class _Bench:
    """What a worker holds for the run that it is serving."""

    def __init__(self, surroundings: "Surroundings") -> None:
        from windtunnel.matrix.parcel import forget_users_modules

        os.chdir(surroundings.folder)
        sys.path[:] = surroundings.path
        os.environ.clear()
        os.environ.update(surroundings.environment)
        forget_users_modules()
        self._loaded: dict[str, Any] = {}
        self._x64: dict[str, bool] = {}

    def answer(self, task: "Task") -> Iterator[object]:
        from windtunnel.matrix.parcel import x64_enabled
        from windtunnel.matrix.plan import Cell
        from windtunnel.matrix.replicate import record

        # One estimator's choice of precision must not reach another's fits.
        x64 = self._x64.get(task.estimator.key, task.estimator.x64)
        if x64 != x64_enabled():
            import jax

            jax.config.update("jax_enable_x64", x64)
        cell = Cell(self._load(task.world), self._load(task.estimator), *task.key)
        if "jax" in sys.modules:
            # With one core, handing each call to another thread only adds a wait.
            sys.modules["jax"].config.update("jax_cpu_enable_async_dispatch", False)
        yield READY
        for replicate in task.replicates:
            _arm(task.timeout and task.timeout + _GRACE)
            yield record(cell, task.seed, replicate, task.level)
        _arm(None)
        self._x64[task.estimator.key] = x64_enabled()

    def _load(self, parcel: "Parcel") -> Any:
        from windtunnel.matrix.parcel import unpack

        if parcel.key not in self._loaded:
            self._loaded[parcel.key] = unpack(parcel)
        return self._loaded[parcel.key]


def _arm(seconds: float | None) -> None:
    """The parent keeps the time limit. This ends an orphan whose fit never lets `_listen` run."""
    if hasattr(signal, "alarm"):
        signal.alarm(int(min(seconds or 0, 1e8)))


def _listen(requests: IO[bytes], inbox: SimpleQueue[bytes], scratch: str) -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        _leave(scratch)


def _leave(scratch: str) -> None:
    kill_descendants(os.getpid())
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def main(scratch: str) -> None:
    requests, answers = os.dup(0), os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1):
        os.dup2(nowhere, standard)
    if hasattr(os, "register_at_fork"):
        # A forked child that held the pipe open would hide this process's death.
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, answers))
    tempfile.tempdir = scratch
    inbox: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=(open(requests, "rb"), inbox, scratch), daemon=True).start()  # noqa: SIM115

    from windtunnel.core.errors import InputError

    with open(answers, "wb") as pipe:

        def send(answer: object) -> None:
            try:
                pipe.write(pickle.dumps(answer))
                pipe.flush()
            except BrokenPipeError:
                _leave(scratch)

        while True:
            surroundings, task = pickle.loads(inbox.get())
            if surroundings is not None:
                bench = _Bench(surroundings)
            try:
                for answer in bench.answer(task):
                    send(answer)
            except InputError as error:
                send(InputError(str(error)))
            except KeyboardInterrupt:
                send(KeyboardInterrupt())


if __name__ == "__main__":
    main(sys.argv[1])
