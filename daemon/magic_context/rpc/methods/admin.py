"""Looking after the daemon."""

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.rpc.lifetime import Lifetime
from magic_context.rpc.table import method


class Stop(msgspec.Struct):
    reason: str = "asked to"


@method("daemon.stop")
async def stop(daemon: Daemon, client: Client, params: Stop) -> None:
    """Finish the running requests and leave. The next client to connect starts a new daemon."""
    daemon.get(Lifetime).end(params.reason)
