import json
import time
from pathlib import Path

import click

from magic_context import paths
from magic_context.cli import screen

_project = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False),
    default=".",
    metavar="DIR",
    help="The project whose file is overlaid. Default: the current folder's.",
)


@click.group()
def command() -> None:
    """Show, check and change the settings."""


@command.command()
@_project
@click.option("--json", "as_json", is_flag=True, help="Print just the values.")
@click.option("--changed", is_flag=True, help="Leave out the keys that are at their default.")
def show(project: str, as_json: bool, changed: bool) -> None:
    """Show the settings in force, and where each comes from.

    Secrets are masked.
    """
    from magic_context.config import editing, keys
    from magic_context.config.live import Config

    resolved = Config().resolve(project)
    settings = {name: s for name, s in editing.describe(resolved).items() if not changed or s.source != "default"}
    for problem in resolved.problems:
        click.echo(f"{problem.level}: {problem.text}", err=True)
    if as_json:
        screen.print_json(keys.nest({name: setting.value for name, setting in settings.items()}))
        return
    for who, layer in zip(("user", "project"), resolved.layers, strict=False):
        screen.say(f"{who:<8}", screen.tilde(layer.path), ("" if layer.path.exists() else "  (no such file)", "dim"))
    screen.say()
    width = max((len(setting.key) for setting in settings.values()), default=0)
    for setting in settings.values():
        style = "dim" if setting.source == "default" else "bold green"
        value = json.dumps(setting.value, ensure_ascii=False)
        screen.say(f"{setting.key:<{width}}  ", (f"{setting.source:<7}", style), "  ", (value, "cyan"))


@command.command()
@_project
@click.option("--strict", is_flag=True, help="Fail on warnings too, such as an unknown key.")
def check(project: str, strict: bool) -> None:
    """Check your file and the project's, and the models that they name. Fails on an error."""
    from magic_context.cli import checks
    from magic_context.config.live import Config
    from magic_context.models import failures

    resolved = Config().resolve(project)
    checks.ask_hosts_about_models()
    failing = failures.caused_by_settings(resolved.settings, time.time())
    for failure in failing:
        screen.say(*screen.prose(f"warning: {failure.text} {failure.remedy}"), mark="warning")
    for layer in resolved.layers:
        for problem in layer.problems:
            screen.say(f"{problem.level}: {problem.text}", mark=problem.level)
        if not layer.problems and layer.path.exists() and not (failing and layer is resolved.layers[0]):
            screen.say(f"{screen.tilde(layer.path)} is fine.", mark="ok")
    if not resolved.problems and not any(layer.path.exists() for layer in resolved.layers):
        screen.say("There is no config file, so the defaults apply.", mark="ok")
    if (strict and failing) or any(strict or problem.level == "error" for problem in resolved.problems):
        raise SystemExit(1)


@command.command()
@click.option("--project", is_flag=True, help="The current project's file instead.")
def path(project: bool) -> None:
    """Print where your config file is."""
    from magic_context.config.live import project_file

    click.echo(project_file(str(Path.cwd())) if project else paths.config_file())


def _complete_key(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from magic_context.config import keys

    names = (".".join(key.name) for key in keys.every().values() if not key.section and keys.ANY not in key.name)
    return [name for name in names if name.startswith(start)]


@command.command("set", context_settings={"ignore_unknown_options": True})  # a value may start with a dash
@click.argument("key", shell_complete=_complete_key)
@click.argument("value")
def set_key(key: str, value: str) -> None:
    """Set a key in your file, keeping its comments.

    VALUE is written as in the file. A single text needs no quotes. null puts the key back to its default.
    """
    from magic_context.config import editing, keys

    found = keys.find(keys.split(key))
    editing.change({key: value and editing.typed(key, value)})
    later = " It applies when a host restarts." if found and found.has("restart") else ""
    screen.say(f"Saved in {screen.tilde(paths.config_file())}.{later}", mark="ok")
