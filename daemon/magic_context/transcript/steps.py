"""A branch, grouped into the units that can leave a request without making it invalid."""

import bisect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from magic_context.transcript import verdicts
from magic_context.transcript.activity import ToolUse, arguments, strings
from magic_context.transcript.habits import Habits
from magic_context.transcript.message import Entry, Json, Part
from magic_context.transcript.routes import Route, Said, classify, topic_of
from magic_context.transcript.shell import ANY_FILE, file_names, prints_file, rewritten

# Hosts cut a read at about 2000 lines or 50 KB. A result near either may not be the whole file.
_UNCUT_LINES, _UNCUT_CHARACTERS = 1900, 45_000
# Some cut it sooner, or give only an outline, and then end with a note that says so.
_CUT_NOTE = re.compile(r"^[\[(].*\b(Showing|[Mm]ore lines|elided|exceeds)\b.*[\])]$", re.MULTILINE)


@dataclass
class ToolCall:
    """A tool call and its result."""

    call: Part
    kind: str  # ToolUse.kind, or "other"
    path: str = ""
    subject: str = ""
    partial: bool = False  # a read that asked for part of a file
    names: frozenset[str] = frozenset()  # file names that it is about
    result: Part | None = None
    ordinal: int = 0  # of the message that holds the result
    whole: bool = False  # it shows all of the file at `path`
    is_file: bool = False  # it reads, writes or edits the file at `path`
    prints_file: bool = False  # a command that stands for a read
    rewrites: frozenset[str] = frozenset()  # the files that a command may change, by name or pattern
    memo: tuple[object, tuple[str, str]] | None = None  # planner.keep.file_text keeps its last result here

    @cached_property
    def check(self) -> verdicts.Check | None:
        return verdicts.check_of(self.subject) if self.kind == "command" else None

    @cached_property
    def verdict(self) -> verdicts.Verdict | None:
        """Ask only once the result is there."""
        result, check = self.result, self.check
        return verdicts.verdict(result.text, result.error, check.known) if result and check else None

    @property
    def changed_paths(self) -> list[str]:
        succeeded = self.result is not None and not self.result.error
        return [self.path] if succeeded and self.is_file and self.kind != "read" else []

    def may_rewrite(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return not self.rewrites.isdisjoint((name, f"*.{name.rpartition('.')[2]}", ANY_FILE))


@dataclass(slots=True)
class Step:
    """A message from the user, or a reply with the results of its calls."""

    depth: int  # how many messages come before it on the branch
    reply_count: int  # how many replies there have been, this one included
    entries: list[Entry] = field(default_factory=list)
    items: list[ToolCall] = field(default_factory=list)
    user_parts: list[Part] = field(default_factory=list)  # texts and attachments that a stand-in can replace
    said: list[Said] = field(default_factory=list)  # what the user and the host say in it
    names: set[str] = field(default_factory=set)  # file names that its prose and its calls mention
    ordinal: int = 0
    end: int = 0
    is_reply: bool = False
    pinned: bool = False
    fixed_tokens: int = 0  # tokens that leave only with the step: the assistant's text, arguments, the host's text
    reasoning: int = 0
    tokens: int = 0

    def hideable(self) -> list[tuple[Part, int]]:
        """The parts that a stand-in can replace, each with the ordinal of its message."""
        results = [(item.result, item.ordinal) for item in self.items if item.result]
        return results + [(part, self.end if self.is_reply else self.ordinal) for part in self.user_parts]


def _first(given: Json, names: tuple[str, ...]) -> str:
    return next((text for name in names for text in strings(given.get(name))), "")


def _item(call: Part, use: ToolUse | None) -> ToolCall:
    if use is None:
        return ToolCall(call, "other")
    given = arguments(call)
    path, subject = _first(given, use.path), _first(given, use.subject)
    partial = any(given.get(name) for name in use.span)
    if use.path_pattern and (found := re.search(use.path_pattern, path or "\n".join(strings(given)))):
        # Whatever follows the file's name in a path selects part of it.
        partial, path = partial or found.end(1) < len(path), found[1]
    path = path.removeprefix("./")
    names = frozenset([path.rpartition("/")[2]]) if path and use.kind != "search" else file_names(f"{subject} {path}")
    is_file = bool(path) and use.kind in ("read", "write", "edit")
    item = ToolCall(call, use.kind, path, subject, partial, names, is_file=is_file)
    if use.kind == "command":
        item.prints_file, item.rewrites = prints_file(subject), rewritten(subject)
    return item


class Timeline:
    """The steps of one branch. It grows at its end, at a cost that does not depend on its length."""

    def __init__(self, tools: Mapping[str, ToolUse], routes: Sequence[Route] = ()) -> None:
        self.tools, self.routes = tools, routes
        self.entries: list[Entry] = []
        self.steps: list[Step] = []
        self._holders: dict[int, Step] = {}
        self.habits = Habits()
        self.named: set[str] = set()  # file names in the user's words, on any branch

    @property
    def head(self) -> int:
        return self.entries[-1].ordinal if self.entries else 0

    def append(self, entry: Entry) -> None:
        message = entry.message
        if message.role != "tool" or not self.steps:
            is_reply = message.role == "assistant"
            reply_count = (self.steps[-1].reply_count if self.steps else 0) + is_reply
            self.steps.append(Step(len(self.entries), reply_count, ordinal=entry.ordinal, is_reply=is_reply))
        step = self.steps[-1]
        self.entries.append(entry)
        step.entries.append(entry)
        self._holders[entry.ordinal] = step
        step.end, step.pinned = entry.ordinal, step.pinned or message.pinned
        for part in message.parts:
            step.tokens += part.tokens
            if message.role != "assistant" and part.kind != "result":
                step.said += classify(self.routes, part)
            if message.pinned and part.kind == "context":
                step.said.append(Said("instruction", part.text, part, "the host's instructions", topic_of(part.text)))
            if part.kind == "text":
                step.names |= file_names(part.text)
            if part.kind == "reasoning":
                step.reasoning += part.tokens
            elif part.kind == "result":
                self._answer(step, part, entry.ordinal)
            elif part.tag and part.kind != "call" and message.role != "assistant":
                step.user_parts.append(part)
                self.named |= file_names(part.text)
            else:
                step.fixed_tokens += part.tokens
                if part.kind == "call":
                    step.items.append(item := _item(part, self.tools.get(part.tool)))
                    step.names |= item.names
                    if item.is_file:
                        self.habits.note(item.path, step.reply_count, item.kind != "read")

    def _answer(self, step: Step, result: Part, ordinal: int) -> None:
        item = next((item for item in step.items if item.call.call_id == result.call_id and not item.result), None)
        if item is None:
            step.items.append(
                item := ToolCall(Part("call", "{}", result.call_id, result.tool, tag=result.tag), "other")
            )
        item.result, item.ordinal = result, ordinal
        step.said += classify(self.routes, result, item.call)
        uncut = len(result.text) < _UNCUT_CHARACTERS and result.text.count("\n") < _UNCUT_LINES
        uncut = uncut and not _CUT_NOTE.search(result.text[-600:])
        item.whole = not result.error and (item.kind == "write" or (item.kind == "read" and not item.partial and uncut))

    def truncate(self, depth: int) -> None:
        """Keep the first `depth` messages."""
        while len(self.entries) > depth:
            step = self.steps.pop()
            del self.entries[step.depth :]
            for entry in step.entries:
                del self._holders[entry.ordinal]
            for entry in step.entries[: max(0, depth - step.depth)]:
                self.append(entry)

    def index_after(self, ordinal: int) -> int:
        """The index of the first step that starts after `ordinal`."""
        return bisect.bisect_right(self.steps, ordinal, key=lambda step: step.ordinal)

    def end_before(self, ordinal: int) -> int:
        """The last ordinal of the step in front of the one that starts at `ordinal`, or 0."""
        index = self.index_after(ordinal - 1)
        return self.steps[index - 1].end if index else 0

    def between(self, after: int, through: int) -> list[Step]:
        return self.steps[self.index_after(after) : self.index_after(through)]

    def step_at(self, ordinal: int) -> Step | None:
        """The step that holds this message, if the message is on the branch."""
        return self._holders.get(ordinal)

    def open_calls(self) -> dict[str, int]:
        return {item.call.call_id: item.call.tag for item in self.steps[-1].items} if self.steps else {}

    def items(self) -> Iterator[tuple[Step, ToolCall]]:
        """Newest first."""
        return ((step, item) for step in reversed(self.steps) for item in reversed(step.items))
