"""Running the dreamer on demand, and /ctx-dream."""

import asyncio
import difflib

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.dreamer import report, runs
from magic_context.dreamer.job import DISABLED, Job, Task
from magic_context.dreamer.schedule import Dreamer
from magic_context.dreamer.tasks import TASKS
from magic_context.errors import UserError
from magic_context.projects import Project, Where, resolve

_ANSWER_WITHIN = 20  # a host's prompt is blocked until then
_COMMAND = "/ctx-dream"


class Plan(msgspec.Struct):
    task: str
    work: list[str]


def choose(daemon: Daemon, name: str | None) -> list[Task]:
    if daemon.config.get().dreamer.disable:
        raise UserError(DISABLED)
    available = daemon.get(Dreamer).tasks()
    if not name:
        if not available:
            raise UserError("Every task is off, because memory.enabled and smart_notes.enabled are false.")
        return available
    task = TASKS.get(name.strip().lower().replace("_", "-"))
    if task is None:
        close = difflib.get_close_matches(name, TASKS, 1)
        guess = f"Did you mean {close[0]}? " if close else ""
        raise UserError(f"There is no task {name!r}. {guess}The tasks are: {', '.join(TASKS)}.")
    if task not in available:
        raise UserError(f"{task.name} is off, because {task.switch}.enabled is false. Set it and restart the host.")
    return [task]


async def plan(daemon: Daemon, tasks: list[Task], project: Project) -> list[Plan]:
    return [Plan(task.name, await task.survey(Job(daemon, task, project, manual=True))) for task in tasks]


def start(daemon: Daemon, tasks: list[Task], project: Project, client: Client) -> "asyncio.Task[list[runs.Run]]":
    """The work belongs to the daemon, so it goes on if the caller leaves."""

    async def perform() -> list[runs.Run]:
        return [await daemon.get(Dreamer).run_now(task, project, client) for task in tasks]

    return daemon.spawn(perform(), "dream")


async def settle(daemon: Daemon, verb: str, number: int) -> runs.Run:
    """Undo, approve or reject a run."""
    if verb == "undo":
        result = await daemon.store.write(runs.undo, number, daemon.clock())
    else:
        result = await daemon.store.write(runs.decide, number, verb == "approve", daemon.clock())
    daemon.changed("memory")
    return result


def _text(results: list[runs.Run]) -> str:
    return "\n".join(report.run(msgspec.to_builtins(result), _COMMAND) for result in results)


async def _run(daemon: Daemon, tasks: list[Task], project: Project, client: Client) -> str:
    work = start(daemon, tasks, project, client)
    if (await asyncio.wait([work], timeout=_ANSWER_WITHIN))[0]:
        return _text(work.result())

    async def tell() -> None:
        text = _text(await work)
        if client.peer and client in daemon.clients:
            client.peer.notify("notice", {"text": text})

    daemon.spawn(tell(), "dream notice")
    return "The dreamer is at work in the background. You will be told how it went."


async def ctx_dream(daemon: Daemon, client: Client, directory: str, arguments: str) -> str:
    project = await resolve(daemon, client, Where(directory=directory))
    words = arguments.lower().split()
    match words:
        case ["undo" | "approve" | "reject" | "show" as verb, number] if number.lstrip("#").isdecimal():
            run = int(number.lstrip("#")[:20])
            if verb == "show":
                return _text([await daemon.store.read(runs.show, run)])
            return _text([await settle(daemon, verb, run)])
        case ["runs"]:
            return report.listing(msgspec.to_builtins(await daemon.store.read(runs.listing, project.id, 20, 0)))
    names = [word for word in words if word != "--dry-run"]
    if len(names) > 1 or (names and names[0] in ("undo", "approve", "reject", "show")):
        raise UserError(
            f"Use {_COMMAND} [TASK] [--dry-run], {_COMMAND} runs, or {_COMMAND} show|undo|approve|reject RUN."
        )
    tasks = choose(daemon, names[0] if names else None)
    if names != words:
        return report.plans(msgspec.to_builtins(await plan(daemon, tasks, project)))
    return await _run(daemon, tasks, project, client)
