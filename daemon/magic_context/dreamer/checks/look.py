"""What a check is given, and the ways in which it can end."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from magic_context.config.background import Dreamer
from magic_context.dreamer.checks.language import Single
from magic_context.errors import UserError
from magic_context.transcript.message import Json


class Outcome(NamedTuple):
    met: bool
    evidence: str  # the agent reads this, so it quotes no prose from outside


class Uncheckable(UserError):
    """Trying again will not help. Any other UserError may pass."""


class Limited(UserError):
    def __init__(self, why: str, until: float) -> None:
        super().__init__(why)
        self.until = until


@dataclass(frozen=True)
class Look:
    root: str
    now: float
    since: float  # when the condition was written
    settings: Dreamer
    baselines: Json

    def memo(self, check: Single) -> Json:
        """What this check keeps from one look to the next."""
        kept: Json = self.baselines.setdefault(msgspec.json.encode(check).decode(), {})
        return kept

    def first(self, check: Single, value: Any) -> Any:
        """The value that this check saw the first time."""
        return self.memo(check).setdefault("first", value)


def search(where: str, contents: Iterable[str], text: str, state: str) -> Outcome:
    wanted = " ".join(text.casefold().split())
    found = any(wanted in " ".join(content.casefold().split()) for content in contents)
    return Outcome(found == (state == "contains"), f'{where} {"contains" if found else "does not contain"} "{text}"')
