"""A NumPyro model as compiled functions of its data, built once per model and shape."""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import Any

import jax
import numpy as np
from jax.flatten_util import ravel_pytree
from numpyro import handlers
from numpyro.distributions.transforms import biject_to
from numpyro.infer import init_to_feasible
from numpyro.infer.util import constrain_fn, potential_energy

from windtunnel.core.arrays import Floats
from windtunnel.sampling import hmc
from windtunnel.sampling.cache import compile_cached

Model = Callable[..., Any]


class NotTraceable(Exception):
    """The model needs concrete values of its arguments, or has a discrete latent site."""


class Compiled:
    """A function compiled at its first call, for those shapes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._compiled: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._compiled is None:
            self._compiled = compile_cached(self._function, arguments)
        return jax.tree.map(np.asarray, self._compiled(*arguments))


class Program:
    """A model over one flat vector of unconstrained parameters."""

    def __init__(self, model: Model, static: Mapping[str, Hashable], shapes: Mapping[str, Any]) -> None:
        self._model = lambda **arguments: model(**arguments, **static)
        try:
            latent = jax.eval_shape(self._latent, shapes)
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError, TypeError) as error:
            raise NotTraceable(str(error).splitlines()[0]) from error
        flat, self._unravel = ravel_pytree({name: np.zeros(x.shape, x.dtype) for name, x in latent.items()})
        self._shapes = {name: latent[name].shape for name in sorted(latent)}
        self.size, self.dtype = flat.size, flat.dtype
        self.advance = Compiled(lambda data, *rest: hmc.advance(lambda x: self.potential(x, data), *rest))
        self.sites = Compiled(lambda data, xs: jax.lax.map(lambda x: self.constrain(x, data), xs))
        self.slope = Compiled(lambda data, x: jax.value_and_grad(self.potential)(x, data))
        self.expand = Compiled(self._expand)

    def flatten(self, values: Mapping[str, Any]) -> Floats:
        """Unconstrained values by site as a position. Sites left out are zero."""
        parts = [
            np.broadcast_to(values.get(name, 0.0), shape).ravel() for name, shape in self._shapes.items()
        ]
        return np.concatenate(parts, dtype=np.float64)

    def _expand(self, arguments: Mapping[str, Any], position: jax.Array) -> tuple[Any, ...]:
        """The energy, its gradient and Hessian, and the sites at one position."""

        def slope(position: jax.Array) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
            energy, gradient = jax.value_and_grad(self.potential)(position, arguments)
            return gradient, (energy, gradient)

        hessian, (energy, gradient) = jax.jacfwd(slope, has_aux=True)(position)
        return energy, gradient, hessian, self.constrain(position, arguments)

    def potential(self, position: jax.Array, arguments: Mapping[str, Any]) -> jax.Array:
        return potential_energy(self._model, (), arguments, self._unravel(position))

    def constrain(self, position: jax.Array, arguments: Mapping[str, Any]) -> dict[str, jax.Array]:
        return constrain_fn(self._model, (), arguments, self._unravel(position), return_deterministic=True)

    def _latent(self, arguments: Mapping[str, Any]) -> dict[str, jax.Array]:
        started = handlers.substitute(handlers.seed(self._model, 0), substitute_fn=init_to_feasible)
        latent = {}
        for name, site in handlers.trace(started).get_trace(**arguments).items():
            if site["type"] == "sample" and not site["is_observed"]:
                if site["fn"].support.is_discrete:
                    raise NotTraceable(f"The site {name!r} is discrete.")
                latent[name] = biject_to(site["fn"].support).inv(site["value"])
        return latent


@jax.jit
def on_device(arguments: dict[str, Any]) -> dict[str, Any]:
    """As `jax.device_put`, in half its time."""
    return arguments


def program_for(model: Model, static: Mapping[str, Hashable], arguments: Mapping[str, Any]) -> Program:
    leaves, structure = jax.tree.flatten(arguments)
    shapes = tuple(jax.ShapeDtypeStruct(x.shape, x.dtype, weak_type=x.weak_type) for x in leaves)
    return _program(model, tuple(static.items()), structure, shapes, jax.config.jax_enable_x64)


@lru_cache(maxsize=32)
def _program(model: Model, static: tuple, structure: Any, shapes: tuple, _x64: bool) -> Program:
    return Program(model, dict(static), structure.unflatten(shapes))
