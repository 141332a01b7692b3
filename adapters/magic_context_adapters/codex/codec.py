"""Responses items as Codex writes them."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from magic_context.transcript.message import Json, Message, Part
from magic_context_adapters.codex import wording
from magic_context_adapters.gateway.openai import content
from magic_context_adapters.gateway.openai.responses_codec import TEXT, ResponsesCodec, type_of

BETWEEN_PRINTS = "\n───\n"  # in the text that we keep of a script's output, so that each print can be told apart
_FAILED = re.compile(
    r"Script (?:failed|terminated)|apply_patch verification failed|aborted|\w+ failed: |Exit code: (?!0)"
    r"|(?:Chunk ID: .*\n)?Wall time: .*\nProcess exited with code (?!0)"
)


class CodexCodec(ResponsesCodec):
    lasting = frozenset()  # the routes say what lasts

    def added_label(self, item: Json, index: int, block: Json) -> str:
        return wording.label(item, index, block["text"]) if content.is_text(block) else ""

    def result(self, outputs: Sequence[Json]) -> Part:
        result, first = super().result(outputs), outputs[0].get("output")
        if result.text.startswith("Script ") and len(outputs) == 1 and isinstance(first, list) and not result.media:
            header, *prints = (content.part_of(block).text for block in first)
            result = replace(result, text=f"{header}\n{BETWEEN_PRINTS.join(prints)}" if prints else header)
        return replace(result, error=bool(_FAILED.match(result.text)))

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
