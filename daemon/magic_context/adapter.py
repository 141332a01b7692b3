"""What the daemon needs from a host's adapter. Adapters import this module; the daemon imports no adapter."""

import functools
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from typing import Literal, Protocol

from magic_context.errors import UserError
from magic_context.transcript.activity import ToolUse
from magic_context.transcript.edits import PartEdit, Patch
from magic_context.transcript.message import Json, Message, Model, Part
from magic_context.transcript.routes import Route

GROUP = "magic_context.adapters"


class Codec(Protocol):
    """Translates one shape of message."""

    def decode(self, raw: Json) -> Message | None:
        """None for a message that never reaches the model, or one marked `aside` if it is still worth finding."""

    def patch(self, raw: Json, edits: Sequence[PartEdit]) -> Iterable[Patch]:
        """Address all the edits of one message. Paths start with the edits' `message` index."""

    def user_message(self, text: str, index: int, neighbour: Json) -> Json:
        """A message to insert at `index`, next to `neighbour`."""


@dataclass(frozen=True)
class RecordedSession:
    """A past session's current branch, from its very start, without the host's own summaries."""

    key: str  # the same id that the shim sends for it
    directory: str
    messages: Sequence[Message]
    model: Model = field(default_factory=Model)
    title: str = ""
    subagent: bool = False
    warnings: Sequence[str] = ()  # what was skipped, each naming file, line and cause

    def __post_init__(self) -> None:
        if "\0" in self.directory:  # no folder has that name, and the system refuses to look for one
            object.__setattr__(self, "directory", "")


class Reader(Protocol):
    """Reads a host's session files, and never writes them."""

    def find(self) -> Iterable[Path]:
        """The user's own session files."""

    def recognises(self, path: Path) -> bool: ...

    def read(self, path: Path) -> Iterable[RecordedSession]:
        """Raises UserError, naming file, line and cause, when nothing can be read."""


@dataclass(frozen=True)
class Change:
    """A file that setup or uninstall will write, or delete when `text` is None."""

    path: Path
    text: str | None
    why: str


@dataclass(frozen=True)
class Finding:
    """One line of doctor's report."""

    level: Literal["ok", "warning", "error"]
    text: str
    remedy: str = ""


class Installer(Protocol):
    """Describes changes; the command line shows and applies them. `command` starts us without PATH."""

    def detected(self) -> bool: ...

    def install(self, command: Sequence[str]) -> list[Change]:
        """Empty when the host is wired and up to date."""

    def uninstall(self) -> list[Change]: ...

    def check(self, command: Sequence[str]) -> list[Finding]: ...


@dataclass(frozen=True)
class Compaction:
    """When and how the host would compact its history without us. Our saving is measured against that."""

    margin: int = 16_384  # it starts when fewer tokens of the window are free,
    margin_share: float = 0.0  # or less than this share of it
    largest_window: int = 0  # it treats a larger window as if it had this size
    from_cache: bool = False  # it asks for the summary at the end of the cached conversation, not on a copy


@dataclass(frozen=True)
class Adapter:
    name: str
    title: str
    codecs: Mapping[str, Codec]  # by dialect; the first is the default
    tools: Mapping[str, ToolUse]
    reader: Reader
    installer: Installer
    next_step: str = ""  # what setup tells the user to do afterwards
    max_result_bytes: int = 0  # where the host cuts a tool's reply; longer ones are paged
    extends_tools: bool = False  # the host tolerates extra arguments on its own tools
    lacks_todo_tool: bool = False  # the host has no todo list of its own, so ours may be offered
    sample: Callable[[], list[Json]] | None = None  # a synthetic session in the host's shape, for setup
    launch: Callable[[Sequence[str]], int] | None = None  # `magic-context run`: start the host, return its status
    compaction: Compaction = field(default_factory=Compaction)
    routes: Sequence[Route] = ()  # how the user speaks, and what the host says only once
    program: str = ""  # what `launch` starts, as the user types it
    # For a host whose todo calls do not give the whole list: the open items, from each successful call with its result.
    open_todos: Callable[[Sequence[tuple[Part, Part]]], list[str] | None] | None = None


@functools.cache
def load(name: str) -> Adapter:
    for point in entry_points(group=GROUP, name=name):
        adapter: Adapter = point.load()
        return adapter
    raise UserError(f"There is no adapter named {name!r}. Choose one of: {', '.join(names())}.")


def names() -> list[str]:
    return list(dict.fromkeys(point.name for point in entry_points(group=GROUP)))


def installed() -> list[Adapter]:
    """Every adapter that loads. A broken one from another package does not take the rest down."""
    adapters = []
    for name in names():
        try:
            adapters.append(load(name))
        except Exception as error:
            logging.getLogger(__name__).warning("adapter %s did not load: %s", name, error)
    return adapters
