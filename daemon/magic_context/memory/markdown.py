"""A project's current memories as a Markdown file that people edit and commit.

Each bullet ends in a mark made from its wording and category, not from its id. So the file means the same on every
machine, and an import can tell what a person changed from what is merely old.
"""

import re
from dataclasses import dataclass
from typing import Literal

from magic_context.errors import UserError
from magic_context.memory import fields, memories, visibility
from magic_context.memory.versions import Stamp
from magic_context.store.tables.memory import MemoryRow, VersionRow

ON_DEMAND = "Recalled on demand"
DEFAULT_CATEGORY = "PROJECT_RULES"
_SECTIONS = (*fields.CATEGORIES, "")
_MARK_LENGTH = 8  # of the digest; the number of the section follows
_PREAMBLE = """# Project memory

<!-- One memory per bullet. Edit, move or add bullets, then run `magic-context memory import` on this file.
Keep the mark at the end of a bullet that you edit: it says which memory the bullet was. -->
"""
_BULLET = re.compile(r"( {0,3})(?:[-*+•–]|\d{1,9}[.)])(?:[ \t\u00a0]+(.*))?")
_MARK = re.compile(rf"\s*<!--\s*([0-9a-f]{{{_MARK_LENGTH}}})([0-5]?)\s*-->")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t\u00a0]*(.*?)[\s#]*")
_RULE = re.compile(r" {0,3}([-=*_])(?: *\1){2,}\s*")
# What is not list material when it starts a line: front matter, comments and fenced code.
_ASIDE = re.compile(r"\A---\n.*?\n---$|^<!--.*?-->|^(```|~~~).*?^\1", re.DOTALL | re.MULTILINE)


@dataclass
class Entry:
    line: int
    category: str
    text: str
    mark: str = ""
    moved: bool = False  # it is under another heading than it was written under


def _current(project: str) -> list[MemoryRow]:
    mine = visibility.within(project, visibility.PROJECT) & (MemoryRow.status == "active")
    return list(MemoryRow.select().where(mine).order_by(MemoryRow.id))


def write(project: str) -> str:
    rows, sections = _current(project), [_PREAMBLE]
    for number, category in enumerate(_SECTIONS):
        bullets = [
            "- " + re.sub(r"\n(?!\n)", "\n  ", row.content) + f" <!-- {row.digest[:_MARK_LENGTH]}{number} -->\n"
            for row in rows
            if row.category == category
        ]
        if bullets:
            sections.append(f"## {category or ON_DEMAND}\n\n{''.join(bullets)}")
    return "\n".join(sections)


def _category(heading: str) -> str | None:
    name = heading.strip("*_`: \u00a0")
    try:
        return "" if fields.fold(name) == fields.fold(ON_DEMAND) else fields.category(name) or None
    except UserError:
        return None


def read(text: str) -> tuple[list[Entry], list[str]]:
    """The bullets, and remarks on what was passed over or guessed."""
    lines = _ASIDE.sub(lambda aside: "\n" * aside[0].count("\n"), text).split("\n")
    entries: list[Entry] = []
    remarks: list[str] = []
    category: str | None = None
    entry, depth, margin, guessed = None, 0, 0, False
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        bullet, heading = _BULLET.fullmatch(line), _HEADING.fullmatch(line)
        indent = len(line.expandtabs(2)) - len(line.lstrip(" \t"))
        underlined = bool(line.strip()) and not bullet and bool(re.fullmatch(r"(-{3,}|={3,})\s*", following))
        if entry and (indent >= margin + 2 or not line.strip()):
            entry.text += "\n" + re.sub(rf"^(?:\t| {{0,{margin + 2}}})", "", line)
        elif _RULE.fullmatch(line):
            entry = None
        elif heading or underlined or (not bullet and re.match(r"\*\*|.*:\s*$", line) and _category(line)):
            entry, level = None, len(heading[1]) if heading else 2
            named = _category(heading[2] if heading else line)
            if named is not None or level <= depth or category is None:  # a subheading stays in its category
                category, depth, guessed = named, level, False
        elif bullet:
            if category is None and not guessed:
                guessed = True
                remarks.append(f"line {number}: the heading above names no category, so {DEFAULT_CATEGORY} is used")
            entry, margin = Entry(number, DEFAULT_CATEGORY if category is None else category, bullet[2] or ""), indent
            entries.append(entry)
        elif entry and not entry.text.endswith("\n") and not _MARK.search(entry.text):
            entry.text += "\n" + line.strip()
        elif line.strip():
            entry = None
            remarks.append(f'line {number}: passed over, because it is not a bullet. Start it with "- " to import it')
    for entry in entries:
        if marks := _MARK.findall(entry.text):
            entry.mark, section = marks[-1]
            entry.moved = section != str(_SECTIONS.index(entry.category))
        entry.text = _MARK.sub("", entry.text).strip()
    return [entry for entry in entries if entry.text], remarks


def wordings(project: str) -> dict[str, int]:
    """The memory behind each mark, whether the wording is current or past."""
    mine = MemoryRow.select(MemoryRow.id).where(visibility.within(project, visibility.PROJECT))
    query = VersionRow.select().where(VersionRow.kind == "memory", VersionRow.item.in_(mine)).order_by(VersionRow.id)
    return {version.state["digest"][:_MARK_LENGTH]: version.item for version in query}


def apply(
    project: str, entry: Entry, known: dict[str, int], stamp: Stamp
) -> tuple[Literal["added", "updated", "unchanged"], int]:
    """Bring one bullet in, and say what became of which memory. An old file does not undo later changes."""
    content = fields.text(entry.text)
    mark = fields.digest(content)[:_MARK_LENGTH]
    marked = MemoryRow.get_by_id(known[entry.mark]) if entry.mark in known else None
    edited = marked is not None and mark != entry.mark
    if marked and edited and marked.status == "active" and marked.digest.startswith(entry.mark):
        row = marked
    elif twin := memories.twin(project, content):
        row = twin
    elif mark in known and entry.mark:
        return "unchanged", known[mark]
    elif marked:
        raise UserError(f"memory #{marked.id} has changed since this file was written. Export again and redo the edit")
    else:
        row = memories.create(project, content, stamp, category=entry.category, origin="import", imported=True)
        return "added", row.id
    before = row.version
    category = entry.category if entry.moved else row.category if entry.mark else row.category or entry.category
    memories.edit(row, stamp, content=content if entry.mark else None, category=category, imported=True)
    return "updated" if row.version > before else "unchanged", row.id


def prune(project: str, kept: set[int], stamp: Stamp) -> int:
    """Archive the current memories that the file does not have."""
    return len([memories.archive(row, stamp) for row in _current(project) if row.id not in kept])
