"""What a task is, and what it is given to work with."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar, TypeVarTuple

from magic_context.config.background import Dreamer, Timing
from magic_context.config.settings import Switches
from magic_context.daemon import Client, Daemon
from magic_context.dreamer import edits, runs
from magic_context.errors import UserError
from magic_context.memory.versions import Stamp
from magic_context.models.side_calls import REASONING_TOKENS, SideCall, SideCalls, Unavailable
from magic_context.projects import Project
from magic_context.transcript import tokens

T = TypeVar("T")
Args = TypeVarTuple("Args")

DISABLED = "The dreamer is off, because dreamer.disable is true in your magic-context.jsonc."
_PATIENCE = 20
_MAX_TOKENS = 4000
_FEWEST_TOKENS = 500


class OverBudget(Exception):
    """The run has spent what it may. The next one takes up the rest."""


class Asks(Exception):
    """The run has stopped to ask the user."""


class Confused(UserError):
    """The model answers, but not in a way that can be used."""


@dataclass(frozen=True)
class Task:
    """A task keeps no place of its own: it finds its work in the store, and commits piece by piece.

    That is what lets a run be stopped anywhere and resumed.
    """

    name: str
    description: str
    default: str  # its schedule
    switch: str  # the field of Switches that it needs
    projects: Callable[[], Iterable[str]]  # where there might be work; one cheap query
    survey: Callable[["Job"], Awaitable[list[str]]]  # the work, a line each; writes nothing and calls no model
    perform: Callable[["Job"], Awaitable[None]]

    def timing(self, settings: Dreamer) -> Timing:
        timing: Timing = getattr(settings.tasks, self.name.replace("-", "_"))
        return timing

    def schedule(self, settings: Dreamer) -> str:
        chosen = self.timing(settings).schedule
        return self.default if chosen is None else chosen

    def is_on(self, switches: Switches) -> bool:
        return bool(getattr(switches, self.switch))


@dataclass
class Job:
    daemon: Daemon
    task: Task
    project: Project
    run: int = 0
    manual: bool = False
    client: Client | None = None
    give_way: Callable[[], Awaitable[None]] | None = None
    remarks: list[str] = field(default_factory=list)  # for the run's record

    @property
    def settings(self) -> Dreamer:
        return self.daemon.config.get().dreamer

    def stamp(self, reason: str = "") -> Stamp:
        return Stamp("dreamer", self.daemon.clock(), reason, self.run)

    async def change(self, work: Callable[[*Args], T], *args: *Args) -> T:
        """Write to memory, and let running sessions know."""
        result = await self.daemon.store.write(work, *args)
        self.daemon.changed("memory")
        return result

    async def commit(self, staged: list[edits.Edit]) -> None:
        if staged and not await self.change(edits.commit, self.run, staged, self.daemon.clock()):
            raise Asks

    async def ask(self, system: str, prompt: str, host: str = "", max_tokens: int = _MAX_TOKENS) -> str:
        if self.give_way:
            await self.give_way()
        settings = self.settings
        if settings.disable:
            raise Unavailable(DISABLED)
        spent = await self.daemon.store.read(runs.tokens, self.run)
        room = self.task.timing(settings).token_budget - spent - tokens.rough(system + prompt)
        if room < _FEWEST_TOKENS:
            raise OverBudget
        call = SideCall(
            self.task.name,
            self.project.id,
            system,
            prompt,
            min(room, max_tokens),
            settings.timeout_ms / 1000,
            (settings.model, *settings.fallback_models),
            self.client,
            directory=self.project.root,
            host=host,
            patience=_PATIENCE,
            run=self.run,
            reasoning_tokens=min(max(0, room - max_tokens), REASONING_TOKENS),
        )
        return (await self.daemon.get(SideCalls).complete(call)).text

    async def each(self, pieces: Iterable[T], work: Callable[[T], Awaitable[None]]) -> None:
        """One piece that confuses the model does not hold up the rest. Two in a row end the run."""
        confusion, streak = None, 0
        whole_budget = not await self.daemon.store.read(runs.tokens, self.run)
        for piece in pieces:
            try:
                await work(piece)
                streak = 0
            except Confused as error:
                confusion, streak = error, streak + 1
                if streak == 2:
                    break
            except OverBudget as error:
                if not whole_budget:
                    raise
                # The next run would spend as much on the same piece, and get no further.
                setting = f"dreamer.tasks.{self.task.name}.token_budget"
                raise UserError(f"It reached {setting} before it had finished anything. Raise that.") from error
            whole_budget = False
        if confusion:
            raise confusion


def batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[at : at + size] for at in range(0, len(items), size)]
