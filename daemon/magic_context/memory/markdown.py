"""A project's current memories as a Markdown file that people edit and commit.

Each bullet ends in a mark made from its wording and category, not from its id. So the file means the same on every
machine, and an import can tell what a person changed from what is merely old.
"""

import re
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt

from magic_context.errors import UserError
from magic_context.memory import fields, memories, provenance, visibility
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
_MARK = re.compile(rf"\s*<!--\s*([0-9a-f]{{{_MARK_LENGTH}}})([0-5]?)\s*-->")
_PARSER = MarkdownIt().disable(["inline", "reference", "blockquote"])

# What people type for a bullet or a heading, which is more than Markdown allows.
_BULLET = re.compile(r"^( {0,3})(?!([-*])(?: *\2){2,}\s*$)(?:[-*+•–]|\d{1,9}[.)])(?:[ \t\u00a0]+|$)", re.MULTILINE)
_HASHES = re.compile(r"^(#{1,6})(?!#)\u00a0*", re.MULTILINE)
_LABEL = re.compile(r"^(?:(\w.*)\n[-=]{3,}|(\*\*.*|\w.*:))[ \t]*$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---$", re.DOTALL | re.MULTILINE)


@dataclass
class Entry:
    line: int
    category: str
    text: str
    mark: str = ""
    moved: bool = False  # it is under another heading than it was written under


def _current(project: str) -> list[MemoryRow]:
    mine = visibility.within(project, visibility.PROJECT) & (MemoryRow.status == "active")
    return [row for row in MemoryRow.select().where(mine).order_by(MemoryRow.id) if not provenance.private(row)]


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


def _as_heading(label: re.Match[str]) -> str:
    name = label[1] or label[2]
    return f"## {name}" + "\n" * label[0].count("\n") if _category(name) else label[0]


def _standard(text: str) -> str:
    """The text in standard Markdown, with each line in its place."""
    text = _FRONT_MATTER.sub(lambda matter: "\n" * matter[0].count("\n"), text)
    text = re.sub(r"(?m)^<(?!!--)", r"\\<", text)  # an HTML tag would swallow the bullets below it
    return _LABEL.sub(_as_heading, _HASHES.sub(r"\1 ", _BULLET.sub(r"\1- ", text)))


def _entry(number: int, category: str, lines: list[str]) -> tuple[Entry, int]:
    """A bullet as it was typed, and how many of the lines it takes. Unindented text after its mark is not its own."""
    margin = len(lines[0]) - len(lines[0].lstrip(" ")) + 2
    text, taken = _BULLET.sub("", lines[0], count=1), 1
    for line in lines[1:]:
        indented = not line.strip() or line.expandtabs(2).startswith(" " * margin)
        if not indented and _MARK.search(text):
            break
        text += "\n" + (re.sub(rf"^(?:\t| {{0,{margin}}})", "", line) if indented else line.strip())
        taken += 1
    entry = Entry(number, category, _MARK.sub("", text).strip())
    if marks := _MARK.findall(text):
        entry.mark, section = marks[-1]
        entry.moved = section != str(_SECTIONS.index(category))
    return entry, taken


def read(text: str) -> tuple[list[Entry], list[str]]:
    """The bullets, and remarks on what was passed over or guessed."""
    text = re.sub(r"\r\n?", "\n", text)
    lines, tokens = text.split("\n"), _PARSER.parse(_standard(text))
    entries: list[Entry] = []
    remarks: list[str] = []
    category: str | None = None
    depth, guessed = 0, False

    def pass_over(start: int, end: int) -> None:
        advice = 'passed over, because it is not a bullet. Start it with "- " to import it'
        remarks.extend(f"line {at + 1}: {advice}" for at in range(start, end) if lines[at].strip())

    for at, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "list_item_open" and token.level == 1:
            if category is None and not guessed:
                guessed = True
                remarks.append(f"line {start + 1}: the heading above names no category, so {DEFAULT_CATEGORY} is used")
            entry, taken = _entry(start + 1, DEFAULT_CATEGORY if category is None else category, lines[start:end])
            entries.append(entry)
            pass_over(start + taken, end)
        elif token.type == "heading_open" and token.level == 0:
            *above, title = tokens[at + 1].content.split("\n")  # an underline makes a heading of a whole paragraph
            pass_over(start, start + len(above))
            named, level = _category(title), int(token.tag[1]) if token.markup[0] == "#" else 2
            if named is not None or level <= depth or category is None:  # a subheading stays in its category
                category, depth, guessed = named, level, False
        elif token.type in ("paragraph_open", "code_block") and token.level == 0:
            pass_over(start, end)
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
