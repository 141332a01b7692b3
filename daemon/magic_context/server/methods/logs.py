"""The daemon's log."""

import asyncio
from typing import Annotated

from msgspec import Meta, Struct

from magic_context import logs
from magic_context.daemon import Client, Daemon
from magic_context.rpc.table import method


class Filter(Struct):
    session: int | None = None
    level: logs.Level = "INFO"  # and above
    query: str = ""
    limit: Annotated[int, Meta(ge=1, le=5000)] = 200


@method("log.read")
async def read_log(daemon: Daemon, client: Client, params: Filter) -> list[logs.Event]:
    """The latest events of the log that pass the filter, newest first."""
    return await asyncio.to_thread(logs.read, params.level, params.session, params.query, params.limit)
