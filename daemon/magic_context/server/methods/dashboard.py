"""Opening the dashboard."""

from typing import Annotated

from msgspec import Meta, Struct

from magic_context.daemon import Client, Daemon
from magic_context.dashboard.service import Dashboard
from magic_context.rpc.table import method
from magic_context.transcript.message import Json


class Open(Struct):
    directory: str = ""
    port: Annotated[int, Meta(ge=0, le=65535)] = 0


@method("dashboard.open")
async def open_dashboard(daemon: Daemon, client: Client, params: Open) -> Json:
    """Serve the dashboard on loopback. Its `url` holds the token. Pages start in the project around `directory`."""
    return {"url": await daemon.get(Dashboard).open(params.directory, params.port)}
