"""A user's NumPyro model as an estimator."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache, partial
from typing import Any

import cloudpickle
import jax
import numpy as np
import pandas as pd
from numpyro import handlers
from numpyro.infer import init_to_feasible
from numpyro.infer.util import log_density

from windtunnel.core.data import Data, MediaData
from windtunnel.core.errors import EstimatorOutputError, InputError, suggestion, unknown
from windtunnel.core.result import Result, Skip
from windtunnel.models.adapters.jax_trace import traced_digest
from windtunnel.sampling.sampler import NotTraceable, sample
from windtunnel.sampling.stock import sample_stock

Draws = dict[str, np.ndarray]


@dataclass(frozen=True)
class NumPyroModel:
    """Samples `model(**arguments(data))`, compiling once for every data set of the same shape.

    `estimands` maps each estimand to a site's name, or is a function of (draws, data) that returns each
    estimand's draws; `draws` is laid out as `MCMC.get_samples()`. A kind such as `"roas"`, with one column
    a channel, stands for `roas[X]` of every channel. `static` names the arguments that set shapes or
    branches.
    """

    model: Callable[..., Any]
    arguments: Callable[[Any], Mapping[str, Any] | Skip]
    estimands: Mapping[str, str] | Callable[[Draws, Any], Mapping[str, Any]]
    _: KW_ONLY
    static: Collection[str] = ()

    def __post_init__(self) -> None:
        if not (callable(self.model) and callable(self.arguments)):
            raise InputError("NumPyroModel takes a model, then a function from data to its arguments.")
        if isinstance(self.static, str):
            raise InputError(f"`static` is a list of argument names: write static=[{self.static!r}].")

    @property
    def __name__(self) -> str:
        """The label in tables."""
        function = getattr(self.model, "func", getattr(self.model, "fn", self.model))
        return getattr(function, "__name__", type(function).__name__)

    def __call__(self, data: Data, seed: int) -> Result | Skip:
        arguments = self.arguments(data)
        if isinstance(arguments, Skip):
            return arguments
        static, traced = self._split(arguments)
        model = _snapshot(partial(self.model, **static))
        quantities = partial(self._quantities, data)
        try:
            slot = _slot(_fingerprint(model, traced))
            slot.model = model
            return sample(slot, traced, seed, quantities=quantities, thorough=data.thorough).result()
        except NotTraceable as error:
            note = _stock_note(self.__name__, error, traced)
        posterior = sample_stock(model, traced, seed, quantities=quantities, thorough=data.thorough)
        return posterior.result(notes=[note])

    def _split(self, arguments: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments that are compiled in, and those that change from fit to fit."""
        if not isinstance(arguments, Mapping):
            raise EstimatorOutputError(
                f"`arguments` returned {type(arguments).__name__}; expected a dict of keyword arguments."
            )
        for name in set(self.static) - set(arguments):
            raise unknown("static argument", name, arguments)
        static, traced = {}, {}
        for name, value in arguments.items():
            if name in self.static or isinstance(value, str) or callable(value):
                static[name] = value
            else:
                traced[name] = value.to_numpy() if isinstance(value, pd.Series | pd.DataFrame) else value
        return static, traced

    def _quantities(self, data: Data, sites: Draws) -> Draws:
        chains, length = next(iter(sites.values())).shape[:2]
        count = chains * length
        draws = {name: np.reshape(site, (count, *site.shape[2:])) for name, site in sites.items()}
        if callable(self.estimands):
            found = self.estimands(draws, data)
        else:
            for site in set(self.estimands.values()) - set(draws):
                raise unknown("site", site, draws)
            found = {name: draws[site] for name, site in self.estimands.items()}
        if not (isinstance(found, Mapping) and found):
            raise EstimatorOutputError(f"`estimands` must give a dict such as {{{data.main[0]!r}: draws}}.")
        quantities: Draws = {}
        for name, values in found.items():
            quantities |= _by_estimand(name, np.asarray(values, dtype=np.float64), count, data)
        return {name: values.reshape(chains, length) for name, values in quantities.items()}


def _by_estimand(name: str, values: np.ndarray, count: int, data: Data) -> Draws:
    per_channel = [f"{name}[{channel}]" for channel in data.channels] if isinstance(data, MediaData) else []
    if name in data.estimands:
        names, expected = [name], f"({count},), one number a draw"
    elif any(estimand in data.estimands for estimand in per_channel):
        names, expected = per_channel, f"({count}, {len(per_channel)}), a draw by a channel"
    else:
        raise EstimatorOutputError(f"Unknown estimand {name!r}. {suggestion(str(name), data.estimands)}")
    if values.shape[:1] != (count,) or values.size != count * len(names):
        raise EstimatorOutputError(f"{name} has shape {values.shape}; expected {expected}.")
    if not np.isfinite(values).all():
        raise EstimatorOutputError(f"Some draws of {name} are NaN or infinite; expected finite numbers.")
    columns = zip(names, values.reshape(count, -1).T, strict=True)
    return {estimand: column for estimand, column in columns if estimand in data.estimands}


class _Slot:
    """One stable identity, which the sampler compiles once, for all copies of one computation."""

    model: Callable[..., Any]

    def __call__(self, **arguments: Any) -> Any:
        return self.model(**arguments)


@lru_cache(maxsize=64)
def _slot(fingerprint: str) -> _Slot:
    return _Slot()


def _snapshot(model: Callable[..., Any]) -> Callable[..., Any]:
    """JAX remembers arrays and helpers by identity, so only a copy shows it an edit made in place."""
    try:
        return cloudpickle.loads(cloudpickle.dumps(model))
    except Exception:
        return model


def _fingerprint(model: Callable[..., Any], arguments: Mapping[str, Any]) -> str:
    """A digest of what the model computes now, constants included.

    The function's identity would not do: it changes with each unpickling, and it stays the same when a
    global or a helper changes. It is the gradient that is lowered, as only that holds derivative rules.
    """

    def density_and_sites(shift: jax.Array, key: jax.Array, arguments: Mapping[str, Any]) -> Any:
        def start(site: dict[str, Any]) -> Any:
            value = init_to_feasible(site)
            return None if value is None else value + shift

        started = handlers.substitute(handlers.seed(model, key), substitute_fn=start)
        density, trace = log_density(started, (), arguments, {})
        kept = ("sample", "deterministic")
        return density, {name: site["value"] for name, site in trace.items() if site["type"] in kept}

    given = 0.0, jax.random.key(0), dict(arguments)
    gradient = jax.jit(jax.value_and_grad(density_and_sites, has_aux=True), keep_unused=True)
    try:
        traced = jax.jit(density_and_sites, keep_unused=True).trace(*given)
        return traced_digest(traced, lambda: gradient.lower(*given))
    except Exception as error:
        # Tracers fail as many types of error. A plain bug is raised again by the stock sampler.
        raise NotTraceable(str(error)) from error


def _stock_note(name: str, error: NotTraceable, traced: Mapping[str, Any]) -> str:
    suspects = [key for key, value in traced.items() if not isinstance(value, float | np.ndarray | jax.Array)]
    mend = f"try static={suspects}" if suspects else "use jax.numpy on its arguments and never branch on them"
    cause = str(error).partition("\n")[0].rstrip(".")
    return f"{name} ran under stock MCMC, which compiles for every fit ({cause}). To compile once, {mend}."
