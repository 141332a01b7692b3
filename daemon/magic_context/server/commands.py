"""The slash commands. Their output is for the user, and never reaches the model."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from magic_context.config.switches import restart_pending
from magic_context.daemon import Client, Daemon
from magic_context.dreamer.command import ctx_dream
from magic_context.errors import UserError
from magic_context.memory import saving
from magic_context.memory.team.service import Sharing
from magic_context.planner.situation import Cause, Intent
from magic_context.projects import Projects, Where, resolve
from magic_context.sessions import feedback, pins
from magic_context.sessions.historian import Historian
from magic_context.sessions.recovery import Recoveries
from magic_context.sessions.session import Session
from magic_context.sessions.status import report

NOTHING_YET = "This session has made no request yet."


@dataclass(frozen=True)
class Invocation:
    daemon: Daemon
    client: Client
    directory: str
    arguments: str
    session: Session | None


@dataclass(frozen=True)
class Command:
    description: str
    run: Callable[[Invocation], Awaitable[str]]
    in_session: bool = True  # it holds the session while it runs


async def _status(call: Invocation) -> str:
    lines = await report(call.session) if call.session else [NOTHING_YET]
    if call.session and (trouble := call.daemon.get(Historian).troubles.reason(call.session)):
        lines.append(f"Summaries are made by code for now: {trouble}")
    if call.directory and not call.daemon.config.excludes(call.directory):
        lines += await call.daemon.get(Sharing).remarks(await call.daemon.get(Projects).at(call.directory))
    if call.session:
        lines += await feedback.news(call.session)
    if not call.client.switches.compaction:
        lines.append("Compaction is off, so nothing is hidden automatically.")
    if pending := restart_pending(call.daemon.config.get(), call.client.switches):
        lines.append(f"A restart is pending: restart this host to apply {', '.join(pending)}.")
    return "\n".join(lines)


async def _flush(call: Invocation) -> str:
    if call.session is None:
        return NOTHING_YET
    call.daemon.get(Recoveries).come_back(call.session.id)
    await call.session.intend(Intent(Cause.FLUSH, full=True, flush=call.client.switches.compaction))
    return "The next request applies all that is waiting, hides what is no longer needed, and refreshes memory."


async def _recomp(call: Invocation) -> str:
    if call.session is None:
        return NOTHING_YET
    call.session.client = call.client
    count = call.daemon.get(Historian).redo(call.session)
    if not count:
        return "No history has been summarised yet, so there is nothing to redo."
    return f"Summarising {count} spans again in the background. The request after that shows the new summaries."


def _in_session(work: Callable[[Session, str], Awaitable[str]]) -> Callable[[Invocation], Awaitable[str]]:
    async def run(call: Invocation) -> str:
        try:
            return await work(call.session, call.arguments) if call.session else NOTHING_YET
        except UserError as error:
            return str(error)

    return run


async def _remember(call: Invocation) -> str:
    if not call.arguments.strip():
        return "Say what to remember, as in: /ctx-remember The tests need Docker."
    try:
        project = await resolve(call.daemon, call.client, Where(directory=call.directory))
        return await saving.from_user(call.daemon, project, call.arguments)
    except UserError as error:
        return str(error)


async def _dream(call: Invocation) -> str:
    return await ctx_dream(call.daemon, call.client, call.directory, call.arguments)


COMMANDS = {
    "ctx-status": Command("Show what the model sees, what it cost and what was saved", _status),
    "ctx-flush": Command("Apply pending drops and summaries on the next request", _flush),
    "ctx-recomp": Command("Summarise this session's history again from the originals", _recomp),
    "ctx-pin": Command("Keep a FILE, a PATTERN or a TAG in view", _in_session(pins.pin)),
    "ctx-unpin": Command(
        "Let a pinned FILE, PATTERN or TAG go again; all of them if none is named", _in_session(pins.unpin)
    ),
    "ctx-pause": Command(
        "Hide nothing more in this session unless it cannot fit; `off` ends that", _in_session(pins.pause)
    ),
    "ctx-remember": Command("Save TEXT as a memory that every session of this project is shown", _remember, False),
    "ctx-dream": Command("Run memory upkeep now: [TASK] [--dry-run], or undo|approve|reject RUN", _dream, False),
}
