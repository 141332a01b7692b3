"""What every part of the daemon shares: the store, the settings, the clients and each other."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar, cast

from magic_context.config.live import Config
from magic_context.config.settings import Switches
from magic_context.store.database import Store
from magic_context.transcript.message import Json

log = logging.getLogger(__name__)

Topic = Literal[
    "messages",  # messages were recorded or imported
    "memory",  # a memory, fact, note, primer or workspace changed
    "config",
    "clients",
]


class Peer(Protocol):
    """The way back to a client, on doors that have one."""

    async def request(self, method: str, params: Json) -> Any:
        """Raises ConnectionError if the client leaves, and UserError if it answers with an error."""

    def notify(self, method: str, params: Json) -> None: ...


@dataclass(eq=False)
class Client:
    """One connection. `initialize` fills it in."""

    peer: Peer | None = None
    name: str = ""  # recorded as the writer of what it saves
    host: str = ""  # its adapter; empty for MCP clients, the command line and the dashboard
    dialect: str = ""
    version: str = ""
    pid: int = 0
    directory: str = ""
    switches: Switches = field(default_factory=Switches)
    overhead: int = 0  # the tokens that our tools and guidance add to each of its requests
    side_calls: bool = False  # it answers model.complete
    lists_models: bool = False  # it answers model.list
    initialized: bool = False
    staged: dict[str, list[Json]] = field(default_factory=dict)  # the pieces so far of lists too large for one frame


class Service:
    """A part of the daemon with state of its own. `server/app.py` lists them, and `daemon.get` finds one."""

    def __init__(self, daemon: "Daemon") -> None:
        self.daemon = daemon

    async def run(self) -> None:
        """Background work. It runs from `Daemon.start` until the daemon stops."""

    def keeps_alive(self) -> bool:
        """Whether the daemon should stay although no client is connected."""
        return False

    async def status(self) -> Json:
        """This service's keys in the reply to `status`. Sentences under "attention" are shown prominently."""
        return {}

    async def refile(self, sessions: list[int], project: str) -> None:
        """These sessions belong to another project from now on."""


S = TypeVar("S", bound=Service)


class Daemon:
    def __init__(
        self, store: Store, config: Config, services: Iterable[type[Service]], clock: Callable[[], float] = time.time
    ) -> None:
        self.store, self.config, self.clock = store, config, clock
        self.clients: list[Client] = []
        self.versions: Counter[Topic] = Counter()
        self._events: defaultdict[Topic, asyncio.Event] = defaultdict(asyncio.Event)
        self._tasks: set[asyncio.Task[Any]] = set()
        self.services = {kind: kind(self) for kind in services}

    def start(self) -> None:
        """Begin every service's background work. Without this, the daemon only answers questions."""
        for kind, service in self.services.items():
            self.spawn(service.run(), kind.__name__)

    def get(self, kind: type[S]) -> S:
        return cast(S, self.services[kind])

    def changed(self, topic: Topic) -> None:
        """Call this on the event loop, after the write is committed."""
        self.versions[topic] += 1
        if event := self._events.pop(topic, None):
            event.set()

    async def wait(self, topic: Topic, seen: int) -> int:
        """Wait until the topic's version is past `seen`, and return it."""
        while self.versions[topic] <= seen:
            await self._events[topic].wait()
        return self.versions[topic]

    def tell(self, text: str) -> None:
        """Show a warning to the user in every connected host."""
        for client in self.clients:
            if client.peer and client.host:
                client.peer.notify("notice", {"text": text})

    def spawn(self, work: Coroutine[Any, Any, Any], name: str) -> asyncio.Task[Any]:
        """Run work in the background. A failure is logged and stops nothing else."""
        task = asyncio.create_task(work, name=name)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            log.error("%s failed", task.get_name(), exc_info=task.exception())

    async def close(self) -> None:
        while self._tasks:  # asyncio.wait_for can swallow a cancellation, and a task can start another as it ends
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=1)
        self.config.close()
        self.store.close()
