from pathlib import Path

import click

from magic_context.cli import screen
from magic_context.rpc.client import call


@click.command()
@click.option("--session", metavar="ID", help="Our number for it, or the host's id.")
@click.option("--project", metavar="DIR", help="All of its sessions, memories, notes and primers.")
@click.option("--keep-memories", is_flag=True, help="Keep the memories and notes that were saved in the session.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def command(session: str | None, project: str | None, keep_memories: bool, yes: bool) -> None:
    """Delete a session or a project for good.

    It leaves every table, index, spill file and event log. Your hosts' own session files stay as they are.
    """
    from magic_context.store import backups

    if bool(session) == bool(project) or (project and keep_memories):
        raise click.UsageError("Give either --session ID, with --keep-memories if you like, or --project DIR.")
    if project and not project.startswith(("git:", "dir:")):
        project = str(Path(project).absolute())
    params = {"session": session or "", "project": project or "", "keep_memories": keep_memories}
    if not yes:
        doomed = call("forget", params | {"dry_run": True})
        screen.say((screen.tilde(doomed["name"]), "bold"))
        screen.say(f"This deletes {_listed(doomed['counts'])}.")
        screen.insist("It cannot be undone. Go ahead?", yes)
    screen.say(f"Deleted {_listed(call('forget', params)['counts'])}.", mark="ok")
    if copies := backups.existing():
        where = f"{screen.plural(len(copies), 'backup')} in {screen.tilde(copies[0].parent)}"
        screen.say(f"It may still be in {where}.", mark="warning")


def _listed(counts: dict[str, int]) -> str:
    nouns = [screen.plural(n, kind, "memories" if kind == "memory" else "") for kind, n in counts.items() if n]
    return " and ".join(filter(None, [", ".join(nouns[:-1]), *nouns[-1:]])) or "the project's name"
