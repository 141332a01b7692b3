import contextlib
import json
import re
from pathlib import Path
from typing import Any

import click

from magic_context.cli import options, screen, sharing
from magic_context.errors import UserError
from magic_context.rpc.client import Refused, call

_MARKDOWN = (".md", ".markdown")
_category = click.option(
    "--category",
    help="PROJECT_RULES, ARCHITECTURE, CONSTRAINTS, CONFIG_VALUES or NAMING; or none, to leave it to search.",
)
_importance = click.option(
    "--importance", type=click.IntRange(1, 100), help="Decides which are shown when not all fit."
)


def _line(memory: dict[str, Any], everywhere: bool = False) -> str:
    marks: list[Any] = [
        memory["status"] != "active" and memory["status"],
        memory["scope"] != "project" and memory["scope"],
        memory["read_only"] and "shared",
        memory["author"] and f"from {memory['author']}",
        memory["private"] and "private",
        memory["untrusted"] and "untrusted",
        memory.get("stale", "").strip("[]"),
        everywhere and memory["project"],
    ]
    kind = memory["category"] or ("fact" if memory["predicate"] else "statement")
    aside = click.style(f"  ({', '.join(filter(None, marks))})", dim=True) if any(marks) else ""
    return f"#{memory['id']:<4} {click.style(kind.ljust(13), fg='cyan')} {' '.join(memory['content'].split())}{aside}"


def _sync(project: str | None) -> list[dict[str, Any]]:
    """If the project is shared, a command sees what was just pulled, and its change is ready to commit when it ends."""
    with contextlib.suppress(Refused):
        report = call("sharing.sync", options.where(project))
        for warning in report["warnings"]:
            click.echo(warning, err=True)
        return list(report["problems"])
    return []


def _change(method: str, project: str | None, params: dict[str, Any]) -> dict[str, Any]:
    _sync(project)
    given = {name: value for name, value in params.items() if value is not None}
    if given.get("category", "").lower() == "none":
        given["category"] = ""
    memory: dict[str, Any] = call(method, options.where(project) | given)
    for problem in _sync(project):
        if problem["memory"] == memory["id"]:
            click.echo(problem["text"], err=True)
    return memory


@click.group()
def command() -> None:
    """List, change and share a project's memories."""


command.add_command(sharing.share)
command.add_command(sharing.sync)


@command.command()
@click.argument("text", nargs=-1, required=True)
@options.project
@_category
@_importance
@click.option("--private", is_flag=True, help="Never write it into the repository.")
@click.option("--global", "everywhere", is_flag=True, help="Show it in every project on this machine.")
@options.as_json
def add(
    text: tuple[str, ...], project: str | None, category: str | None, everywhere: bool, as_json: bool, **rest: Any
) -> None:
    """Save a memory, by default under PROJECT_RULES. A TEXT of - is read from standard input."""
    given = {"content": options.text(text), "category": category or "PROJECT_RULES", "scope": "global" * everywhere}
    memory = _change("memory.add", project, given | rest)
    if as_json:
        screen.print_json(memory)
    else:
        click.echo(f"{'Saved' if memory['new'] else 'Already saved as'} {_line(memory)}")


def _reword(number: int, project: str | None) -> dict[str, Any]:
    if not screen.interactive():
        raise UserError("Give the new text, or one of --category, --importance and --private.")
    memory = call("memory.get", options.where(project) | {"id": number})
    if (text := click.edit(memory["content"] + "\n", extension=".md")) is None:
        raise UserError("Nothing was changed: the editor saved nothing.")
    return {"content": text, "version": memory["version"]}


@command.command()
@click.argument("number", metavar="ID", type=options.number)
@click.argument("text", nargs=-1)
@options.project
@_category
@_importance
@click.option("--private/--no-private", default=None, help="Keep it out of the repository, or let it go there.")
def edit(number: int, text: tuple[str, ...], project: str | None, **given: Any) -> None:
    """Change a memory. With no TEXT and no option, it opens in your editor."""
    if text:
        given["content"] = options.text(text)
    elif all(value is None for value in given.values()):
        given = _reword(number, project)
    try:
        click.echo(_line(_change("memory.edit", project, given | {"id": number})))
    except Refused as error:
        # The editor's file is gone by now, and what was typed there must not be lost.
        raise UserError(f"{error}\nYour text was:\n{given['content']}" if "version" in given else error) from error


def _change_each(method: str, numbers: tuple[int, ...], project: str | None, reason: str = "") -> None:
    for number in numbers:  # a wrong id stops the command before it has changed anything
        call("memory.get", options.where(project) | {"id": number})
    for number in numbers:
        click.echo(_line(_change(method, project, {"id": number, "reason": reason})))


@command.command()
@click.argument("numbers", metavar="ID...", type=options.number, nargs=-1, required=True)
@options.project
@click.option("--reason", default="", help="Why; it is kept with the memory's versions.")
def archive(numbers: tuple[int, ...], project: str | None, reason: str) -> None:
    """Take memories out of use. `memory restore` brings them back."""
    _change_each("memory.archive", numbers, project, reason)


@command.command()
@click.argument("numbers", metavar="ID...", type=options.number, nargs=-1, required=True)
@options.project
def restore(numbers: tuple[int, ...], project: str | None) -> None:
    """Put archived memories back in use."""
    _change_each("memory.restore", numbers, project)


@command.command("list")
@options.project
@options.everywhere
@click.option("--status", type=click.Choice(["active", "archived", "replaced"]), help="Only these.")
@click.option("--category", help="Only this category.")
@options.as_json
def list_memories(
    project: str | None, everywhere: bool, status: str | None, category: str | None, as_json: bool
) -> None:
    """Print every memory and fact that the project sees."""
    _sync(project)
    filters = {"status": status, "category": category, "order": "oldest", "limit": 2**31}
    memories = call("memory.list", options.where(project, everywhere) | filters)["memories"]
    if as_json:
        screen.print_json(memories)
    else:
        click.echo("\n".join(_line(memory, everywhere) for memory in memories) or "No memories.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@options.project
@options.everywhere
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "markdown", "md"]),
    help="Default: Markdown for a .md file, else JSON.",
)
def export(file: Path | None, project: str | None, everywhere: bool, form: str | None) -> None:
    """Write memories to FILE, or print them.

    JSON holds everything: notes, primers, versions and workspaces too. Markdown holds the current memories, to edit
    and commit.
    """
    markdown = form != "json" if form else file is not None and file.suffix.lower() in _MARKDOWN
    exported = call(
        "memory.export", options.where(project, everywhere) | {"format": "markdown" if markdown else "json"}
    )
    text = exported if markdown else json.dumps(exported, indent=2, ensure_ascii=False) + "\n"
    if file is None or str(file) == "-":
        click.echo(text.encode(), nl=False)
        return
    try:
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}. Check the folder and its permissions.") from error
    click.echo(f"Wrote {file}.")


def _contents(file: Path) -> dict[str, Any]:
    from magic_context import textfile
    from magic_context.config import jsonc

    text = textfile.read_text(Path("/dev/stdin") if str(file) == "-" else file)
    suffix = file.suffix.lower()
    if suffix in (".json", ".jsonc") or (suffix not in _MARKDOWN and re.match(r"\s*(\{|\[\s*[{\]])", text)):
        return {"archive": jsonc.parse(text, str(file))}
    return {"markdown": text}


@command.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
@options.project
@click.option("--prune", is_flag=True, help="Archive the memories that a Markdown file does not have.")
def import_memories(file: Path, project: str | None, prune: bool) -> None:
    """Read a JSON or Markdown file into this project. Safe to repeat.

    A file from `export --all` goes back to its own projects, unless --project is given.
    """
    flags = {"prune": prune, "gather": project is not None}
    try:
        report = call("memory.import", options.where(project) | _contents(file) | flags)
    except Refused as error:
        raise UserError(f"{file}: {error}") from error
    for problem in report["remarks"] + report["refused"]:
        click.echo(f"{file}, {problem}", err=True)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in report["counts"].items())
    click.echo(f"{counts} in {', '.join(report['projects']) or 'no project'}.")
    if report["refused"]:
        left = " Nothing was pruned." if prune else ""
        raise UserError(f"{len(report['refused'])} refused; the rest is imported.{left} Mend them and import again.")
