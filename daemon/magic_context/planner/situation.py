"""The planner's inputs and outputs."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

from msgspec import Struct, field

from magic_context.config.context import ReasoningPolicy, Strategy
from magic_context.history.compartment import Compartment
from magic_context.planner.positions import Position
from magic_context.planner.stand_ins import StandIn
from magic_context.planner.view import Briefing, View
from magic_context.transcript.message import Tier

Mend = Literal["", "overflow", "images", "image", "reasoning"]  # "image": one that the provider cannot take


class Cause(StrEnum):
    """Why a view was rebuilt. The strings are stored in the ledger and sent to hosts."""

    FIRST_CONTACT = "first contact"
    MODEL_SWITCH = "model switch"
    FIXED_PROMPT_CHANGED = "prompt or tools changed"
    REASONING_REFUSED = "reasoning refused"
    HISTORY_CHANGED = "history changed"
    CACHE_EXPIRED = "cache expired"
    RENT = "rent reached the price"
    PRESSURE = "pressure"
    OVERFLOW = "overflow"
    IMAGES = "too many or too large images"
    MOLT = "molt"
    DROP = "ctx_reduce"
    AGENT_REBUILD = "context rebuild"
    FLUSH = "flush"
    RECOMP = "recomp"
    MANUAL_COMPACTION = "manual compaction"


class Fetches(Struct, frozen=True):
    let_go: int = 0  # files that have left the view
    again: int = 0  # calls that fetched again something that had


class Meter(Struct, frozen=True, omit_defaults=True):
    """The planner's running totals. Losing them delays a rebuild, and changes no byte."""

    head: int = 0  # the ordinal with which the last request ended
    time: float = 0.0
    # Format 1 counted positions another way, under other names.
    rent: dict[Position, float] = field(default={}, name="paid")  # what each piece's reclaimable tokens have cost
    cached: dict[Position, float] = field(default={}, name="entries")  # when the cache entry ending there was used
    anchors: list[Position] = field(default=[], name="alive")  # the entries that we keep alive
    reminded: int = 0  # the reply count at the last reminder
    fetches: Fetches = Fetches()

    def on_another_branch(self, head: int) -> "Meter":
        return Meter(head, self.time, fetches=self.fetches)


class Molt(Struct, frozen=True):
    handoff: str
    keep_last: int
    keep: tuple[int, ...] = ()  # steps


class Intent(Struct, frozen=True, omit_defaults=True):
    """A change that the agent or the user has asked for."""

    cause: Cause | None = None  # None if it waits for a rebuild that is made anyway
    replace: dict[int, StandIn] = {}
    full: bool = False  # rebuild from the start, with the briefing composed anew
    flush: bool = False  # and fold what has no summary yet
    molt: Molt | None = None
    drop_files: dict[str, int] = {}  # as View.dropped_files
    pin: tuple[int | str, ...] = ()  # tags and paths
    unpin: tuple[int | str, ...] = ()
    pause: bool | None = None


class Terms(Struct, frozen=True):
    """What a model allows and charges. Prices are multiples of plain input."""

    name: str
    window: int
    reserve: int  # for the reply
    read: float
    write: float
    output: float
    ttl: float  # idle seconds after which the cache is lost; 0 if it is not known to be
    marked: bool  # the cache has entries only at breakpoints
    reasoning: ReasoningPolicy
    scale: float = 1.0
    dollars: float = 0.0  # per input token
    tiers: tuple[Tier, ...] = ()  # with their prices as multiples of the usual ones
    max_bytes: int = 0  # of a whole request; 0, here and below, if no limit is known
    max_images: int = 0  # in one request
    max_image_bytes: int = 0  # of one image, in base64
    window_is_learned: bool = False  # from a refusal, so it may no longer hold
    head_is_marked: bool = True  # hosts put a breakpoint of their own after the system prompt and tools


class Situation(Struct, frozen=True):
    """Everything but the branch that a request is planned from."""

    terms: Terms
    now: float = 0.0
    fixed: str = ""
    fixed_tokens: int = 0
    tagged: bool = True
    automatic: bool = True
    context_tool: bool = False
    strategy: Strategy = "balanced"
    threshold: float = 0.65
    history_share: float = 0.15
    keep_files: Sequence[str] = ()  # patterns
    project_fetches: Fetches = Fetches()  # in the project's latest other sessions
    marks: int = 0  # extra breakpoints that the shim can place
    briefing: Briefing = {}
    own_changes: frozenset[str] = frozenset()  # keys of its lines that the agent has just changed itself
    compartments: Sequence[Compartment] = ()
    historian: bool = True  # summaries are coming, so a span waits for its own
    intents: Sequence[Intent] = ()
    is_new: bool = True  # no earlier request has ended with the branch's last message
    new_stand_ins: dict[int, StandIn] = {}  # for results that have never been sent
    asides: Sequence[str] = ()  # lines to add to the end of a new last message, already escaped
    first_unmanaged: int = 0  # the first ordinal that may have been sent without us
    refused: Mend = ""  # what the provider refused the last request for

    @property
    def is_unmarked(self) -> bool:
        """Whether the request goes out with no cache breakpoint, of ours or the host's, in front of its end."""
        return not (self.terms.head_is_marked or self.marks)


class Mark(Struct, frozen=True, omit_defaults=True):
    """A cache breakpoint: after this inserted text, or after the result of this call."""

    text: str = ""
    call: str = ""


class Decision(Struct, frozen=True):
    view: View
    meter: Meter
    size: int  # the whole prompt
    rewritten: int  # the part of it that the cache does not have
    marks: tuple[Mark, ...] = ()
    cause: Cause | None = None
    price: float = 0.0
    summarise: tuple[int, int] | None = None  # a span that is worth the historian's price now
    refuse: str = ""
    cold: bool = False  # the cache would have been lost without us too
    refetched: int = 0  # tokens of the new calls and results that only fetch again what we hid
    refetch_only: bool = False  # the last reply did nothing else, so the bare host would have made no such request
