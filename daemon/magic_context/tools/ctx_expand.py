import asyncio
from typing import Annotated

import msgspec

from magic_context import adapter
from magic_context.base.secrets import mask
from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.sessions import originals, pruned
from magic_context.sessions.tree import anchor_of
from magic_context.store.tables.sessions import SessionRow
from magic_context.tools.arguments import parse
from magic_context.tools.base import Call, Definition, Reply, Tool
from magic_context.transcript.message import Part
from magic_context.transcript.ranges import parse_tags
from magic_context.transcript.tokens import estimate

_LAST = 999_999_999
_LARGEST_PAGE = 4_000_000  # bytes; no model's window holds more
Number = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
_MODES = "Give one of: tag, message, or start with end."


class Arguments(msgspec.Struct):
    # Strict function calling fills in every field, so 0 counts as left out.
    tag: str | None = None
    message: Number = 0
    start: Number = 0
    end: Number = 0
    verbose: bool = False
    session: Number = 0
    offset: Number = 0


def define(client: Client) -> Definition:
    number = {"type": "integer"}
    return Definition(
        "Recover hidden originals. Give tag (one §N§ item, whole), message (one ordinal from a history heading or "
        "search hit, whole), or start and end (ordinals, condensed; verbose lists each part). "
        "session: for a hit in another session.",
        {
            "tag": {"anyOf": [number, {"type": "string"}]},
            "message": number,
            "start": number,
            "end": number,
            "verbose": {"type": "boolean"},
            "session": number,
            "offset": number,
        },
        guidance="This session never fills up, so do not rush. State findings and dead ends in your replies: "
        "those are kept better than your reasoning.",
    )


async def _session_id(call: Call, wanted: int) -> int:
    if call.session and wanted in (0, call.session.id):
        return call.session.id
    if not wanted:
        raise UserError("There is no current session here. Pass `session` from a ctx_search hit.")
    row = await call.daemon.store.read(lambda: SessionRow.get_or_none(SessionRow.id == wanted))
    if row is None or row.project != call.project.id:
        fate = await call.daemon.store.read(lambda: pruned.fate(id=wanted, project=call.project.id))
        raise UserError(f"Session {wanted} was {fate}." if fate else f"This project has no session {wanted}.")
    return wanted


async def _absent(call: Call, session: int, ordinal: int, otherwise: str) -> UserError:
    """The summary that a session resumes from goes on naming messages that have been pruned since."""
    own = call.session if call.session and call.session.id == session else None
    if own and any(ordinal < first.ordinal and anchor_of(first.message) for first in own.timeline.entries[:1]):
        return UserError(await call.daemon.store.read(pruned.missing_start, own.row))
    return UserError(otherwise)


def _most_bytes(call: Call) -> int:
    limit = adapter.load(call.client.host).max_result_bytes if call.client.host else 0
    return limit - 500 if limit else _LARGEST_PAGE


def _page(call: Call, text: str, offset: int) -> str:
    """A reply is whole unless the host would cut it, or it would not fit the window."""
    most = _most_bytes(call)
    room = call.session.sizing.window * 0.4 if call.session else 0
    most = min(most, int(room * 4) or most)  # a token never counts for more than four bytes
    page = text[offset : offset + most].encode()[:most].decode(errors="ignore")
    if room and len(page) > room / 2 and (size := estimate(page)) > room:
        page = page[: int(len(page) * room / size)]
    if not page and offset:
        raise UserError(f"offset is past the end: the whole has {len(text)} characters.")
    end = offset + len(page)
    return page if end >= len(text) else f"{page}\n[{end} of {len(text)} characters. Repeat with offset={end}.]"


def _on_branch(call: Call, session: int, ordinal: int, parts: list[Part]) -> list[Part]:
    """A call that was repeated after an undo has a result on each branch."""
    step = call.session.timeline.step_at(ordinal) if call.session and call.session.id == session else None
    results = {item.call.tag: item.ordinal for item in step.items if item.result} if step else {}
    nodes = call.session.tree.nodes if call.session else {}
    stored = {p.tag: p for at in set(results.values()) for p in nodes[at].entry.message.parts if p.kind == "result"}
    return [stored.get(part.tag, part) if part.kind == "result" else part for part in parts]


async def _item(call: Call, session: int, given: Arguments) -> Reply:
    store = call.daemon.store
    if given.tag:
        tag, *more = parse_tags(given.tag)
        if more:
            raise UserError("tag takes one number. For a span, use start and end with message ordinals.")
        if not (item := await store.read(originals.tagged, session, min(tag, 2**53))):
            raise UserError(
                f"No such tag exists: {tag}. If that number came from a history heading or a search hit, "
                f"use message={tag}."
            )
        ordinal, parts = item
        parts = _on_branch(call, session, ordinal, parts)
        heading = f"Tag {tag}, in message {ordinal}"
    else:
        if not (found := await store.read(originals.whole, session, given.message)):
            hint = f"There is no message {given.message}. For a §N§ tag, use tag={given.message}."
            raise await _absent(call, session, given.message, hint)
        ordinal, parts = given.message, _on_branch(call, session, given.message, found[1])
        heading = f"Message {ordinal} ({found[0].message.role})"
    own = call.session is not None and session == call.session.id
    if own and call.session and not call.session.timeline.step_at(ordinal):
        heading += ", which was reverted or compacted out of the current branch"

    def reply() -> Reply:
        text, media = originals.in_full(parts)
        page = _page(call, f"{heading}:\n{text if own else mask(text)}", given.offset)
        return Reply(page, () if given.offset else media)

    return await asyncio.to_thread(reply)


async def _range(call: Call, session: int, given: Arguments) -> str:
    start, end = max(given.start, 1), given.end or _LAST
    if start > end:
        raise UserError(f"start ({start}) is after end ({end}). Swap them.")
    only, own = None, call.session is not None and session == call.session.id
    if own and call.session and call.sight:
        only = frozenset(e.ordinal for e in call.session.timeline.entries if start <= e.ordinal <= end) or None
        if only and only <= call.sight.messages:
            raise UserError(f"Messages {min(only)}-{max(only)} are in the live tail: they are already in your view.")
    form = (given.verbose, not own, _most_bytes(call))
    text = await call.daemon.store.read(originals.listing, session, start, end, only, *form)
    if not text:
        hint = "There is no message in that range. start and end are message ordinals, not §N§ tags."
        raise await _absent(call, session, start, hint)
    return text


async def run(call: Call) -> str | Reply:
    given = parse(call.arguments, Arguments)
    given.tag = None if given.tag in ("0", "null") else given.tag
    if sum(map(bool, (given.tag, given.message, given.start or given.end))) != 1:
        raise UserError(f"{_MODES} Tags and message ordinals are different numbers.")
    session = await _session_id(call, given.session)
    return await (_item if given.tag or given.message else _range)(call, session, given)


TOOL = Tool("ctx_expand", define, run, holds_session=True)
