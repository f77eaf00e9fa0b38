import jax
import jax.numpy as jnp
import numpy as np
import pytest

from windtunnel.models.adapters import jax_trace
from windtunnel.sampling.cache import program_digest


def traced(*, step=0.5, entry=1.0, axis=0, swap=False, name="total", branch=jnp.sin, dtype=np.float32):
    weights = np.where(np.arange(3000) == 1500, entry, 1.0)

    def function(x, y):
        carried = jax.lax.scan(lambda total, row: (step * total + row @ weights, None), 0.0, x)[0]
        chosen = jax.lax.cond(carried > 0, branch, jax.nn.relu, carried)
        first, second = (y, chosen) if swap else (chosen, y)
        return {name: first - second + jnp.cumsum(x, axis).sum()}

    return jax.jit(function, keep_unused=True).trace(np.ones((2, 3000), dtype), np.float32(1))


def test_an_equal_trace_is_not_lowered_again(monkeypatch):
    first = jax_trace.traced_digest(traced())
    monkeypatch.setattr(jax_trace, "program_digest", lambda lowered: pytest.fail("lowered again"))
    assert jax_trace.traced_digest(traced()) == first


@pytest.mark.parametrize(
    "edit",
    [
        {"step": 0.6},
        {"entry": 2.0},
        {"axis": 1},
        {"swap": True},
        {"name": "sum"},
        {"branch": jnp.cos},
        {"dtype": np.int32},
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_any_edit_gets_the_digest_of_its_own_program(edit):
    before = jax_trace.traced_digest(traced())
    assert before != jax_trace.traced_digest(traced(**edit)) == program_digest(traced(**edit).lower())


def test_a_constant_that_has_no_bytes_is_lowered_each_time():
    def noisy(seed):
        key = jax.random.key(seed)
        return jax.jit(lambda x: x + jax.random.normal(key)).trace(1.0)

    assert jax_trace.traced_digest(noisy(0)) != jax_trace.traced_digest(noisy(1))
