"""Compiled programs kept between processes.

JAX's own cache is a global setting, which a library must leave alone. An entry's key is the lowered
program itself, so an edited model can never meet an old one.
"""

import os
import pickle
import platform
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import jax
import jaxlib
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from numpy._core._multiarray_umath import __cpu_features__
from platformdirs import user_cache_path

MOST_BYTES = 256 * 2**20
_OPTIONS = {"xla_cpu_prefer_vector_width": 512}  # Where the processor has them.
_DIGEST_BYTES = sha256().digest_size


def compile_cached(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    # With unused arguments pruned, two programs that read different arguments could share one text.
    lowered = jax.jit(function, keep_unused=True).lower(*arguments)
    folder = _private_folder()
    # A callback is an address in this process.
    if folder is None or "callback" in lowered.as_text():
        return lowered.compile(_OPTIONS)
    device = jax.devices()[0]
    machine = (platform.machine(), __cpu_features__, device.device_kind, os.environ.get("XLA_FLAGS"))
    key = repr((program_digest(lowered), jaxlib.__version__, _OPTIONS, machine))
    path = folder / f"{sha256(key.encode()).hexdigest()}.xla"
    with suppress(OSError):
        entry = path.read_bytes()
        if sha256(entry[_DIGEST_BYTES:]).digest() == entry[:_DIGEST_BYTES]:
            path.touch()
            program = pickle.loads(entry[_DIGEST_BYTES:])
            return deserialize_and_load(
                program, lowered.in_tree, lowered.out_tree, execution_devices=[device]
            )
    compiled = lowered.compile(_OPTIONS)
    with suppress(OSError):
        _store(path, pickle.dumps(serialize(compiled)[0]))
    return compiled


def program_digest(lowered: Any) -> str:
    """Of all that a program computes. JAX keeps large constants out of its text."""
    constants = [np.asarray(constant).tobytes() for constant in lowered._lowering.const_args]
    return sha256(b"".join([lowered.as_text().encode(), *constants])).hexdigest()


def _private_folder() -> Path | None:
    """Entries are code that will run, so a folder that another user could write to is not used."""
    folder = Path(os.environ.get("WINDTUNNEL_CACHE_DIR") or user_cache_path("windtunnel")) / "programs"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    shared = hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o022)
    return None if shared else folder


def _store(path: Path, program: bytes) -> None:
    draft = path.with_name(f"{uuid4().hex}.xla")
    draft.write_bytes(sha256(program).digest() + program)
    draft.replace(path)
    kept = 0
    for entry in sorted(path.parent.glob("*.xla"), key=lambda entry: -entry.stat().st_mtime):
        kept += entry.stat().st_size
        if kept > MOST_BYTES:
            entry.unlink()
