"""What decides the model's view of a branch. It is stored, so fields keep their stored names and are only added."""

from msgspec import Struct, field

from magic_context.planner.positions import BlockKind
from magic_context.planner.stand_ins import Kind, Reason, StandIn

Briefing = dict[str, dict[str, str]]  # lines by key, under the name of their wrapper


class Block(Struct, frozen=True, omit_defaults=True):
    """Text that we insert: history, outlines or files. It is stored as sent, so no later version changes a byte."""

    before: int  # it goes in front of the first visible message with this ordinal or a higher one
    start: int
    end: int
    text: str
    tokens: int
    used: int = 0  # of the budget for summaries
    quoted: int = 0  # of the budget for the user's words
    digests: tuple[tuple[int, int], ...] = ()  # the spans in it that had no summary
    kind: BlockKind = "history"
    files: dict[str, int] = {}  # by path, the tokens of each file whose text it holds
    recorded: int = 0  # it ends with the record of changes and checks up to this ordinal


class Notice(Struct, frozen=True):
    """Text added to the end of a message before it was first sent."""

    ordinal: int
    text: str
    replaced: Briefing = {}  # for an update, the lines as they were told before it; empty ones for those that it adds
    files: dict[str, int] = {}  # as in a block


class Departure(Struct, frozen=True, array_like=True):
    """Something that left at a rebuild."""

    what: str
    reason: Reason
    tokens: int


class View(Struct, frozen=True, omit_defaults=True):
    model: str = ""  # empty until the first request
    fixed: str = ""  # digest of the system prompt and tools
    tagged: bool = False
    briefing: str = ""  # the text in front of the history
    briefing_at_rebuild: Briefing = field(default={}, name="briefed")  # what that text says
    briefing_with_updates: Briefing = field(default={}, name="told")  # and with the updates in `notices`
    blocks: tuple[Block, ...] = ()
    history_through: int = field(default=0, name="folded")  # history stands for the steps up to this ordinal,
    older_steps: tuple[int, ...] = field(default=(), name="kept")  # and these of them are in view as well
    stand_ins: dict[int, StandIn] = field(default={}, name="shown")  # by tag
    pending_stand_ins: dict[int, StandIn] = field(default={}, name="queued")  # they wait for a rebuild
    without_reasoning: frozenset[int] = field(default=frozenset(), name="unreasoned")  # steps
    notices: tuple[Notice, ...] = ()
    dropped: frozenset[int] = frozenset()  # tags that the agent dropped, or saw only in short; we never show them again
    molts: int = 0
    molted: int = 0  # history up to this ordinal was shed at a molt
    handoff: str = ""
    handoff_steps: tuple[int, ...] = field(default=(), name="held")  # that molt's kept calls, and then its handoff
    dropped_files: dict[str, int] = {}  # by path, the ordinal up to which the agent has dropped our text of a file
    pinned_files: tuple[str, ...] = ()  # paths and patterns
    pinned_tags: frozenset[int] = frozenset()
    paused: bool = False  # nothing more is hidden unless the request cannot fit
    left: tuple[Departure, ...] = ()  # at the last rebuild

    @property
    def inserted(self) -> list[Block | Notice]:
        """Our own texts that hold the text of files."""
        return [*(block for block in self.blocks if block.files), *(notice for notice in self.notices if notice.files)]

    def kind_of(self, tag: int) -> Kind | None:
        """What stands in for a part, or None if it is shown as it is."""
        return self.stand_ins[tag].kind if tag in self.stand_ins else None
