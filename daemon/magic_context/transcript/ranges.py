"""Lists of tags, as agents write them."""

import re
from collections.abc import Iterable

from magic_context.errors import UserError
from magic_context.transcript.text import shorten

MOST_TAGS = 10_000
_DRESSING = re.compile(r"dropped|tags?|and|[§#\[\]\"']", re.IGNORECASE)
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")


def parse_tags(text: str) -> list[int]:
    """Reads "3-5", "1,2,9" and copied forms such as "§12§". A range is measured before it is spelt out."""
    words = re.sub(r" ?(?:[-–—]|\.\.|to) ?", "-", " ".join(_DRESSING.sub(" ", text).split()))
    ranges = []
    for word in filter(None, re.split(r"[ ,;]", words)):
        if not (found := _RANGE.fullmatch(word)):
            raise UserError(f'{shorten(word, 40)!r} is not a tag or a range of tags. Write them like "3-5" or "1,2,9".')
        first, last = sorted((int(found[1]), int(found[2] or found[1])))
        ranges.append(range(first, last + 1))
    if not ranges:
        raise UserError('No tag was given. Write them like "3-5" or "1,2,9".')
    if sum(map(len, ranges)) > MOST_TAGS:
        raise UserError(f"That is more than {MOST_TAGS} tags. Name the ones that you can see.")
    return sorted({tag for span in ranges for tag in span})


def spell(tags: Iterable[int]) -> str:
    """Sorted tags. A short list is written out, and a long one has its runs joined."""
    tags = list(tags)
    if len(tags) <= 20:
        return ", ".join(map(str, tags))
    runs: list[list[int]] = []
    for tag in tags:
        if runs and runs[-1][1] == tag - 1:
            runs[-1][1] = tag
        else:
            runs.append([tag, tag])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
