"""The daemon's log."""

import asyncio
import itertools
import re
from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from magic_context import logs
from magic_context.daemon import Client, Daemon
from magic_context.rpc.table import method

Level = Literal["INFO", "WARNING", "ERROR"]

_LINE = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) (\w+) +(.*)")
_SESSION = re.compile(r"\bsession=([0-9]{1,15})\b")


class Filter(Struct):
    session: int | None = None
    level: Level = "INFO"  # and above
    query: str = ""
    limit: Annotated[int, Meta(ge=1, le=5000)] = 200


class Event(Struct):
    time: str
    level: str
    text: str  # a traceback follows on further lines
    session: int | None


def _newest_first() -> Iterator[Event]:
    below: list[str] = []
    for path in reversed(logs.files()):
        try:
            lines = path.read_text("utf-8", "replace").splitlines()
        except FileNotFoundError:  # rotated this instant
            continue
        for line in reversed(lines):
            if not (found := _LINE.fullmatch(line)):
                below.append(line)
                continue
            session = _SESSION.search(line)
            yield Event(found[1], found[2], "\n".join([found[3], *below[::-1]]), int(session[1]) if session else None)
            below = []


def _read(wanted: Filter) -> list[Event]:
    too_low, query = get_args(Level)[: get_args(Level).index(wanted.level)], wanted.query.casefold()
    events = (
        event
        for event in _newest_first()
        if event.level not in too_low and wanted.session in (None, event.session) and query in event.text.casefold()
    )
    return list(itertools.islice(events, wanted.limit))


@method("log.read")
async def read_log(daemon: Daemon, client: Client, params: Filter) -> list[Event]:
    """The latest events of the log that pass the filter, newest first."""
    return await asyncio.to_thread(_read, params)
