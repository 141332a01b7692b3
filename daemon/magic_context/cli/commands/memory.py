import json
import re
from pathlib import Path
from typing import Any

import click

from magic_context.cli import screen
from magic_context.errors import UserError
from magic_context.rpc.client import Refused, call

_MARKDOWN = (".md", ".markdown")
_project = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    help="The project's folder. Default: the working directory.",
)
_all = click.option("--all", "everywhere", is_flag=True, help="Every project.")


def _where(project: str | None, everywhere: bool = False) -> dict[str, Any]:
    return {"directory": project or str(Path.cwd()), "all_projects": everywhere}


def _line(memory: dict[str, Any], everywhere: bool) -> str:
    marks: list[Any] = [
        memory["status"] != "active" and memory["status"],
        memory["scope"] != "project" and memory["scope"],
        memory["read_only"] and "shared",
        memory["untrusted"] and "untrusted",
        memory["stale"].strip("[]"),
        everywhere and memory["project"],
    ]
    kind = memory["category"] or ("fact" if memory["predicate"] else "statement")
    aside = click.style(f"  ({', '.join(filter(None, marks))})", dim=True) if any(marks) else ""
    return f"#{memory['id']:<4} {click.style(kind.ljust(13), fg='cyan')} {' '.join(memory['content'].split())}{aside}"


@click.group()
def command() -> None:
    """List, export and import a project's memories."""


@command.command("list")
@_project
@_all
@click.option("--status", type=click.Choice(["active", "archived", "replaced"]), help="Only these.")
@click.option("--category", help="Only this category.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_memories(
    project: str | None, everywhere: bool, status: str | None, category: str | None, as_json: bool
) -> None:
    """Print every memory and fact that the project sees."""
    filters = {"status": status, "category": category, "order": "oldest", "limit": 2**31}
    memories = call("memory.list", _where(project, everywhere) | filters)["memories"]
    if as_json:
        screen.print_json(memories)
    else:
        click.echo("\n".join(_line(memory, everywhere) for memory in memories) or "No memories.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@_project
@_all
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
    exported = call("memory.export", _where(project, everywhere) | {"format": "markdown" if markdown else "json"})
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
@_project
@click.option("--prune", is_flag=True, help="Archive the memories that a Markdown file does not have.")
def import_memories(file: Path, project: str | None, prune: bool) -> None:
    """Read a JSON or Markdown file into this project. Safe to repeat.

    A file from `export --all` goes back to its own projects, unless --project is given.
    """
    options = {"prune": prune, "gather": project is not None}
    try:
        report = call("memory.import", _where(project) | _contents(file) | options)
    except Refused as error:
        raise UserError(f"{file}: {error}") from error
    for problem in report["remarks"] + report["refused"]:
        click.echo(f"{file}, {problem}", err=True)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in report["counts"].items())
    click.echo(f"{counts} in {', '.join(report['projects']) or 'no project'}.")
    if report["refused"]:
        left = " Nothing was pruned." if prune else ""
        raise UserError(f"{len(report['refused'])} refused; the rest is imported.{left} Mend them and import again.")
