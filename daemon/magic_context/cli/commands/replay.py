from pathlib import Path
from typing import get_args

import click

from magic_context.config.context import Strategy


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path), metavar="[FILE]...")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--strategy", type=click.Choice(get_args(Strategy)), help="Try this compaction.strategy.")
@click.option("--window", type=click.IntRange(8000), help="Context window, if not that of the session's model.")
@click.option("--expire-cache", is_flag=True, help="Let pauses lose the cache in a file that records no usage.")
def command(
    files: tuple[Path, ...], as_json: bool, strategy: Strategy | None, window: int | None, expire_cache: bool
) -> None:
    """Estimate what we would have saved on a past session.

    FILE is a host's session file; without one, your most recent sessions are used. It runs the real planner with no
    host and no model, and changes no stored data. The host's side is the usage that the file records, or with
    --window an estimate.
    """
    from magic_context.cli import replays

    replays.run(files, replays.Options(strategy, window, expire_cache), as_json)
