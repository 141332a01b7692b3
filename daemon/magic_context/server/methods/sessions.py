"""The request path, as hosts call it. docs/protocol.md describes the fields."""

import asyncio

from msgspec import Struct

from magic_context import adapter
from magic_context.adapter import Codec
from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.rpc.table import method
from magic_context.server.commands import COMMANDS, Invocation
from magic_context.server.methods.handshake import codec_for
from magic_context.sessions import checkpoint, feedback, records, request, stepping_aside
from magic_context.sessions.accounting.warming import Warming
from magic_context.sessions.peek import peek
from magic_context.sessions.records import Changes
from magic_context.sessions.registry import Address, Sessions
from magic_context.sessions.session import Session
from magic_context.sessions.status import status_line
from magic_context.sessions.tree import Node
from magic_context.transcript.message import Json, Model, Usage
from magic_context.upkeep import forget

RESYNC: Json = {"resync": True}


class Named(Struct, kw_only=True):
    session: str
    directory: str = ""
    subagent: bool = False


class Listed(Named, kw_only=True):
    messages: list[Json]
    keep: int = 0
    revision: str | None = None
    dialect: str = ""
    batch: str = ""


class Staged(Struct):
    batch: str
    messages: list[Json]


class Prepare(Listed, kw_only=True):
    model: Model = Model()
    tools: list[str] = []
    fixed: str | None = None
    partial: bool = False
    marks: int = 0
    missed: bool = False
    held: int = 0
    warming: Warming = Warming()


class Report(Named, kw_only=True):
    usage: Usage | None = None
    error: str | None = None
    status: int = 0
    overflow: bool = False
    may_repeat: bool = False


class Compaction(Named, kw_only=True):
    reason: checkpoint.Reason


class Slash(Struct):
    name: str
    arguments: str = ""
    session: str = ""
    directory: str = ""


def _codec(client: Client, params: Listed) -> Codec:
    return codec_for(adapter.load(client.host), params.dialect or client.dialect)


def _address(client: Client, params: Named) -> Address:
    return Address(client.host, params.session, params.directory or client.directory, params.subagent)


def _take_staged(client: Client, params: Listed) -> None:
    if params.batch and params.batch not in client.staged:
        raise UserError(f"Nothing was staged as {params.batch!r} on this connection. Send the list again.")
    params.messages = client.staged.pop(params.batch, []) + params.messages


async def _follow(session: Session, client: Client, params: Listed) -> list[Node] | None:
    return await request.follow(session, client, _codec(client, params), params.keep, params.revision, params.messages)


@method("session.stage")
async def stage(daemon: Daemon, client: Client, params: Staged) -> None:
    """Send a large list in pieces. They go in front of the `messages` of the call that names the same `batch`."""
    client.staged.setdefault(params.batch, []).extend(params.messages)


@method("session.prepare")
async def prepare(daemon: Daemon, client: Client, params: Prepare) -> request.Prepared | Json:
    """Record the new messages, and answer with the patches that make the list what the model should see."""
    _take_staged(client, params)
    address = _address(client, params)
    if daemon.config.excludes(address.directory):
        return request.Prepared("", [], (), "")
    async with daemon.get(Sessions).use(address) as session:
        if session is None or (params.keep and params.fixed is None and not session.fixed):
            return RESYNC
        if (made := await _follow(session, client, params)) is None:
            return RESYNC
        facts = request.Facts(
            params.model,
            params.tools,
            params.fixed,
            params.partial,
            params.marks,
            params.missed,
            params.held,
            params.warming,
        )
        return await request.prepare(session, client, _codec(client, params), made, facts)


@method("session.record")
async def record(daemon: Daemon, client: Client, params: Listed) -> Json:
    """Store the new messages and plan nothing."""
    _take_staged(client, params)
    address = _address(client, params)
    if daemon.config.excludes(address.directory):
        return {"revision": ""}
    async with daemon.get(Sessions).use(address) as session:
        if session is None or (made := await _follow(session, client, params)) is None:
            return RESYNC
        await session.save(Changes(made))
        return {"revision": session.listed.revision}


@method("session.peek")
async def peek_at(daemon: Daemon, client: Client, params: Listed) -> Json:
    """The current patches for a whole list that shares the session's history. Nothing is recorded."""
    _take_staged(client, params)
    async with daemon.get(Sessions).use(Address(client.host, params.session)) as session:
        codec = _codec(client, params)
        return {"patches": await asyncio.to_thread(peek, session, codec, params.messages) if session else []}


@method("session.report")
async def report(daemon: Daemon, client: Client, params: Report) -> feedback.Advice | Json:
    """Say how the provider answered the last request. `retry` means that preparing again will mend its error."""
    async with daemon.get(Sessions).use(Address(client.host, params.session)) as session:
        if session and params.error is not None:
            said = (params.error, params.status, params.overflow)
            return await feedback.refused(session, *said, client.switches.compaction, params.may_repeat)
        if session and params.usage:
            await feedback.accepted(session, params.usage)
        return {"retry": False}


@method("session.checkpoint")
async def answer_compaction(daemon: Daemon, client: Client, params: Compaction) -> checkpoint.Checkpoint | None:
    """A summary for the host's own compaction, made with no model call. Null when there is nothing to gain."""
    async with daemon.get(Sessions).use(Address(client.host, params.session)) as session:
        if session is None:
            return None
        if params.reason == "overflow":
            await feedback.host_saw_overflow(session)
        stepping_aside.refuse_checkpoint(session)
        return await checkpoint.answer(session, params.reason)


@method("session.status")
async def status(daemon: Daemon, client: Client, params: Named) -> Json:
    """The line for the host's status bar."""
    async with daemon.get(Sessions).use(Address(client.host, params.session)) as session:
        return {"status": stepping_aside.STATUS if session and stepping_aside.holds(session) else status_line(session)}


@method("session.delete")
async def delete(daemon: Daemon, client: Client, params: Named) -> Json:
    """Delete our copy of a session."""
    row = await daemon.store.read(records.find, client.host, params.session)
    if row:
        await asyncio.shield(daemon.spawn(forget.delete_session(daemon, row.id), "deleting a session"))
    return {"deleted": bool(row)}


@method("command.run")
async def run_command(daemon: Daemon, client: Client, params: Slash) -> Json:
    """Run one of the slash commands that `initialize` listed."""
    if (command := COMMANDS.get(params.name)) is None:
        raise UserError(f"There is no command {params.name!r}. Choose one of: {', '.join(COMMANDS)}.")
    address = Address(client.host, params.session if command.in_session else "")
    directory = params.directory or client.directory
    if not address.key:
        return {"text": await command.run(Invocation(daemon, client, directory, params.arguments, None))}
    async with daemon.get(Sessions).use(address) as session:
        return {"text": await command.run(Invocation(daemon, client, directory, params.arguments, session))}
