"""Cache marks in a Messages request. `shim/marks.ts` follows the same rule, which docs/protocol.md states."""

from collections.abc import Sequence
from typing import NamedTuple

from magic_context.transcript.edits import Patch, apply
from magic_context.transcript.message import Json

MARK = "cache_control"
MAX_MARKS = 4


class _Spot(NamedTuple):
    """A block that can carry a mark."""

    path: tuple[int | str, ...]
    block: Json
    role: str  # of its message; empty in the tools and the system prompt


def _spots(body: Json) -> list[_Spot]:
    """In the order in which the provider reads them."""
    sections = ((name, body[name]) for name in ("tools", "system") if isinstance(body.get(name), list))
    head = [_Spot((name, at), block, "") for name, section in sections for at, block in enumerate(section)]
    return head + [
        _Spot(("messages", index, "content", at), block, message["role"])
        for index, message in enumerate(body["messages"])
        for at, block in enumerate(message["content"])
    ]


def _fits(block: Json, mark: Json) -> bool:
    if "call" in mark:
        return bool(block.get("tool_use_id") == mark["call"])
    return bool(block.get("text", "").endswith(mark["text"]))


def place_marks(body: Json, wanted: Sequence[Json]) -> Json:
    """The body with the four most useful marks. The content of each message must be a list."""
    spots = _spots(body)
    hosts = [n for n, spot in enumerate(spots) if spot.block.get(MARK)]
    if not hosts:
        return body
    inputs = [n for n, spot in enumerate(spots) if spot.role not in ("", "assistant")]
    reply = max((n for n, spot in enumerate(spots) if spot.role == "assistant"), default=0)
    end = hosts[-1:] if spots[hosts[-1]].role and hosts[-1] >= reply else inputs[-1:]
    head = [n for n in hosts if not spots[n].role][-1:]
    fitting = ([n for n in inputs if _fits(spots[n].block, mark)] for mark in wanted)
    ours = [found[0] for found in fitting if len(found) == 1]  # some providers reuse call ids
    chosen = list(dict.fromkeys([*end, *head, *ours, *reversed(hosts)]))[: MAX_MARKS - bool(body.get(MARK))]

    patches = [Patch("remove", (0, *spots[n].path, MARK)) for n in hosts if n not in chosen]
    for new in (n for n in chosen if n not in hosts):
        following = next((n for n in hosts if n > new), hosts[-1])  # long-lived marks must come first
        patches.append(Patch("set", (0, *spots[new].path, MARK), spots[following].block[MARK]))
    return dict(apply([body], patches)[0])
