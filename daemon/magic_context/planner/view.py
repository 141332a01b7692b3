"""What decides the model's view of a branch. It is stored, so fields keep their stored names and are only added."""

from msgspec import Struct, field

from magic_context.planner.stand_ins import Kind, StandIn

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
    dropped: frozenset[int] = frozenset()  # the user's texts that the agent dropped; they are not quoted later
    molts: int = 0
    molted: int = 0  # history up to this ordinal was shed at a molt
    handoff: str = ""
    handoff_steps: tuple[int, ...] = field(default=(), name="held")  # that molt's kept calls, and then its handoff

    def kind_of(self, tag: int) -> Kind | None:
        """What stands in for a part, or None if it is shown as it is."""
        return self.stand_ins[tag].kind if tag in self.stand_ins else None
