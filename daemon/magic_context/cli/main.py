"""The `magic-context` command."""

import importlib
import io
import pkgutil
import sys
from pathlib import Path
from typing import Any

import click

from magic_context import __version__
from magic_context.cli import commands
from magic_context.errors import UserError

_SECTIONS = {
    "Set up": ("setup", "uninstall", "config", "doctor", "completion"),
    "Use": (),  # and every command that is not named here
    "Look after": ("status", "models", "logs", "stop", "backup", "restore", "project", "forget"),
    "For hosts": ("connect", "serve", "mcp"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        # A trailing underscore lets a module be named after a keyword.
        return sorted(module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(commands.__path__):
            if module.name.rstrip("_") == cmd_name:
                command: click.Command = importlib.import_module(f"{commands.__name__}.{module.name}").command
                command.name = cmd_name
                return command
        return None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        names = self.list_commands(ctx)
        if args[0] not in names and not args[0].startswith("-") and not ctx.resilient_parsing:
            import difflib

            close = difflib.get_close_matches(args[0], names, 1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {close[0]!r}?" if close else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        names = self.list_commands(ctx)
        others = [name for name in names if not any(name in section for section in _SECTIONS.values())]
        for title, section in _SECTIONS.items():
            found = [(name, self.get_command(ctx, name)) for name in section or others]
            if rows := [(name.ljust(10), command.get_short_help_str(200)) for name, command in found if command]:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # an ASCII locale must not turn a tick mark into a crash
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except OSError as error:
            raise click.ClickException(_in_words(error)) from error


def _in_words(error: OSError) -> str:
    try:
        Path.cwd()
    except FileNotFoundError:
        return "The current folder has been deleted. Change to another one."
    return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, "-V", "--version", message="%(prog)s %(version)s")
def cli() -> None:
    """Endless, cheaper, lossless sessions and a shared memory for coding agents.

    Start with `magic-context setup`.
    """
