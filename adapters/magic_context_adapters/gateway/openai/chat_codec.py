"""Chat Completions messages to neutral parts, and edits back to patches."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from magic_context.transcript.edits import PartEdit, Patch, Remove
from magic_context.transcript.message import Json, Message, Part
from magic_context_adapters.gateway.bodies import dumps
from magic_context_adapters.gateway.openai import content

REASONING = ("reasoning_content", "reasoning", "reasoning_details")  # servers differ


class ChatCodec:
    def decode(self, raw: Json) -> Message:
        if raw["role"] == "tool":
            return Message("tool", (content.result_of(raw["tool_call_id"], [raw.get("content")]),))
        parts = [content.part_of(block) for block in content.blocks(raw.get("content"), "text")]
        if raw["role"] in content.INSTRUCTING:
            return Message("system", tuple(replace(part, kind="context") for part in parts), pinned=True)
        if raw["role"] != "assistant":
            return Message("user", tuple(parts))
        if thought := next(filter(None, map(raw.get, REASONING)), None):
            parts.insert(0, Part("reasoning", thought if isinstance(thought, str) else ""))
        return Message("assistant", (*parts, *map(_call, raw.get("tool_calls") or ())))

    def patch(self, raw: Json, edits: Sequence[PartEdit]) -> Iterator[Patch]:
        index = edits[0].message
        if isinstance(edits[0], Remove):  # nothing else of the model's is ever edited
            yield from (Patch("remove", (index, key)) for key in REASONING if key in raw)
        elif raw["role"] == "tool":
            before, replacement, after = content.texts_of(edits)
            if replacement is None:
                yield from content.surround(raw.get("content"), (index, "content"), before, after, "text")
            else:
                yield Patch("set", (index, "content"), before + replacement + after)
        else:
            for part in dict.fromkeys(edit.part for edit in edits):
                own = [edit for edit in edits if edit.part == part]
                yield from content.edit_block(raw["content"], (index, "content"), part, own, "text")

    def user_message(self, text: str, index: int, neighbour: Json) -> Json:
        return {"role": "user", "content": text}


def _call(call: Json) -> Part:
    if custom := call.get("custom"):
        return Part("call", dumps({"input": custom["input"]}).decode(), call["id"], content.tool_name(custom["name"]))
    function = call["function"]
    return Part("call", function.get("arguments") or "{}", call["id"], content.tool_name(function["name"]))
