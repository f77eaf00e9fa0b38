"""A traced JAX function's digest, without lowering the same computation twice."""

import os
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import jax
import numpy as np
import numpyro
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal

from windtunnel.sampling.cache import program_digest

_DERIVATIVE_RULE = "jvp_jaxpr_fun"  # A new object at each trace, so it cannot be compared.
_LIBRARIES = tuple(f" at {Path(library.__file__ or '').parent}{os.sep}" for library in (jax, numpyro))
_CALLBACK = re.compile(r"custom_call @\w*callback")


@dataclass(frozen=True)
class _Trace:
    contents: Hashable
    lower: Callable[[], Any] = field(compare=False)


def traced_digest(traced: Any, lower: Callable[[], Any] | None = None) -> str:
    """`program_digest` of `jax.jit(f).trace(...)`, or of what `lower` makes of `f`, such as its gradient.

    Lowering costs twice what tracing does, so it is skipped for a trace that equals an earlier one in every
    operation, parameter and constant. Whatever cannot be shown equal is lowered again.
    """
    lower = lower or traced.lower
    try:
        contents = (traced.in_tree, traced.out_tree, _contents(traced.jaxpr))
        hash(contents)
    except TypeError:
        return _digest(lower())
    return _lowered_digest(_Trace(contents, lower))


@lru_cache(maxsize=16)
def _lowered_digest(trace: _Trace) -> str:
    return _digest(trace.lower())


def _digest(lowered: Any) -> str:
    # The text only numbers a callback, so it cannot show that two programs call the same function.
    return uuid4().hex if _CALLBACK.search(lowered.as_text()) else program_digest(lowered)


def _contents(value: Any) -> Hashable:
    """Programs and numbers by what they hold now. Any other parameter by the equality that JAX gives it."""
    if isinstance(value, ClosedJaxpr):
        return _operations(value.jaxpr), *map(_numbers, value.consts)
    if isinstance(value, Jaxpr):
        return _operations(value)
    if isinstance(value, tuple | list):
        return type(value), *map(_contents, value)
    kind: Any = type(value)
    return kind, _numbers(value) if isinstance(value, float | np.ndarray) else value


def _operations(jaxpr: Any) -> Hashable:
    places: dict[Any, int] = {}

    def named(variables: Any) -> Hashable:
        return tuple(
            (one.aval, _numbers(one.val) if isinstance(one, Literal) else places.setdefault(one, len(places)))
            for one in variables
        )

    def parameters(step: Any) -> Hashable:
        if _DERIVATIVE_RULE in step.params and not _has_library_rule(step.params):
            raise TypeError("A user's own derivative rule may have been edited.")
        kept = (name for name in step.params if name != _DERIVATIVE_RULE)
        return tuple((name, _contents(step.params[name])) for name in kept)

    given = named(jaxpr.constvars), named(jaxpr.invars)
    steps = [
        (step.primitive, named(step.invars), named(step.outvars), parameters(step)) for step in jaxpr.eqns
    ]
    return given, tuple(steps), named(jaxpr.outvars)


def _has_library_rule(parameters: Any) -> bool:
    parts = parameters[_DERIVATIVE_RULE], parameters["call_jaxpr"].jaxpr
    return all(any(place in str(part.debug_info.func_src_info) for place in _LIBRARIES) for part in parts)


def _numbers(value: Any) -> Hashable:
    array = np.asarray(value)
    if array.dtype == object:
        raise TypeError("Its bytes would be an address, not its contents.")
    return array.dtype, array.shape, sha256(array.tobytes()).digest()
