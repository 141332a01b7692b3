"""Looking after the daemon."""

import asyncio

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.rpc.table import NoParams, method
from magic_context.server import status
from magic_context.server.lifetime import Lifetime
from magic_context.transcript.message import Json
from magic_context.upkeep import forget


class Stop(msgspec.Struct):
    reason: str = "asked to"


class Forget(msgspec.Struct):
    session: int | str = ""  # our number for it, or the host's id
    project: str = ""  # its id, or a folder in it
    keep_memories: bool = False
    dry_run: bool = False


@method("forget")
async def forget_it(daemon: Daemon, client: Client, params: Forget) -> Json:
    """Delete a session, with the memories and notes saved in it, or a project. Answers its `name` and `counts`."""
    if bool(params.session) == bool(params.project):
        raise UserError("Give either `session` or `project`.")
    if params.project:
        doomed = await forget.of_project(daemon, params.project)
    else:
        doomed = await daemon.store.read(forget.of_session, str(params.session), params.keep_memories)
    counts = await daemon.store.read(doomed.counts)
    if not params.dry_run:
        # Stopped half way, it would leave text behind and no session to name in a second try.
        await asyncio.shield(daemon.spawn(forget.delete(daemon, doomed), "forgetting"))
    return {"name": doomed.name, "counts": counts}


@method("status")
async def get_status(daemon: Daemon, client: Client, params: NoParams) -> Json:
    """The daemon's `pid` and `version`, its `hosts`, `disk` use, each part's figures, and what needs `attention`."""
    return await status.gather(daemon, client)


@method("daemon.stop")
async def stop(daemon: Daemon, client: Client, params: Stop) -> None:
    """Finish the running requests and leave. The next client to connect starts a new daemon."""
    daemon.get(Lifetime).end(params.reason)
