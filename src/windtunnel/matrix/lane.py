"""One worker process, watched from outside and restarted when a fit kills it or hangs.

A fit's failure is pinned on its own replicate, which an executor that breaks as a whole cannot do.
"""

import atexit
import os
import pickle
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from math import inf
from tempfile import mkdtemp
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any, NamedTuple

from windtunnel.core.errors import InputError
from windtunnel.matrix.records import Row
from windtunnel.matrix.replicate import bare_row
from windtunnel.matrix.task import Task
from windtunnel.matrix.worker import kill_descendants

LINGER = 30.0
"""Seconds that an idle worker keeps its compiled models for the next run."""

_ONE_THREAD = dict.fromkeys(
    [
        *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA", "RAYON")),
        "VECLIB_MAXIMUM_THREADS",
        "PJRT_NPROC",
    ],
    "1",
)
# XLA compiles a loop as one kernel only while it counts the loop as small, and a sampler's is not.
# Unrolled, that kernel would overflow the processor's instruction cache.
_FUSE_LOOPS = (
    "--xla_backend_extra_options="
    "xla_cpu_small_while_loop_byte_threshold=100000000,xla_cpu_disable_loop_unrolling"
)
_READ_AT_IMPORT = ("JAX_", "XLA_", "WINDTUNNEL_", "XDG_", "HOME")
_TAIL = 2000


class Surroundings(NamedTuple):
    folder: str
    path: list[str]
    environment: dict[str, str]

    @classmethod
    def here(cls) -> "Surroundings":
        environment = {**os.environ, **_ONE_THREAD}
        if "xla_backend_extra_options" not in (flags := environment.get("XLA_FLAGS", "")):
            environment["XLA_FLAGS"] = f"{flags} {_FUSE_LOOPS}".strip()
        return cls(os.getcwd(), [os.path.abspath(entry) for entry in sys.path], environment)


class _Process:
    def __init__(self, surroundings: Surroundings) -> None:
        self.deadline = inf
        self.expired = False
        self.stderr = b""
        self._scratch = mkdtemp(prefix="windtunnel-")
        self._ended, self._lock = Event(), Lock()
        self._popen: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "windtunnel.matrix.worker", self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**surroundings.environment, "PYTHONPATH": os.pathsep.join(surroundings.path)},
            start_new_session=True,  # Ctrl-C is for the run to handle.
        )
        self._drain = Thread(target=self._keep_tail, daemon=True)
        self._drain.start()
        Thread(target=self._watch, daemon=True).start()
        atexit.register(self.end)

    def send(self, message: object) -> None:
        pickle.dump(pickle.dumps(message), self._popen.stdin)
        self._popen.stdin.flush()

    def receive(self) -> Any:
        answer = pickle.load(self._popen.stdout)
        if self.expired:
            # Its children die first, and a fit that was waiting on one may answer before it dies too.
            raise EOFError
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def reserve(self) -> bool:
        """Stop the idle clock. False if it is too late."""
        with self._lock:
            self.deadline = inf
            return not self.expired and self._popen.poll() is None

    def end(self, grace: float = 0.0) -> int:
        """Kill the process and all that it started. The grace lets one that is exiting finish."""
        with self._lock:
            if not self._ended.is_set():
                self._ended.set()
                with suppress(subprocess.TimeoutExpired):
                    self._popen.wait(grace)
                if self._popen.returncode is None:
                    kill_descendants(self._popen.pid)
                    self._popen.kill()
                with suppress(OSError, AttributeError):  # No orphans left, or no process groups here.
                    os.killpg(self._popen.pid, signal.SIGKILL)
                self._popen.wait()
                self._drain.join(1)
                for pipe in (self._popen.stdin, self._popen.stdout):
                    with suppress(OSError):
                        pipe.close()
                shutil.rmtree(self._scratch, ignore_errors=True)
                atexit.unregister(self.end)
        return self._popen.returncode

    def _keep_tail(self) -> None:
        with self._popen.stderr as stderr:
            while chunk := stderr.read1(1 << 16):
                self.stderr = (self.stderr + chunk[-_TAIL:])[-_TAIL:]

    def _watch(self) -> None:
        while not self.expired and not self._ended.wait(0.1):
            with self._lock:
                self.expired = monotonic() > self.deadline
        self.end()


class Lane:
    """Fits one task at a time. Only `close` may be called from another thread."""

    def __init__(self) -> None:
        self._process: _Process | None = None
        self._closed = False
        self._lock = Lock()
        self._run = ""
        self._started_with: object = None
        self._holds: set[str] = set()

    def fit(self, task: Task) -> list[Row]:
        """A worker may be killed from outside, so a fit is blamed only when it loses a second one."""
        rows: list[Row] = []
        suspect = None
        while remaining := task.replicates[len(rows) :]:
            process, surroundings = self._prepare(task)
            ready = False
            try:
                process.send((surroundings, self._lighten(replace(task, replicates=remaining))))
                ready = process.receive()
                for _ in remaining:
                    process.deadline = monotonic() + (task.timeout or inf)
                    rows.append(process.receive())
                process.deadline = monotonic() + LINGER
            except (InputError, KeyboardInterrupt):
                process.end()
                raise
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                code, replicate = process.end(grace=5), task.replicates[len(rows)]
                if process.expired or suspect == replicate:
                    rows.append(_lost(task, replicate, process, code, ready))
                suspect = replicate
        return rows

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._process is not None:
                self._process.end()

    def _prepare(self, task: Task) -> tuple[_Process, Surroundings | None]:
        """A live process, and the surroundings for it to take up if this run is new to it."""
        with self._lock:
            if self._closed:
                raise InterruptedError("The run has stopped.")
            alive = self._process is not None and self._process.reserve()
            if self._process is not None and alive and task.run == self._run:
                return self._process, None
            surroundings = Surroundings.here()
            fixed = {k: v for k, v in surroundings.environment.items() if k.startswith(_READ_AT_IMPORT)}
            if self._process is None or not alive or self._started_with != (task.software, fixed):
                if self._process is not None:
                    self._process.end()
                self._process, self._started_with = _Process(surroundings), (task.software, fixed)
            self._run, self._holds = task.run, set()
            return self._process, surroundings

    def _lighten(self, task: Task) -> Task:
        """Leave out the contents of parcels that the worker has opened already."""
        world, estimator = (
            replace(parcel, by_name=None, by_value=None) if parcel.key in self._holds else parcel
            for parcel in (task.world, task.estimator)
        )
        self._holds |= {world.key, estimator.key}
        return replace(task, world=world, estimator=estimator)


def _lost(task: Task, replicate: int, process: _Process, code: int, ready: bool) -> Row:
    tail = process.stderr.decode(errors="replace").strip()
    how = f"exited with status {code}" if code >= 0 else f"was killed by signal {-code}"
    if not ready:
        last_words = tail.rpartition("\n")[2]
        raise InputError(f"A worker {how} before it could fit {task.estimator.label}. {last_words}".strip())
    if process.expired:
        why = f"Timeout: no answer within {task.timeout:g} s. Raise --timeout if a fit needs longer."
        return bare_row(task.key, task.seed, replicate, "timeout", why)
    return bare_row(task.key, task.seed, replicate, "error", f"Crash: the fit's process {how}.", tail)
