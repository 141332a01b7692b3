"""Responses items as Codex writes them."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from magic_context.transcript.message import Json, Message, Part
from magic_context_adapters.codex import wording
from magic_context_adapters.gateway.openai import content
from magic_context_adapters.gateway.openai.responses_codec import TEXT, ResponsesCodec, type_of

_FAILED = re.compile(
    r"Script (?:failed|terminated)|apply_patch verification failed|aborted|\w+ failed: |Exit code: (?!0)"
    r"|(?:Chunk ID: .*\n)?Wall time: .*\nProcess exited with code (?!0)"
)


class CodexCodec(ResponsesCodec):
    lasting = frozenset(route.label for route in wording.ROUTES if route.meaning == "instruction")

    def added_label(self, item: Json, index: int, block: Json) -> str:
        return wording.label(item, index, block["text"]) if content.is_text(block) else ""

    def failed(self, result: str) -> bool:
        return bool(_FAILED.match(result))

    def labels(self, item: Json) -> Sequence[str]:
        """Of each block of a message that is not the model's. Of any other item, its type."""
        if type_of(item) != "message" or item["role"] == "assistant":
            return [type_of(item)]
        return [self.added_label(item, n, block) for n, block in enumerate(content.blocks(item["content"], TEXT))]

    def is_opening(self, item: Json) -> bool:
        """Whether it is of the kind that Codex puts before a session's first prompt."""
        opening = {"agents_md", "environment_context", "recommended_plugins", "added"}
        return item.get("role") in content.INSTRUCTING or opening.issuperset(self.labels(item))

    def _block(self, item: Json, index: int, block: Json) -> Part:
        part = super()._block(item, index, block)
        if part.label == "developer" and wording.noted_kind(item, index).startswith("hooks."):
            return replace(part, label="hook")
        return replace(part, replaceable=True) if part.label in wording.REPLACEABLE else part

    def decode(self, raw: Json) -> Message:
        """What a hook says at a prompt is an instruction. A hook on tools can speak at every step, so that is not."""
        message, hook = super().decode(raw), "tool_hook" if raw["role"] == "tool" else "developer"
        return replace(message, parts=tuple(replace(p, label=hook) if p.label == "hook" else p for p in message.parts))
