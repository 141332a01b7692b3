"""`memory share` and `memory sync`, and how their outcome is drawn."""

from pathlib import Path
from typing import Any

import click

from magic_context.cli import options, screen
from magic_context.cli.screen import plural
from magic_context.errors import UserError
from magic_context.memory.team import folder
from magic_context.rpc.client import call

_MOST_NAMED = 10


def _ids(numbers: list[int]) -> str:
    more = f" and {len(numbers) - _MOST_NAMED:,} more" if numbers[_MOST_NAMED:] else ""
    return ", ".join(f"#{number}" for number in numbers[:_MOST_NAMED]) + more


def _draw(report: dict[str, Any]) -> None:
    by = f" by {', '.join(report['authors'])}" if report["authors"] else ""
    done = [
        report["added"]
        and f"Read {plural(len(report['added']), 'new memory', 'new memories')}{by}: {_ids(report['added'])}.",
        report["changed"] and f"Changed by their files: {_ids(report['changed'])}.",
        report["archived"] and f"Archived by their files: {_ids(report['archived'])}.",
        report["written"] and f"Wrote {plural(len(report['written']), 'file')} for you to review and commit.",
        report["removed"] and f"Removed {plural(len(report['removed']), 'file')}, of memories that are now private.",
    ]
    notes = [
        report["behind"]
        and f"This branch has an old version of {plural(len(report['behind']), 'file')}. The newer one stays in use.",
        report["waiting"]
        and f"Changes to {_ids(report['waiting'])} are written once a checkout has the latest version of their files.",
        report["missing"]
        and f"No checkout has the files of {_ids(report['missing'])}. They may be on another branch, and stay in use. "
        "`magic-context memory sync --write-missing` writes them here.",
        *(f"git is at work in {root}, so nothing is written there for now." for root in report["busy"]),
    ]
    for text in filter(None, done):
        screen.finding("ok", text)
    for text in filter(None, notes):
        screen.finding("note", text)
    for text in report["warnings"]:
        screen.finding("warning", text)
    for problem in report["problems"]:
        screen.finding("error", problem["text"])
    if not any([*done, *notes, report["warnings"], report["problems"]]):
        screen.finding("ok", "The memories and their files are in step.")


def _draw_preview(preview: dict[str, Any]) -> None:
    memories, place = preview["memories"], screen.tilde(preview["folder"])
    if memories:
        screen.say(
            f"{plural(len(memories), 'memory', 'memories')} will be written to {place} (author: {preview['user']}):"
        )
    for memory in memories:
        screen.say(
            f"#{memory['id']:<4} ",
            (f"{memory['category'] or '-':<13} ", "cyan"),
            " ".join(memory["content"].split()),
            indent=2,
        )
    if preview["files"]:
        screen.say(f"{plural(preview['files'], 'file')} in {place} will be read, and shown to your agents as memories.")
    screen.say(
        f"From now on, this project's memories are kept in step with the files in {place}. "
        "Nothing is committed or pushed for you."
    )
    kept = f" ({preview['kept_here']:,} now)" if preview["kept_here"] else ""
    screen.say(
        *screen.prose(
            f"Conversations, notes, and global and private memories{kept} stay on this machine. "
            "`magic-context memory edit ID --private` keeps one back."
        )
    )
    if preview["warning"]:
        screen.finding("warning", preview["warning"])


@click.command()
@options.project
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--off", is_flag=True, help="Stop sharing. Memories and files both stay.")
def share(project: str | None, yes: bool, off: bool) -> None:
    """Share this project's memories through its git repository.

    Each memory is also kept as a file in .magic-context/memory/, and the files that others commit are read. This shows
    what will be written, and asks first.
    """
    where = options.where(project)
    if off:
        call("sharing.stop", where)
        click.echo("Sharing is off on this machine. Your memories and the files stay as they are.")
        return
    if call("sharing.state", where)["shared"]:
        click.echo("Sharing is already on.")
    else:
        _draw_preview(call("sharing.preview", where))
        screen.insist("Share them?", yes)
    _draw(call("sharing.start", where))


@click.command()
@options.project
@click.option("--write-missing", is_flag=True, help="Also write the files that no checkout has any more.")
@options.as_json
def sync(project: str | None, write_missing: bool, as_json: bool) -> None:
    """Bring shared memories and their files into step now.

    The daemon does this by itself while it runs. The status is 1 if a file had to be skipped.
    """
    report = call("sharing.sync", options.where(project) | {"write_missing": write_missing})
    if as_json:
        screen.print_json(report)
    else:
        _draw(report)
    if report["problems"]:
        raise UserError(f"{plural(len(report['problems']), 'problem')}; the rest is in step, and nothing is lost.")


def unread_here(shared: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The memory files around the working directory, unless they are in one of the `shared` checkouts."""
    for root in (here := Path.cwd(), *here.parents):
        if files := folder.count(str(root)):
            return None if any(one["root"] == str(root) for one in shared) else {"root": str(root), "files": files}
        if (root / ".git").exists():
            break
    return None
