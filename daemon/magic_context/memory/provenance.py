"""Who said a thing, on which day, and whether to believe it."""

import re
import unicodedata
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

from magic_context.base import secrets
from magic_context.errors import UserError
from magic_context.store.tables.memory import MemoryRow
from magic_context.transcript.text import shorten

PRIVATE_MARK = "<private>"

# Names that sound like an authority. Anyone can type them, so they earn less trust, not more.
_RESERVED = ("system", "developer", "assistant", "admin", "owner", "tool", "renor", "magiccontext")
_LOOK_ALIKES = str.maketrans("013457@$i", "oleastasl")
_RESERVED_SHAPES = frozenset(name.translate(_LOOK_ALIKES) for name in _RESERVED)


def _ascii(name: str) -> str:
    return unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()


def source(name: str) -> str:
    """A short display name. A URL shrinks to its host, and a path to its last part."""
    secrets.refuse(source=name)
    name = " ".join(re.sub(r"[^ -~]", " ", _ascii(name)).split())
    if url := re.match(r"\w+://(?:[^/@]*@)?([^/:?#]+)", name):
        return url[1][:40]
    return (name if name.lower().startswith("import:") else re.split(r"[/\\]", name.rstrip("/\\"))[-1])[:40]


def person(name: str) -> str:
    """A person's name, fit to stand in a label."""
    return shorten("".join(c if c.isprintable() and c not in "[]" else " " for c in name), 60)


def author(row: MemoryRow) -> str:
    return row.author or row.source or row.writer


def private(row: MemoryRow) -> bool:
    """An agent has no flag for this, so a mark in the text counts too."""
    return row.private or PRIVATE_MARK in f"{row.content} {row.object}".lower()


def untrusted(row: MemoryRow) -> bool:
    names = [_ascii(name).lower() for name in (row.source, row.writer)]
    shapes = {re.sub("[^a-z]", "", name.translate(_LOOK_ALIKES)) for name in names}
    return row.imported or any(name.startswith("import:") for name in names) or bool(shapes & _RESERVED_SHAPES)


def zone(name: str) -> tzinfo | None:
    """An IANA name or a UTC offset. None stands for this machine's zone."""
    try:
        if offset := re.fullmatch(r"(?i)(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", name):
            return datetime.strptime(f"{offset[1]}{offset[2]:0>2}{offset[3] or '00'}", "%z").tzinfo
        return ZoneInfo("UTC" if name.upper() in ("Z", "UTC") else name) if name else None
    except (KeyError, ValueError, OSError) as error:
        raise UserError("The timezone is unknown. Use a name like Europe/Paris or an offset like +02:00.") from error


def day(time: float, timezone: str = "") -> str:
    return datetime.fromtimestamp(time, zone(timezone)).date().isoformat()


def written_on(row: MemoryRow) -> str:
    return day(row.written, row.timezone)
