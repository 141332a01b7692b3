"""Checks and spellings of what memories and notes are made of."""

import hashlib
import re
import unicodedata

from magic_context.base import secrets
from magic_context.errors import UserError
from magic_context.transcript.text import clean

MAX_CHARACTERS = 4000
CATEGORIES = ("PROJECT_RULES", "ARCHITECTURE", "CONSTRAINTS", "CONFIG_VALUES", "NAMING")
_OTHER_NAMES = {
    "PROJECT_RULES": ("RULES", "USER_PREFERENCES", "USER_DIRECTIVES", "WORKFLOW_RULES"),
    "ARCHITECTURE": ("ARCHITECTURE_DECISIONS", "DECISIONS"),
    "CONSTRAINTS": ("KNOWN_ISSUES",),
    "CONFIG_VALUES": ("CONFIG", "CONFIG_DEFAULTS", "ENVIRONMENT"),
}
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


def text(value: str | None, name: str = "content", limit: int = MAX_CHARACTERS) -> str:
    """Text that is fit to keep. Nothing is ever cut to fit."""
    value = clean(value or "").replace("\r\n", "\n").strip()
    if not value:
        raise UserError(f"The {name} is empty. Give it some text.")
    if len(value) > limit:
        raise UserError(f"The {name} has {len(value):,} characters and the limit is {limit:,}. Shorten or split it.")
    if control := _CONTROL.search(value):
        raise UserError(f"The {name} holds the control character U+{ord(control[0]):04X}. Remove it.")
    secrets.refuse(**{name: value})
    return value


def category(name: str) -> str:
    """The category that a name means. An empty name stays empty."""
    wanted = re.sub(r"[\s-]+", "_", name.strip().upper())
    for known in CATEGORIES:
        if {wanted, wanted + "S"} & {known, *_OTHER_NAMES.get(known, ())}:
            return known
    if wanted:
        raise UserError(f"There is no category {secrets.mask(name)[:40]!r}. Use one of: {', '.join(CATEGORIES)}.")
    return ""


def importance(value: int) -> int:
    if not 1 <= value <= 100:
        raise UserError(f"Importance runs from 1 to 100, not {value}.")
    return value


def fold(value: str) -> str:
    """The same for spellings that differ only in case, spacing, Unicode form or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split()).removesuffix(".")


def digest(content: str) -> str:
    return hashlib.blake2b(fold(content).encode(), digest_size=12).hexdigest()
