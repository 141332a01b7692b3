"""The content of a message or a tool's result on OpenAI's wires: a string, or a list of blocks."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence

from magic_context.transcript.edits import PartEdit, Patch, Prefix, Replace, Suffix
from magic_context.transcript.message import Json, Media, Part

Path = tuple[int | str, ...]

INSTRUCTING = ("system", "developer")
_TEXT_TYPES = ("text", "input_text", "output_text")
_DATA_URL = re.compile(r"data:([^;,]+);base64,")
_ENCODED = re.compile(r"[\w+/=-]{1000,}", re.ASCII)
_NO_PART_OF_NAME = re.compile(r"\A(?:mcp__magic[-_]context(?:__|\.)|functions\.)")


def full_name(name: str, namespace: str | None) -> str:
    return f"{namespace}.{name}" if namespace else name


def tool_name(full: str) -> str:
    """Our tools go by their own names, whatever a host puts in front. So do those of the default namespace."""
    return _NO_PART_OF_NAME.sub("", full)


def blocks(content: object, text_type: str) -> list[Json]:
    if isinstance(content, list):
        return content
    return [{"type": text_type, "text": content}] if content and isinstance(content, str) else []


def is_text(block: Json) -> bool:
    return block.get("type") in _TEXT_TYPES


def opaque(value: Json) -> Part:
    """Something that we only carry. What is encoded or encrypted in it is no text, so a digest stands for it."""
    return Part("context", _ENCODED.sub(lambda found: digest(found[0]), json.dumps(value, ensure_ascii=False)))


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def part_of(block: Json) -> Part:
    if is_text(block):
        return Part("text", block["text"])
    image = block.get("image_url")
    url = image.get("url") if isinstance(image, dict) else image
    if isinstance(url, str) and (found := _DATA_URL.match(url)):
        return Part("media", media=(Media(found[1], url[found.end() :]),))
    return opaque(block)


def result_of(call_id: str, contents: Sequence[object]) -> Part:
    """All the outputs of one call."""
    parts = [part_of(block) for content in contents for block in blocks(content, "text")]
    text = "\n".join(part.text for part in parts if part.kind != "media")
    return Part("result", text, call_id, media=tuple(media for part in parts for media in part.media))


def texts_of(edits: Sequence[PartEdit]) -> tuple[str, str | None, str]:
    """What the edits of one part put before it, in its place and after it."""
    before = "".join(edit.text for edit in edits if isinstance(edit, Prefix))
    after = "".join(edit.text for edit in edits if isinstance(edit, Suffix))
    return before, next((edit.text for edit in edits if isinstance(edit, Replace)), None), after


def surround(content: object, path: Path, before: str, after: str, text_type: str) -> Iterator[Patch]:
    """Put text around the content at `path`: inside its outer blocks where they are text, else in new ones."""
    if not (before or after):
        return
    if not content:
        yield Patch("set", path, before + after)
    elif isinstance(content, list):
        if before and is_text(content[0]):
            yield Patch("prefix", (*path, 0, "text"), before)
        elif before:
            yield Patch("insert", (*path, 0), {"type": text_type, "text": before})
        if after and is_text(content[-1]):
            yield Patch("suffix", (*path, len(content) - 1, "text"), after)
        elif after:
            yield Patch("insert", (*path, len(content)), {"type": text_type, "text": after})
    else:
        yield from _surround_text(path, before, after)


def edit_block(content: object, path: Path, index: int, edits: Sequence[PartEdit], text_type: str) -> Iterator[Patch]:
    """Apply the edits to one block of a message's content, which is at `path`."""
    before, replacement, after = texts_of(edits)
    is_list = isinstance(content, list)
    if replacement is None:
        yield from _surround_text((*path, index, "text") if is_list else path, before, after)
    elif is_list:
        yield Patch("set", (*path, index), {"type": text_type, "text": before + replacement + after})
    else:
        yield Patch("set", path, before + replacement + after)


def _surround_text(path: Path, before: str, after: str) -> Iterator[Patch]:
    if before:
        yield Patch("prefix", path, before)
    if after:
        yield Patch("suffix", path, after)
