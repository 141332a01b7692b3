"""A conversation in terms that belong to no host."""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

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


class Usage(Struct, frozen=True):
    """Tokens as the provider reported them. `input` leaves out what was read from or written to the cache."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    cache_write_long: int | None = None  # the part of `cache_write` that is kept for an hour, if that is known

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @classmethod
    def recorded(cls, *counts: object, long: object = None) -> "Usage":
        """From a session file, in the order of the fields. What is not a count is taken for none."""
        plain, read, written, output = (n if isinstance(n, int) and 0 < n < 2**31 else 0 for n in counts)
        return cls(plain, read, written, output, min(max(long, 0), written) if isinstance(long, int) else None)


class Message(Struct, frozen=True):
    role: Role
    parts: tuple[Part, ...]
    time: float = 0.0  # seconds since the epoch, or 0 when the host does not say
    pinned: bool = False  # carries the host's standing instructions, so it is never folded away
    aside: bool = False  # said, but left out of later requests, like a reply that broke off; stored only for search
    usage: Usage | UnsetType = UNSET  # of the request that a reply answered; only readers of session files set it


class Entry(Struct, frozen=True):
    """A recorded message. Ordinals and tags are unique within a session and rise along every branch."""

    ordinal: int
    chain: str  # digest of this message and all before it on its branch
    message: Message


class Tier(Struct, frozen=True):
    """Some providers charge more for the whole of a request whose prompt is long."""

    above: int  # tokens of prompt
    input: float = 0.0  # the prices of cached tokens rise in proportion
    output: float = 0.0


class Prices(Struct, frozen=True):
    """Per million tokens, in dollars."""

    input: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0
    output: float = 0.0
    tiers: tuple[Tier, ...] | None = None  # None if the host does not say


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
