"""`windtunnel merge`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from windtunnel.cli import options
from windtunnel.cli.run import show


def command(
    folders: Annotated[list[Path], Argument(help="The folder of each shard.")],
    out: options.Out = None,
    replace: options.Replace = False,
) -> None:
    """Join the shards of one run, and score the whole."""
    from windtunnel.api.running import merge

    show(merge(folders, out, replace=replace, keep_records=False))
