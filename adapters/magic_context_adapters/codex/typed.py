"""Our commands and their answers, as they stand in Codex's history.

Codex has no commands but its own, and refuses any other word after a slash. So ours are typed as a prompt, and the
gateway answers in the model's place. Codex keeps both, and we take them out of whatever reaches the model.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from magic_context.transcript.message import Json
from magic_context_adapters.gateway.openai import content
from magic_context_adapters.gateway.openai.responses_codec import TEXT

HEADING = "**Magic Context** \N{ZERO WIDTH SPACE}\n\n"  # no reply of the model's begins with that
_COMMAND = re.compile(r"\s*/?(?P<name>[a-z][a-z-]*)(?:\s+(?P<arguments>.*?))?\s*", re.DOTALL)


class Command(NamedTuple):
    name: str
    arguments: str


def _only_text(item: Json, role: str) -> str:
    blocks = content.blocks(item.get("content"), TEXT) if item.get("role") == role else []
    return blocks[0].get("text", "") if len(blocks) == 1 else ""


def is_answer(item: Json) -> bool:
    return _only_text(item, "assistant").startswith(HEADING)


def command_in(item: Json, names: Collection[str]) -> Command | None:
    found = _COMMAND.fullmatch(_only_text(item, "user"))
    if found and found["name"] in names:
        return Command(found["name"], found["arguments"] or "")
    return None


def without_ours(items: Sequence[Json], names: Collection[str]) -> list[Json]:
    return [item for item in items if not (is_answer(item) or command_in(item, names))]
