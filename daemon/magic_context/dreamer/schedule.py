"""Decides when tasks run, and runs them one at a time."""

import asyncio
import contextlib
import logging
import math
import os
import time
from collections.abc import Callable

from magic_context.config.settings import Switches
from magic_context.daemon import Client, Daemon, Service, Topic
from magic_context.dreamer import cron, overview, runs
from magic_context.dreamer.job import Asks, Job, OverBudget, Task
from magic_context.dreamer.tasks import TASKS
from magic_context.errors import UserError
from magic_context.models.side_calls import Interrupted, Unavailable
from magic_context.projects import Project
from magic_context.store.tables.dreamer import RunRow, TickRow
from magic_context.store.tables.sessions import ProjectRow
from magic_context.transcript.message import Json

log = logging.getLogger(__name__)

_LONGEST_TIMER = 900  # timers stand still while the machine sleeps
_LONGEST_WAY_GIVEN = 300
_SHORTEST_RETRY = 60


class Dreamer(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._turning = asyncio.Lock()
        self._lock = asyncio.Lock()  # held during a run
        self._stirred = asyncio.Event()
        self._hurried = asyncio.Event()  # the user is waiting for the lock
        self._ticks: dict[str, float] = {}
        self._looked, self._alarm = 0.0, math.inf
        self._active = -math.inf  # when a session last spoke, on the monotonic clock
        self._started: Switches | None = None
        self._tried: dict[int, object] = {}  # the circumstances in which each waiting run last gave up
        self._expects_work = False

    def _follow_hosts(self) -> Switches:
        """The switches of the host that started last. With none open, the file is all there is."""
        current = Switches.of(self.daemon.config.get())
        hosts = [client.switches for client in self.daemon.clients if client.initialized]
        # A host that merely reconnects presents older switches than the file's.
        self._started = None if not hosts else current if hosts[-1] == current else self._started or hosts[-1]
        return self._started or current

    def tasks(self) -> list[Task]:
        switches = self._follow_hosts()
        return [task for task in TASKS.values() if task.is_on(switches)]

    def keeps_alive(self) -> bool:
        return self._lock.locked() or self._expects_work

    async def status(self) -> Json:
        settings, now = self.daemon.config.get().dreamer, self.daemon.clock()
        return await self.daemon.store.read(overview.status, self.tasks(), settings, dict(self._ticks), now)

    async def run(self) -> None:
        self.daemon.spawn(self._watch("clients", self._on_change), "Dreamer clients")
        self.daemon.spawn(self._watch("config", self._on_change), "Dreamer config")
        self.daemon.spawn(self._watch("messages", self._on_message), "Dreamer messages")
        while True:
            self._stirred.clear()
            try:
                await self.turn()
            except Exception:
                log.exception("The schedule failed")
                self._alarm = self.daemon.clock() + _LONGEST_TIMER
            pause = None if self._alarm == math.inf else min(self._alarm - self.daemon.clock(), _LONGEST_TIMER)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._stirred.wait()

    async def _watch(self, topic: Topic, react: Callable[[], None]) -> None:
        seen = 0
        while True:
            seen = await self.daemon.wait(topic, seen)
            react()

    def _on_change(self) -> None:
        self._follow_hosts()  # now, since a host may have left again by the next turn
        self._stirred.set()

    def _on_message(self) -> None:
        self._active = time.monotonic()
        if not self._looked <= self.daemon.clock() < self._alarm:  # the machine slept, or the clock was changed
            self._stirred.set()

    async def turn(self) -> None:
        """Queue what has come due, do what is queued, and set the alarm."""
        async with self._turning:
            await self._turn()

    async def _turn(self) -> None:
        self._looked = self.daemon.clock()
        settings = self.daemon.config.get()
        tasks = [] if settings.dreamer.disable else self.tasks()
        alarms = [await self._tick(task) for task in tasks]
        for waiting in await self.daemon.store.read(runs.queued):
            async with self._lock:
                run = await self.daemon.store.read(RunRow.get_or_none, RunRow.id == waiting.id)
                if run and run.status in runs.QUEUED and TASKS.get(run.task) in tasks and self._may_go_on(run):
                    await self._perform(run, await self._project(run.project))
        queue = [run for run in await self.daemon.store.read(runs.queued) if TASKS.get(run.task) in tasks]
        self._alarm = min(filter(None, [*alarms, *(run.retry for run in queue)]), default=math.inf)
        scheduled = [task for task in tasks if settings.side_calls.endpoint.url and task.schedule(settings.dreamer)]
        self._expects_work = await self.daemon.store.read(lambda: any(any(task.projects()) for task in scheduled))

    async def _tick(self, task: Task) -> float | None:
        """Queue the task if its time has come, however often. Returns when it comes next."""
        now, schedule = self.daemon.clock(), task.schedule(self.daemon.config.get().dreamer)
        if not self._ticks:
            self._ticks = await self.daemon.store.read(lambda: {row.task: row.time for row in TickRow.select()})
        last = self._ticks.get(task.name)
        fresh = last is None or cron.was_set_back(last, now)
        if last is not None and not fresh and ((due := cron.following(schedule, last)) is None or due > now):
            return due
        projects = [] if fresh else await self._with_work(task)

        def queue() -> None:
            TickRow.replace(task=task.name, time=now).execute()
            for project in projects:
                runs.enqueue(task.name, project.id, now, manual=False)

        await self.daemon.store.write(queue)
        self._ticks[task.name] = now
        return cron.following(schedule, now)

    async def _project(self, project: str) -> Project | None:
        row = await self.daemon.store.read(ProjectRow.get_or_none, ProjectRow.id == project)
        # With its folder gone or unmounted, every file would seem deleted and every memory obsolete.
        if row and not self.daemon.config.excludes(row.root) and await asyncio.to_thread(os.path.isdir, row.root):
            return Project(row.id, row.root)
        return None

    async def _with_work(self, task: Task) -> list[Project]:
        found = [await self._project(name) for name in await self.daemon.store.read(lambda: list(task.projects()))]
        return [project for project in found if project and await task.survey(Job(self.daemon, task, project))]

    def _circumstances(self) -> object:
        return self.daemon.versions["config"], [client for client in self.daemon.clients if client.side_calls]

    def _may_go_on(self, run: RunRow) -> bool:
        ripe = run.retry is not None and run.retry <= self.daemon.clock()
        return run.status != "waiting" or ripe or self._tried.get(run.id) != self._circumstances()

    async def run_now(self, task: Task, project: Project, client: Client) -> runs.Run:
        self._hurried.set()
        async with self._lock:
            self._hurried.clear()
            run = await self.daemon.store.write(runs.enqueue, task.name, project.id, self.daemon.clock(), True)
            if run.status == "asks":
                return await self.daemon.store.read(runs.view, run, True)
            result = await self._perform(run, project, client)
        self._stirred.set()  # a run that waits needs its alarm
        return result

    async def _give_way(self) -> None:
        """Sessions come first, since they share a provider's rate limit with us. A busy day does not starve us."""
        deadline = time.monotonic() + _LONGEST_WAY_GIVEN
        quiet = self.daemon.config.get().dreamer.quiet_seconds
        while not self._hurried.is_set() and (pause := min(self._active + quiet, deadline) - time.monotonic()) > 0:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._hurried.wait(), pause)

    async def _perform(self, run: RunRow, project: Project | None, client: Client | None = None) -> runs.Run:
        async def mark(status: runs.Status, detail: str = "", retry: float | None = None) -> runs.Run:
            return await self.daemon.store.write(runs.mark, run.id, status, detail, self.daemon.clock(), retry)

        if project is None:
            return await mark("done", "The project's folder is gone or excluded.")
        job = Job(self.daemon, TASKS[run.task], project, run.id, bool(client), client)
        job.give_way = None if client else self._give_way
        circumstances = self._circumstances()
        await mark("running")
        status, detail, retry = await self._outcome(job)
        result = await mark(status, " ".join([*job.remarks, detail]).strip(), retry)
        self._tried.pop(run.id, None)
        if result.status == "waiting":
            self._tried[run.id] = circumstances
        if result.status == "asks" and not client:
            self.daemon.tell(overview.question(result))
        if result.id:
            log.info("Run %d (%s) is %s: %d changes", run.id, run.task, result.status, result.changed)
        return result

    async def _outcome(self, job: Job) -> tuple[runs.Status, str, float | None]:
        try:
            await job.task.perform(job)
        except Asks:
            return "asks", "", None
        except OverBudget:
            return "done", f"It reached dreamer.tasks.{job.task.name}.token_budget; the rest waits.", None
        except (Unavailable, Interrupted) as error:
            return "waiting", str(error), error.until and max(error.until, self.daemon.clock() + _SHORTEST_RETRY)
        except UserError as error:
            return "failed", str(error), None
        except Exception as error:
            log.exception("Run %d (%s) failed", job.run, job.task.name)
            return "failed", f"{type(error).__name__}. `magic-context logs` has the details.", None
        return "done", "", None
