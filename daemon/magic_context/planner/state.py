"""The planner's inputs and outputs. Sizes are in our own tokens; `Terms.scale` turns them into the provider's."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from magic_context.config.context import ReasoningPolicy, Strategy
from magic_context.history.compartment import Compartment

Briefing = dict[str, dict[str, str]]  # lines by key, under the name of their wrapper


class Block(Struct, frozen=True):
    """History text that we insert. It is stored as it was sent, so that no later version changes a byte."""

    before: int  # it goes in front of the first visible message with this ordinal or a higher one
    start: int
    end: int
    text: str
    tokens: int
    used: int = 0  # of the budget for summaries
    quoted: int = 0  # of the budget for the user's words
    digests: tuple[tuple[int, int], ...] = ()  # the spans in it that had no summary


class Notice(Struct, frozen=True):
    """Text added to the end of a message before it was first sent."""

    ordinal: int
    text: str
    replaced: Briefing = {}  # for an update, the lines as they were told before it; empty ones for those that it adds


class View(Struct, frozen=True, omit_defaults=True):
    """All that decides what the model sees of a branch. It is stored, so fields are only ever added."""

    model: str = ""  # empty until the first request
    fixed: str = ""  # digest of the system prompt and tools
    tagged: bool = False
    briefed: Briefing = {}  # what `briefing` says
    told: Briefing = {}  # the same, with the updates in `notices`
    briefing: str = ""
    blocks: tuple[Block, ...] = ()
    folded: int = 0  # steps up to this ordinal have left, but for those in `kept`
    kept: tuple[int, ...] = ()
    shown: dict[int, str] = {}  # by tag, what stands in for a result or for the user's text
    unreasoned: frozenset[int] = frozenset()  # steps whose reasoning is left out
    notices: tuple[Notice, ...] = ()
    queued: dict[int, str] = {}  # entries for `shown` that wait for a rebuild
    dropped: frozenset[int] = frozenset()  # the user's texts that the agent dropped; they are not quoted later
    molts: int = 0
    molted: int = 0  # history up to this ordinal was shed at a molt
    handoff: str = ""
    held: tuple[int, ...] = ()  # the steps of that molt's handoff and kept calls


class Meter(Struct, omit_defaults=True):
    """Running totals. Losing them delays a rebuild, and changes no byte."""

    head: int = 0  # of the last request
    time: float = 0.0
    size: int = 0
    rent: dict[int, float] = {}  # by step, what its reclaimable tokens have cost so far
    cached: dict[int, float] = {}  # by position, when a cache entry that ends there was last used
    anchors: list[int] = []  # positions whose entries we keep alive
    waiting: float = 0.0  # rent paid on steps that could leave if they had a summary
    reminded: int = 0  # Step.clock of the last reminder
    scale: float = 0.0  # the provider's tokens per token of ours, once it has reported
    unseen: int = 0  # tokens of the fixed prompt that the host does not show us
    window: int = 0
    unmanaged: int = 0  # what the history would hold without us
    spent: float = 0.0  # estimates for the status line
    baseline: float = 0.0


class Molt(Struct, frozen=True):
    handoff: str
    keep_last: int
    keep: tuple[int, ...] = ()  # steps


class Intent(Struct, frozen=True, omit_defaults=True):
    """A wish of the agent or the user."""

    cause: str = ""  # empty if it waits for a rebuild that is made anyway
    replace: dict[int, str] = {}
    full: bool = False  # rebuild from the start, with the briefing composed anew
    flush: bool = False  # and fold what has no summary yet
    molt: Molt | None = None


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
    marks: int = 0  # extra breakpoints that the shim can place
    briefing: Briefing = {}
    compartments: Sequence[Compartment] = ()
    historian: bool = True  # summaries are coming, so a span waits for its own
    intents: Sequence[Intent] = ()
    fresh: dict[int, str] = {}  # stand-ins for results that have never been sent
    unplanned: int = 0  # the first ordinal that may have been sent without us
    refused: Literal["", "overflow", "reasoning"] = ""  # why the provider refused the last request


class Mark(Struct, frozen=True, omit_defaults=True):
    text: str = ""
    call: str = ""


class Decision(Struct, frozen=True):
    view: View
    meter: Meter
    size: int  # the whole prompt
    rewritten: int  # the part of it that the cache does not have
    marks: tuple[Mark, ...] = ()
    cause: str = ""
    price: float = 0.0
    summarise: tuple[int, int] | None = None  # a span that is worth the historian's price now
    refuse: str = ""
    cold: bool = False  # the cache would have been lost without us too
