"""The seam between the gateway and a provider's format. All that depends on the format is behind `Wire`."""

import abc
import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from magic_context.transcript.edits import Patch
from magic_context.transcript.message import Json
from magic_context_adapters.gateway.bodies import loads
from magic_context_adapters.gateway.upstream import Headers, Upstream

_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Request(Protocol):
    """What the daemon is told about a request, and the body that goes out in its place."""

    messages: list[Json]  # as the wire's codec takes them

    @property
    def tools(self) -> list[str]: ...

    @property
    def model(self) -> Json: ...

    @property
    def spare_marks(self) -> int:
        """How many cache marks `render` can place."""

    def offer(self, ours: Sequence[Json]) -> None:
        """Bring those of our tools that the agent has up to date, and add their guidance."""

    def fixed(self) -> str:
        """All that comes before the messages."""

    def render(self, patches: Sequence[Patch], marks: Sequence[Json]) -> bytes: ...

    def mend(self, error: str) -> bool:
        """True if the provider refused how `render` wrote the request, and it will now be written another way."""


class Reply(abc.ABC):
    """Reads a response as it passes. Nothing here changes it, so what we do not understand is harmless."""

    def __init__(self) -> None:
        self.usage: dict[str, int] = {}
        self.error, self.status = "", 0  # the status is HTTP's
        self.calls: dict[str, str] = {}  # tool names, by call id
        self.begun = True  # False while a stream has only announced the reply, so that a retry can still go on with it
        self.finished = False
        self.truncated = False  # it stopped at the limit on output

    @property
    @abc.abstractmethod
    def message(self) -> Json:
        """The assistant's message, as the wire's codec takes it. Only asked of a reply without calls."""

    @property
    @abc.abstractmethod
    def text(self) -> str: ...

    def read(self, data: bytes) -> None:
        """Take in one event's data, or a whole body."""
        with contextlib.suppress(*_MISSHAPEN):
            self._read(loads(data))

    @abc.abstractmethod
    def _read(self, event: Json) -> None: ...


@dataclass(frozen=True)
class Wire:
    dialect: str  # the name of its codec in the adapter
    path: str  # where a conversation is posted, below the provider's base URL
    request: Callable[[bytes, Headers, Iterable[Any]], Request]  # the last: recent ones, that may share its start
    reply: Callable[[], Reply]
    error_body: Callable[[int, str], bytes]  # from a status and a message
    side_call: Callable[[str, str, str, int], bytes]  # from a model, a system prompt, a prompt and a limit on output
    side_call_headers: Callable[[Headers], Headers]  # empty when the request was not paid for with an API key
    broken_off: bytes = b""  # the event that ends a stream which broke. Without one, ours breaks in the same way
    refuses_websocket: bool = False  # for a host that then turns to HTTP, where we see its whole history
    reply_headers: Mapping[str, str] = field(default_factory=dict)  # added to a stream's


@dataclass(frozen=True)
class Provider:
    """An API that the gateway serves below `path`."""

    wires: Sequence[Wire]
    upstream: Callable[[Mapping[str, str]], Upstream]  # by a request's headers, among addresses fixed at launch
    path: str = ""


@dataclass(frozen=True)
class Route:
    """Which conversation a request belongs to, and what its host says of it."""

    session: str
    advances: bool = True  # False for a side request, which sees the history and adds nothing to it
    parent: str = ""  # of a subagent
    window: int = 0
    directory: str = ""  # where it is not the launch's


Router = Callable[[Mapping[str, str], Request], Route | None]  # None for a request that is none of our business
