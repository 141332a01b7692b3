"""One memory as a Markdown file: a few fields between two lines of dashes, and then its text."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from secrets import token_hex
from typing import Any

import yaml

from magic_context.base import secrets
from magic_context.errors import UserError
from magic_context.memory import facts, fields, provenance, visibility
from magic_context.memory.markdown import DEFAULT_CATEGORY
from magic_context.projects import Project
from magic_context.store.tables.memory import MemoryRow

FIELDS = "id status category importance scope subject predicate object untrusted author date".split()  # noqa: SIM905
NO_CATEGORY = "none"
_USUAL_IMPORTANCE = 50
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_HEAD = re.compile(r"\s*-{3,}[^\S\n]*\n(.*?)^-{3,}[^\S\n]*$", re.DOTALL | re.MULTILINE)
_STRAY_FIELD = re.compile(r"\A\s*---|^\s*(?:status|category|author):", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Shared:
    """What travels of a memory. The author and the date go with the wording, and are no change by themselves."""

    content: str
    category: str
    importance: int
    scope: str
    active: bool
    subject: str
    predicate: str
    object: str
    untrusted: bool
    author: str = field(compare=False)
    written: float = field(compare=False)  # 0 if the file does not say

    @classmethod
    def of(cls, row: MemoryRow) -> "Shared":
        return cls(
            *(row.content, row.category, row.importance, row.scope, row.status == "active"),
            *(row.subject, row.predicate, row.object, provenance.untrusted(row), row.author),
            row.written,
        )


def name_for(memory: Shared) -> str:
    """Its first words, for a reviewer, and a random end, so that two people never choose the same name."""
    words = re.findall(
        "[a-z0-9]+", unicodedata.normalize("NFKD", memory.content).encode("ascii", "ignore").decode().lower()
    )
    return f"{'-'.join(words[:6])[:48].rstrip('-') or 'memory'}-{token_hex(4)}.md"


def write(memory: Shared, name: str) -> str:
    """Raises UserError for a memory that must not, or cannot, be written as a file."""
    head: dict[str, Any] = {
        # git takes a deleted file and a new one for a rename when half of their lines agree, and then merges changes
        # to the one into the other. This line and the exact time keep two short memories from looking that alike.
        "id": hashlib.blake2b(name.encode(), digest_size=16).hexdigest(),
        "status": "active" if memory.active else "archived",
        "category": memory.category or NO_CATEGORY,
        "importance": memory.importance != _USUAL_IMPORTANCE and memory.importance,
        "scope": memory.scope != visibility.PROJECT and memory.scope,
        "subject": memory.subject,
        "predicate": memory.predicate,
        "object": memory.object,
        "untrusted": memory.untrusted,
        "author": memory.author,
        "date": datetime.fromtimestamp(memory.written).astimezone(),
    }
    given = {key: value for key, value in head.items() if value}
    text = f"---\n{yaml.safe_dump(given, sort_keys=False, allow_unicode=True, width=2000)}---\n\n{memory.content}\n"
    if kind := secrets.find(text):
        raise UserError(f"It holds a credential ({kind}). Reword it, or mark it private.")
    if _CONFLICT.search(text):
        raise UserError("It has a line that looks like one of git's conflict markers. Reword it, or mark it private.")
    return text


def _fields(head: str, first_line: int) -> dict[str, str]:
    """Every value is taken as text, so that YAML does not turn an author called No into false."""
    try:
        node = yaml.compose(re.sub("[\t\u00a0]", " ", head), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        line = first_line + (mark.line if mark else 0)
        raise UserError(f'Line {line} is not "name: value". Put a value with : or @ in it in quotes.') from error
    if node is not None and not isinstance(node, yaml.MappingNode):
        raise UserError(f'Line {first_line} is not "name: value". Put a space after the colon.')
    found: dict[str, str] = {}
    for key, value in node.value if node else ():
        line, name = first_line + key.start_mark.line, str(key.value).lower()
        if name not in FIELDS:
            raise UserError(f"Line {line}: there is no field {name[:40]!r}. Use one of: {', '.join(FIELDS)}.")
        if name in found or not isinstance(value, yaml.ScalarNode):
            raise UserError(f"Line {line}: {name} has more than one value. Keep one.")
        found[name] = " ".join(value.value.split())
    return {name: value for name, value in found.items() if value}


def _choice(given: dict[str, str], name: str, usual: str, other: str) -> bool:
    """Whether the field has its usual value."""
    value = given.get(name, usual).lower()
    if value not in (usual, other):
        raise UserError(f"The field {name} is {usual} or {other}, not {value[:40]!r}.")
    return value == usual


def _importance(value: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", value):
        raise UserError(f"Importance is a whole number from 1 to 100, not {value[:40]!r}.")
    return fields.importance(int(value))


def _time(value: str) -> float:
    try:
        return max(0, datetime.fromisoformat(value).timestamp()) if value else 0
    except (ValueError, OverflowError) as error:
        raise UserError(f"The date {value[:40]!r} is not written as year-month-day, such as 2026-01-31.") from error


def read(text: str, project: Project) -> Shared:
    """Only the text is required. Raises UserError, which says what to mend."""
    if marker := _CONFLICT.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise UserError(f"Line {line} has a conflict marker. Keep the version that is right, and remove the markers.")
    if kind := secrets.find(text):
        raise UserError(f"It holds a credential ({kind}). Take it out, and change it if it was ever pushed.")
    if head := _HEAD.match(text):
        given, body = _fields(head[1], text.count("\n", 0, head.start(1)) + 1), text[head.end() :]
    elif _STRAY_FIELD.search(text):
        raise UserError("Its fields must come first, with a line of --- above them and another below.")
    else:
        given, body = {}, text
    content = fields.text(body, "text")
    scope = visibility.scope(given.get("scope"), project)
    if scope == visibility.GLOBAL or provenance.PRIVATE_MARK in text.lower():
        raise UserError("A global or private memory cannot come from a repository. Remove that mark, or the file.")
    parts = [given.get(name, "") for name in ("subject", "predicate", "object")]
    triple = facts.Triple.checked(*parts) if any(parts) else facts.Triple(*parts)
    category = given.get("category", DEFAULT_CATEGORY)
    return Shared(
        content=content,
        category="" if category.lower() == NO_CATEGORY else fields.category(category),
        importance=_importance(given.get("importance", str(_USUAL_IMPORTANCE))),
        scope=scope,
        active=_choice(given, "status", "active", "archived"),
        untrusted=not _choice(given, "untrusted", "false", "true"),
        author=provenance.person(given.get("author", "")),
        written=_time(given.get("date", "")),
        **vars(triple),
    )
