"""Stored sessions as people read them. `session` is our number for one, or the host's id. Credentials are masked."""

from typing import Annotated

from msgspec import Meta, Struct

from magic_context.daemon import Client, Daemon
from magic_context.projects import Where, resolve
from magic_context.rpc.table import method
from magic_context.sessions.left_off import pages
from magic_context.sessions.left_off.service import LeftOff
from magic_context.transcript.message import Json

Count = Annotated[int, Meta(ge=1, le=2**31)]


class Listing(Where):
    all_projects: bool = False
    subagents: bool = False
    limit: Count = 20


class Show(Struct):
    session: str
    last: Count | None = None  # only that many steps
    outputs: bool = False


class Handoff(Where):
    session: str = ""
    recent: bool = False


@method("work.sessions")
async def list_sessions(daemon: Daemon, client: Client, params: Listing) -> Json:
    """A project's latest `sessions`, each with its `title` and `branch`, and their `total`."""
    project = None if params.all_projects else (await resolve(daemon, client, params)).id
    return await daemon.store.read(pages.sessions, project, params.subagents, params.limit)


@method("work.show")
async def show(daemon: Daemon, client: Client, params: Show) -> Json:
    """A session with the `steps` of its current branch: what the `user` and the `agent` said, and the tool `calls`."""
    return await daemon.store.read(pages.conversation, params.session, params.last, params.outputs)


@method("work.handoff")
async def handoff(daemon: Daemon, client: Client, params: Handoff) -> Json:
    """Where a session's work stands, as `markdown`. With no `session`, the project's latest work.

    With `recent`, only the end of a long session is read, which is much quicker.
    """
    project = None if params.session else await resolve(daemon, client, params)
    return {"markdown": await daemon.get(LeftOff).handoff(project, params.session, params.recent)}
