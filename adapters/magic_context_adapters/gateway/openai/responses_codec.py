"""Responses items to neutral parts, and edits back to patches.

The wire has one flat list of items. A message here is a group of them, `{"role": …, "items": […]}`: a reply with its
reasoning and calls, the outputs that answer it, or a prompt. So what must stay together leaves together.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from magic_context.transcript.edits import PartEdit, Patch, Remove
from magic_context.transcript.message import Json, Message, Part
from magic_context_adapters.gateway.bodies import dumps
from magic_context_adapters.gateway.openai import content

TEXT = "input_text"
CALLS = ("function_call", "custom_tool_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output")
_FROM_MODEL = ("reasoning", "program", "mcp_approval_request", "mcp_list_tools")
_STAND_ALONE = ("agent_message", "compaction")
_CIPHER_OVERHEAD, _BYTES_PER_TOKEN = 650, 4  # how Codex itself sizes encrypted text


class _Placed(NamedTuple):
    """A part, the items that it was made of, and its block if it is one of a message's."""

    part: Part
    items: Sequence[int]
    block: int = 0


def type_of(item: Json) -> str:
    return item.get("type") or "message"


class ResponsesCodec:
    """A context part is labelled with its item's type, or by `added_label`. A host with routes needs no `lasting`."""

    lasting = frozenset({"developer", "additional_tools", "tool_search_output", "configuration_update", "compaction"})

    def added_label(self, item: Json, index: int, block: Json) -> str:
        """For a block of a message that the host wrote, the name of its kind. Empty for the user's own."""
        return "" if item["role"] == "user" else "developer"

    def result(self, outputs: Sequence[Json]) -> Part:
        """Of all the outputs of one call."""
        return content.result_of(outputs[0]["call_id"], [each.get("output") for each in outputs])

    def speaker(self, item: Json) -> str:
        """One of user, assistant, tool and host."""
        kind = type_of(item)
        if kind != "message":
            from_model = kind.endswith("_call") or kind in _FROM_MODEL
            return "assistant" if from_model else "tool" if kind.endswith(("_output", "_response")) else "host"
        if item["role"] == "assistant":
            return "assistant"
        blocks = enumerate(content.blocks(item["content"], TEXT))
        return "host" if all(self.added_label(item, index, block) for index, block in blocks) else "user"

    def group(self, items: Iterable[Json]) -> list[Json]:
        """What the host adds belongs to the prompt or the outputs before it. After a reply it stands by itself."""
        groups: list[Json] = []
        last, unanswered = "", set[str]()
        for item in items:
            speaker, kind = self.speaker(item), type_of(item)
            if speaker in ("user", "host") and unanswered:
                speaker = "tool"  # a new step here would part a call from its output
            elif speaker == "host" and last in ("user", "tool") and kind not in _STAND_ALONE:
                groups[-1]["items"].append(item)
                continue
            if speaker == last and speaker in ("assistant", "tool"):
                groups[-1]["items"].append(item)
            else:
                groups.append({"role": "user" if speaker == "host" else speaker, "items": [item]})
                unanswered = set() if speaker == "assistant" else unanswered
            last = speaker
            if kind in CALLS:
                unanswered.add(item["call_id"])
            elif kind in OUTPUTS:
                unanswered.discard(item.get("call_id", ""))
        return groups

    def decode(self, raw: Json) -> Message:
        parts = tuple(placed.part for placed in self._parts(raw["items"]))
        return Message(raw["role"], parts, pinned=any(part.label in self.lasting for part in parts))

    def patch(self, raw: Json, edits: Sequence[PartEdit]) -> Iterator[Patch]:
        items, path = raw["items"], (edits[0].message, "items")
        parts = list(self._parts(items))
        for number in dict.fromkeys(edit.part for edit in edits):
            own, (part, places, block) = [edit for edit in edits if edit.part == number], parts[number]
            if isinstance(own[0], Remove):
                yield Patch("remove", (*path, places[0]))
            elif part.kind == "result":
                yield from _edit_outputs(items, path, places, own)
            else:
                [place] = places
                yield from content.edit_block(items[place]["content"], (*path, place, "content"), block, own, TEXT)
        if any(isinstance(edit, Remove) for edit in edits):
            # By its id, the server would look for the reasoning that an item came of.
            for index, item in enumerate(items):
                if "id" in item and type_of(item) in ("message", *CALLS):
                    yield Patch("remove", (*path, index, "id"))

    def user_message(self, text: str, index: int, neighbour: Json) -> Json:
        return {"role": "user", "items": [message_item("user", text)]}

    def _parts(self, items: Sequence[Json]) -> Iterator[_Placed]:
        outputs: dict[str, list[int]] = {}  # one call can have several
        for index, item in enumerate(items):
            if type_of(item) in OUTPUTS and item.get("call_id"):
                outputs.setdefault(item["call_id"], []).append(index)
        for index, item in enumerate(items):
            if type_of(item) == "message":
                for number, block in enumerate(content.blocks(item["content"], TEXT)):
                    yield _Placed(self._block(item, number, block), [index], number)
            elif not (places := outputs.get(item.get("call_id", ""))) or index not in places:
                yield _Placed(_part(item), [index])
            elif index == places[0]:
                yield _Placed(self.result([items[place] for place in places]), places)

    def _block(self, item: Json, index: int, block: Json) -> Part:
        part = content.part_of(block)
        if part.kind == "text" and item["role"] != "assistant" and (label := self.added_label(item, index, block)):
            return replace(part, kind="context", label=label)
        return part


def message_item(role: str, text: str) -> Json:
    return {"type": "message", "role": role, "content": [{"type": TEXT, "text": text}]}


def _part(item: Json) -> Part:
    """Of an item that is neither a message nor an output."""
    kind = type_of(item)
    if kind in CALLS:
        arguments = item["arguments"] if kind == "function_call" else dumps({"input": item["input"]}).decode()
        tool = content.tool_name(content.full_name(item["name"], item.get("namespace")))
        return Part("call", arguments, item["call_id"], tool)
    inner = content.blocks(item.get("content"), TEXT)
    encrypted = "".join(each.get("encrypted_content") or "" for each in (item, *inner))
    tokens = max(0, len(encrypted) * 3 // 4 - _CIPHER_OVERHEAD) // _BYTES_PER_TOKEN
    readable = "\n".join(block["text"] for block in (*(item.get("summary") or ()), *inner) if "text" in block)
    if kind == "reasoning":
        return Part("reasoning", readable, tokens=tokens)
    if kind in _STAND_ALONE:
        note = f"[encrypted {kind} {content.digest(encrypted)}]" if encrypted else ""
        return Part("context", readable + note, tokens=tokens, label=kind)
    # Its id and the host's notes on it may change from one request to the next.
    steady = {key: value for key, value in item.items() if key != "id" and "metadata" not in key}
    return replace(content.opaque(steady), label=kind)


def _edit_outputs(
    items: Sequence[Json], path: content.Path, places: Sequence[int], edits: Sequence[PartEdit]
) -> Iterator[Patch]:
    before, replacement, after = content.texts_of(edits)
    first, last = places[0], places[-1]
    if replacement is not None:
        yield Patch("set", (*path, first, "output"), before + replacement + after)
        yield from (Patch("remove", (*path, place)) for place in places[1:])
    elif first == last:
        yield from content.surround(items[first].get("output"), (*path, first, "output"), before, after, TEXT)
    else:
        yield from content.surround(items[first].get("output"), (*path, first, "output"), before, "", TEXT)
        yield from content.surround(items[last].get("output"), (*path, last, "output"), "", after, TEXT)
