"""Looking after the daemon."""

import msgspec

from magic_context import status
from magic_context.daemon import Client, Daemon
from magic_context.rpc.lifetime import Lifetime
from magic_context.rpc.table import NoParams, method
from magic_context.transcript.message import Json


class Stop(msgspec.Struct):
    reason: str = "asked to"


@method("status")
async def get_status(daemon: Daemon, client: Client, params: NoParams) -> Json:
    """The daemon's `pid` and `version`, its `hosts`, `disk` use, each part's figures, and what needs `attention`."""
    return await status.gather(daemon, client)


@method("daemon.stop")
async def stop(daemon: Daemon, client: Client, params: Stop) -> None:
    """Finish the running requests and leave. The next client to connect starts a new daemon."""
    daemon.get(Lifetime).end(params.reason)
