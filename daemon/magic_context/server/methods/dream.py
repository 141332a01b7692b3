"""The dreamer: its schedule, its runs and what it spends."""

import asyncio
from typing import Annotated

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.dreamer import command, overview, runs
from magic_context.dreamer.schedule import Dreamer
from magic_context.models.side_calls import SideCalls
from magic_context.projects import Where, resolve
from magic_context.rpc.table import NoParams, method
from magic_context.transcript.message import Json


class Choice(Where):
    task: str = ""


class Start(Choice):
    wait: bool = True
    seconds: Annotated[float, msgspec.Meta(ge=0, le=3600)] = 0  # with `wait` false, wait this long after all


class Page(Where):
    limit: Annotated[int, msgspec.Meta(ge=1, le=500)] = 20
    offset: Annotated[int, msgspec.Meta(ge=0, le=10**9)] = 0


class Number(msgspec.Struct):
    run: int


@method("dream.status")
async def status(daemon: Daemon, client: Client, params: NoParams) -> Json:
    """Each task's schedule and state, and today's spending against the cap."""
    found = await daemon.get(Dreamer).status()
    return {**found["dreamer"], "attention": found["attention"], "spending": await daemon.get(SideCalls).spending()}


@method("dream.run")
async def run(daemon: Daemon, client: Client, params: Start) -> list[runs.Run]:
    """Run one task now, or all of them. A task whose last run still asks is not run, and that run is the answer.

    With `wait` false it waits for at most `seconds`, and answers an empty list if the work goes on.
    """
    work = command.start(daemon, command.choose(daemon, params.task), await resolve(daemon, client, params), client)
    if not params.wait and params.seconds:
        await asyncio.wait([work], timeout=params.seconds)
    return await asyncio.shield(work) if params.wait or work.done() else []


@method("dream.plan")
async def plan(daemon: Daemon, client: Client, params: Choice) -> list[command.Plan]:
    """What `dream.run` would work on. Calls no model and changes nothing."""
    return await command.plan(daemon, command.choose(daemon, params.task), await resolve(daemon, client, params))


@method("dream.runs")
async def listing(daemon: Daemon, client: Client, params: Page) -> list[runs.Run]:
    """Recorded runs, newest first: those of every project, unless one is named."""
    project = (await resolve(daemon, client, params)).id if params.project or params.directory else None
    return await daemon.store.read(runs.listing, project, params.limit, params.offset)


@method("dream.show")
async def show(daemon: Daemon, client: Client, params: Number) -> runs.Run:
    """One run with its `changes`, and under `held` those that it asks about."""
    return await daemon.store.read(runs.show, params.run)


@method("dream.undo")
async def undo(daemon: Daemon, client: Client, params: Number) -> runs.Run:
    """Revert a run. What has been changed again since is left, and named in `detail`."""
    return await command.settle(daemon, "undo", params.run)


@method("dream.approve")
async def approve(daemon: Daemon, client: Client, params: Number) -> runs.Run:
    """Apply the changes that a run stopped to ask about. `detail` names those that were skipped, and why."""
    return await command.settle(daemon, "approve", params.run)


@method("dream.reject")
async def reject(daemon: Daemon, client: Client, params: Number) -> runs.Run:
    """Discard the changes that a run stopped to ask about."""
    return await command.settle(daemon, "reject", params.run)


@method("dream.checks")
async def checks(daemon: Daemon, client: Client, params: Where) -> list[overview.NoteCheck]:
    """The compiled check and last result of each of a project's smart notes that has been looked at."""
    return await daemon.store.read(overview.checks, (await resolve(daemon, client, params)).id)
