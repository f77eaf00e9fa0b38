"""A traced JAX function's digest, without lowering the same computation twice."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from typing import Any

import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal

from windtunnel.sampling.cache import program_digest

# A new object at each trace, and no part of the function's value or of its lowered text.
_DERIVATIVE_RULE = ("custom_jvp_call", "jvp_jaxpr_fun")


@dataclass(frozen=True)
class _Trace:
    contents: Hashable
    traced: Any = field(compare=False)


def traced_digest(traced: Any) -> str:
    """`program_digest` of `jax.jit(f).trace(...)`.

    Lowering costs twice what tracing does, so it is skipped for a trace that equals an earlier one in every
    operation, parameter and constant. Whatever cannot be shown equal is lowered again.
    """
    try:
        contents = (traced.in_tree, traced.out_tree, _contents(traced.jaxpr))
        hash(contents)
    except TypeError:
        return program_digest(traced.lower())
    return _lowered_digest(_Trace(contents, traced))


@lru_cache(maxsize=16)
def _lowered_digest(trace: _Trace) -> str:
    return program_digest(trace.traced.lower())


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
        kept = (name for name in step.params if (step.primitive.name, name) != _DERIVATIVE_RULE)
        return tuple((name, _contents(step.params[name])) for name in kept)

    given = named(jaxpr.constvars), named(jaxpr.invars)
    steps = [
        (step.primitive, named(step.invars), named(step.outvars), parameters(step)) for step in jaxpr.eqns
    ]
    return given, tuple(steps), named(jaxpr.outvars)


def _numbers(value: Any) -> Hashable:
    array = np.asarray(value)
    if array.dtype == object:
        raise TypeError("Its bytes would be an address, not its contents.")
    return array.dtype, array.shape, sha256(array.tobytes()).digest()
