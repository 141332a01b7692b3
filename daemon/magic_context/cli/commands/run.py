import contextlib
import signal

import click

from magic_context.errors import UserError


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--host", default="ck-mc", show_default=True, help="The adapter that provides the gateway.")
@click.argument("program", nargs=-1, type=click.UNPROCESSED)
def command(host: str, program: tuple[str, ...]) -> None:
    """Start a host behind the gateway: magic-context run -- claude

    PROGRAM is Claude Code with its arguments, or any harness that reads ANTHROPIC_BASE_URL. Its terminal, signals and
    exit status pass through, and none of its settings are changed.
    """
    from magic_context import adapter

    if not program:
        raise click.UsageError("Name the program to start, as in `magic-context run -- claude`.")
    chosen = adapter.load(host)
    if not chosen.launch:
        raise UserError(
            f"{chosen.title} needs no gateway. Run `magic-context setup --host {host}` and start it as usual."
        )
    status = chosen.launch(program)
    if status < 0:  # end as the host did, so that the shell reports the same
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    raise SystemExit(status)
