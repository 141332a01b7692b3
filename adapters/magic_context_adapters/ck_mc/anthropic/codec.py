"""Anthropic messages to neutral parts, and edits back to patches. Part n is always content block n."""

import json
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from magic_context.transcript.edits import PartEdit, Patch, Prefix, Remove, Replace, Suffix
from magic_context.transcript.message import Json, Kind, Media, Message, Part, Role
from magic_context_adapters.ck_mc import wording
from magic_context_adapters.ck_mc.anthropic.grouping import SPLIT_OFF
from magic_context_adapters.ck_mc.names import TOOL_PREFIX

REASONING = ("thinking", "redacted_thinking")
_UNMIXABLE = ("tool_reference", "search_result")  # the API refuses a result that has text beside these


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def blocks(content: object) -> list[Json]:
    """Content as a list. A string means the same as one text block."""
    if isinstance(content, list):
        return content
    return [text_block(content)] if content and isinstance(content, str) else []


class MessagesCodec:
    def decode(self, raw: Json) -> Message:
        parts = tuple(_part(block, raw["role"]) for block in blocks(raw.get("content")))
        role = _role(raw["role"], parts)
        if any(wording.riders(part.text) for part in parts if part.kind == "result"):
            return Message(role, (*parts, Part("context")))  # stored sessions have a part for them here
        return Message(role, _with_skills(parts, raw) if role == "user" else parts)

    def patch(self, raw: Json, edits: Sequence[PartEdit]) -> Iterator[Patch]:
        content = blocks(raw["content"])
        if edits and content is not raw["content"]:
            yield Patch("set", (edits[0].message, "content"), content)
        for part in dict.fromkeys(edit.part for edit in edits):
            yield from _patch_block(content[part], [edit for edit in edits if edit.part == part])

    def user_message(self, text: str, index: int, neighbour: Json) -> Json:
        return {"role": "user", "content": [text_block(text)]}


def _role(role: str, parts: Sequence[Part]) -> Role:
    if role != "user":
        return "assistant" if role == "assistant" else "system"
    if any(part.kind == "result" for part in parts):
        return "tool"
    first = next((part.text for part in parts if part.kind == "text"), "")
    return "summary" if first.startswith(wording.SUMMARY) else "user"


def _with_skills(parts: Sequence[Part], raw: Json) -> tuple[Part, ...]:
    names = wording.skill_texts([block.get("text", "") for block in blocks(raw.get("content"))], raw.get(SPLIT_OFF, ()))
    return tuple(replace(part, label=f"skill {names[at]}") if at in names else part for at, part in enumerate(parts))


def _part(block: Json, role: str) -> Part:
    kind = block.get("type")
    if kind == "text":
        text = block["text"]
        added = role == "system" or not text.strip() or (role == "user" and wording.is_added(text))
        words: Kind = "context" if added else "text"
        if role != "user":
            return Part(words, text)
        text = wording.unwrapped(text)
        is_output = added and wording.is_output(text)
        return Part(words, text, label="output" if is_output else "", replaceable=is_output)
    if kind in REASONING:
        return Part("reasoning", block.get("thinking", ""))
    if kind == "tool_use":
        arguments = json.dumps(block.get("input", {}), ensure_ascii=False)
        return Part("call", arguments, block["id"], block["name"].removeprefix(TOOL_PREFIX))
    if kind == "tool_result":
        inner = [_part(item, "tool") for item in blocks(block.get("content"))]
        text = "\n".join(part.text for part in inner if part.kind != "media")
        media = tuple(item for part in inner for item in part.media)
        return Part("result", text, block["tool_use_id"], error=bool(block.get("is_error")), media=media)
    source = block.get("source")
    if isinstance(source, dict) and source.get("type") == "base64":
        return Part("media", media=(Media(source["media_type"], source["data"]),))
    return Part("context", json.dumps(block, ensure_ascii=False))  # unknown to us, but it takes room


def _patch_block(block: Json, edits: Sequence[PartEdit]) -> Iterator[Patch]:
    path = (edits[0].message, "content", edits[0].part)
    before = "".join(edit.text for edit in edits if isinstance(edit, Prefix))
    after = "".join(edit.text for edit in edits if isinstance(edit, Suffix))
    replacement = next((before + edit.text + after for edit in edits if isinstance(edit, Replace)), None)
    if any(isinstance(edit, Remove) for edit in edits):
        yield Patch("remove", path)
    elif block["type"] == "tool_result":
        if replacement is None:
            yield from _surround_result(block.get("content"), (*path, "content"), before, after)
        else:
            # The stand-ins of older views, and clipped texts, lack them.
            lost = [rider for rider in wording.riders(_part(block, "user").text) if rider not in replacement]
            yield Patch("set", (*path, "content"), "".join([replacement, *lost]))
    elif replacement is not None:
        yield Patch("set", path, text_block(replacement))
    else:
        yield from _surround([block], path[:-1], before, after, start=edits[0].part)


def _surround_result(content: object, path: tuple[int | str, ...], before: str, after: str) -> Iterator[Patch]:
    if not content:
        yield Patch("set", path, before + after)
    elif isinstance(content, str):
        yield from [Patch("prefix", path, before)] if before else []
        yield from [Patch("suffix", path, after)] if after else []
    elif not any(item.get("type") in _UNMIXABLE for item in blocks(content)):
        yield from _surround(blocks(content), path, before, after)


def _surround(
    items: Sequence[Json], path: tuple[int | str, ...], before: str, after: str, start: int = 0
) -> Iterator[Patch]:
    """Put text around a run of blocks: inside the outer ones where they are text, else in blocks of its own."""
    end = start + len(items)
    if before and items[0].get("type") == "text":
        yield Patch("prefix", (*path, start, "text"), before)
    elif before:
        yield Patch("insert", (*path, start), text_block(before))
    if after and items[-1].get("type") == "text":
        yield Patch("suffix", (*path, end - 1, "text"), after)
    elif after:
        yield Patch("insert", (*path, end), text_block(after))
