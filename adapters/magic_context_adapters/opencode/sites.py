"""What the two codecs share: a decoded part together with its place in the host's message."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from magic_context.transcript.edits import PartEdit, Patch, Prefix, Remove, Replace, Suffix
from magic_context.transcript.message import Json, Media, Part

Path = tuple[int | str, ...]


@dataclass(frozen=True)
class Site:
    """Paths count from the message. Text that is no plain string there is changed by writing `block` anew."""

    part: Part
    block: Path
    string: Path | None = None  # where the text is, if it can be extended in place
    blank: Json | None = None  # the block with nothing to show, ready to take new text under `key`
    key: str = "text"


def text_site(part: Part, block: Path) -> Site:
    """A text or media block, which both versions let a text block replace."""
    return Site(part, block, None if part.kind == "media" else (*block, "text"), {"type": "text"})


def patches(sites: Sequence[Site], edits: Sequence[PartEdit]) -> Iterator[Patch]:
    for index in dict.fromkeys(edit.part for edit in edits):
        yield from _patch(sites[index], [edit for edit in edits if edit.part == index])


def _patch(site: Site, edits: Sequence[PartEdit]) -> Iterator[Patch]:
    message = edits[0].message
    before = "".join(edit.text for edit in reversed(edits) if isinstance(edit, Prefix))
    after = "".join(edit.text for edit in edits if isinstance(edit, Suffix))
    replaced = [edit.text for edit in edits if isinstance(edit, Replace)]
    if any(isinstance(edit, Remove) for edit in edits):
        yield Patch("remove", (message, *site.block))
    elif replaced or site.string is None:
        text = before + (replaced[-1] if replaced else site.part.text) + after
        yield Patch("set", (message, *site.block), {**(site.blank or {}), site.key: text})
    else:
        if before:
            yield Patch("prefix", (message, *site.string), before)
        if after:
            yield Patch("suffix", (message, *site.string), after)


def compact(value: object) -> str:
    """JSON as JavaScript writes it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def inline_media(files: Iterable[tuple[str, str]]) -> tuple[Media, ...]:
    """The files, each a MIME type and an address, whose data is in the address."""
    return tuple(Media(mime, url.partition(",")[2]) for mime, url in files if url.startswith("data:"))
