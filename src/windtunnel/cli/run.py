"""`windtunnel run`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from windtunnel.cli import options
from windtunnel.core.errors import InputError

if TYPE_CHECKING:
    from windtunnel.matrix.results import Results


def command(
    suite: Annotated[
        str | None, Argument(help="A suite's name or .toml file. Without it or --world: `default`.")
    ] = None,
    world: Annotated[list[str] | None, Option(help=f"{options.WORLD_FORMS} Repeatable.")] = None,
    estimator: Annotated[list[str] | None, Option(help=f"{options.ESTIMATOR_FORMS} Repeatable.")] = None,
    replicates: Annotated[
        int | None, Option(help="Replicates a cell (100), or a suite's first look.", show_default=False)
    ] = None,
    seed: options.Seed = 0,
    out: options.ResumableOut = None,
    workers: options.Workers = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Take one share; `merge` joins them.")] = None,
    scheduler: options.Scheduler = None,
    timeout: Annotated[float | None, Option(help="Seconds that one fit may take (900).")] = None,
    level: Annotated[float, Option(help="The share that intervals should hold.")] = 0.9,
    resume: options.Resume = False,
    replace: options.Replace = False,
) -> None:
    """Fit estimators to many seeded copies of worlds, and score them."""
    from windtunnel.api.running import run
    from windtunnel.api.suites import run_suite

    if suite and world:
        raise InputError(f"Give the suite {suite!r} or --world, not both.")
    given = {"replicates": replicates, "timeout": timeout}
    chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    chosen |= {"seed": seed, "out": out or True, "workers": workers, "shard": shard, "scheduler": scheduler}
    chosen |= {"level": level, "resume": resume, "replace": replace, "estimators": estimator or None}
    chosen["keep_records"] = False
    show(run(world, **chosen) if world else run_suite(suite or "default", **chosen))


def show(results: "Results") -> None:
    """Print the matrix, and exit with 1 unless every expectation holds."""
    from windtunnel.report.matrix import print_matrix

    print_matrix(results)
    print(f"Results are in {results.folder}")
    if not results.passed:
        raise typer.Exit(1)
