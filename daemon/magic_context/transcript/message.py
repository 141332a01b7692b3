"""A conversation in terms that belong to no host."""

from typing import Any, Literal

from msgspec import Struct

Json = dict[str, Any]

Role = Literal[
    "user",
    "assistant",  # may hold its own results, on hosts that store a call and its result together
    "tool",  # answers the assistant message before it; may also hold text
    "system",  # written by the host, in the middle of the history
    "summary",  # stands for everything before a compaction by the host
]
Kind = Literal[
    "text",  # the words of the user or the assistant
    "context",  # text that the host added, such as a reminder; never shown with a tag
    "reasoning",
    "call",
    "result",
    "media",
]


class Media(Struct, frozen=True):
    type: str  # a MIME type
    data: str  # base64


class Part(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    text: str = ""  # for a call, its arguments as JSON
    call_id: str = ""
    tool: str = ""
    error: bool = False
    media: tuple[Media, ...] = ()
    tag: int = 0  # given when the part is recorded; a call and its result share one
    tokens: int = 0  # counted when the part is recorded
    time: float = 0.0  # if not the message's: a host may join texts that were written days apart
    label: str = ""  # the host's own name for this kind of text, for the adapter's routes to go by
    replaceable: bool = False  # for context: the codec can apply a Replace to it, so it can be shortened or hidden


class Message(Struct, frozen=True):
    role: Role
    parts: tuple[Part, ...]
    time: float = 0.0  # seconds since the epoch, or 0 when the host does not say
    pinned: bool = False  # carries the host's standing instructions, so it is never folded away
    aside: bool = False  # said, but left out of later requests, like a reply that broke off; stored only for search


class Entry(Struct, frozen=True):
    """A recorded message. Ordinals and tags are unique within a session and rise along every branch."""

    ordinal: int
    chain: str  # digest of this message and all before it on its branch
    message: Message


class Usage(Struct, frozen=True):
    """Tokens as the provider reported them. `input` leaves out what was read from or written to the cache."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write


class Prices(Struct, frozen=True):
    """Per million tokens, in dollars."""

    input: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0
    output: float = 0.0


class Model(Struct, frozen=True):
    """What the host knows of a model. Zero means that it does not know."""

    provider: str = ""
    id: str = ""
    api: str = ""  # the wire format, such as anthropic-messages
    window: int = 0
    max_output: int = 0
    prices: Prices | None = None
    local: bool = False  # served from this machine
    cache_ttl: int = 0  # seconds for which the host asks the provider to cache

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.id}"
