import contextlib
import signal

import click

from magic_context.errors import UserError


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--host", help="The adapter that provides the gateway. Default: the program's own, else ck-mc.")
@click.argument("program", nargs=-1, type=click.UNPROCESSED)
def command(host: str | None, program: tuple[str, ...]) -> None:
    """Start a host behind the gateway: magic-context run -- claude

    PROGRAM is Claude Code or Codex with its arguments, or any harness that reads ANTHROPIC_BASE_URL or
    OPENAI_BASE_URL. Its terminal, signals and exit status pass through, and none of its settings are changed.
    """
    from magic_context import adapter

    if not program:
        raise click.UsageError("Name the program to start, as in `magic-context run -- claude`.")
    chosen = adapter.load(host or _host_of(program))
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


def _host_of(command: tuple[str, ...]) -> str:
    """The host that is named first: `claude -p codex` starts Claude Code."""
    from magic_context import adapter, wiring

    hosts = (host for host in adapter.installed() if host.program)
    starts = [(wiring.arguments_start(command, host.program), host.name) for host in hosts]
    return min((start for start in starts if start[0]), default=(0, "ck-mc"))[1]
