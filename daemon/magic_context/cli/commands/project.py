from pathlib import Path

import click

from magic_context.cli import screen
from magic_context.rpc.client import call


def _where(name: str) -> dict[str, str]:
    if name.startswith(("git:", "dir:")):
        return {"project": name}
    if not Path(name).is_dir():
        raise click.UsageError(f"There is no folder {name}. For a project whose folder is gone, give its id.")
    return {"directory": str(Path(name).resolve())}


@click.group(invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """See which folders are one project, and join or split projects."""
    if context.invoked_subcommand is None:
        context.invoke(list_projects)


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_projects(as_json: bool) -> None:
    """Show each project with its folders, the latest used first."""
    projects = call("project.list")
    if as_json:
        screen.print_json(projects)
        return
    for project in projects:
        counts = screen.plural(project["sessions"], "session"), screen.plural(project["memories"], "memory", "memories")
        screen.say((Path(project["root"]).name or "/", "bold"), f"  {', '.join(counts)}  ", (project["id"], "dim"))
        for folder in project["folders"]:
            origin = "" if folder["origin"] == folder["root"] else f"  {screen.tilde(folder['origin'])}"
            gone = "" if Path(folder["root"]).is_dir() else " (gone)"
            screen.say(screen.tilde(folder["root"]) + gone, (origin, "dim"), indent=2)
    if not projects:
        click.echo("No projects yet. A folder becomes one when a host starts there.")


@command.command()
@click.argument("first")
@click.argument("second", required=False)
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def join(first: str, second: str | None, yes: bool) -> None:
    """Make two projects one, with all their sessions and memories.

    Each is a folder, or an id from `project list`. With only one, the other is the project that you are in.
    """
    kept, other = (_where(first), _where(second)) if second else (_where("."), _where(first))
    names = " and ".join(screen.tilde(name) for where in (kept, other) for name in where.values())
    screen.insist(f"{names} will see each other's sessions and memories. Go ahead?", yes)
    call("project.join", kept | {"other": other})
    screen.say(f"{names} are one project now.", mark="ok")


@command.command()
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False, resolve_path=True))
def split(folder: str) -> None:
    """Give a clone, a worktree or a joined repository a project of its own.

    It takes along the sessions that ran in it, and what was saved there. Without FOLDER, it is the one that you are in.
    """
    done = call("project.split", {"directory": folder})
    screen.say(f"{screen.tilde(done['root'])} is a project of its own now.", mark="ok")
    if done["copied"]:
        text = f"Nothing says where {done['copied']:,} of the memories, notes and primers were made, so both have them."
        screen.say(*screen.prose(f"{text} See `magic-context memory list`."), mark="warning")
