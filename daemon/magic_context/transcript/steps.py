"""A branch, grouped into the units that can leave a request without making it invalid."""

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from magic_context.transcript.activity import ToolUse, job_named
from magic_context.transcript.files import Files
from magic_context.transcript.message import Entry, Kind, Part
from magic_context.transcript.routes import Route, Said, classify, topic_of
from magic_context.transcript.shell import file_names
from magic_context.transcript.tool_call import ToolCall

_ASKED_WITHIN = 600  # steps

_NOT_THE_USER = ("assistant", "summary")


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
    fixed_tokens: int = 0  # tokens that leave only with the step: the assistant's text, arguments, the host's text
    reasoning: int = 0
    tokens: int = 0

    def _parts(self, kind: Kind) -> list[Part]:
        return [part for entry in self.entries for part in entry.message.parts if part.kind == kind]

    @property
    def text(self) -> str:
        """Of its first message."""
        kinds = ("text",) if self.is_reply else ("text", "context")
        return "\n".join(part.text for part in self.entries[0].message.parts if part.kind in kinds)

    @property
    def thought(self) -> str:
        """What is readable of its reasoning."""
        return "\n".join(part.text for part in self._parts("reasoning"))

    @property
    def news(self) -> list[str]:
        """What the host reports in it. A message of the host's own counts, unless a route says what it is."""
        reports = [said.text for said in self.said if said.meaning == "report" and not said.call]
        is_unexplained = self.entries[0].message.role == "user" and not self.said
        return [self.text] if is_unexplained else reports

    @property
    def user_said(self) -> list[Said]:
        return [said for said in self.said if said.meaning == "user"]

    @property
    def is_prompt(self) -> bool:
        """Whether the user speaks in it, by any route."""
        return any(said.meaning == "user" for said in self.said)

    @property
    def acts(self) -> bool:
        """Whether the work moves on from what was looked up before: the agent changes a file, or the user speaks."""
        return self.is_prompt or any(item.changes_files for item in self.items)

    def hideable(self) -> list[tuple[Part, int]]:
        """The parts that a stand-in can replace, each with the ordinal of its message."""
        results = [(item.result, item.ordinal) for item in self.items if item.result]
        return results + [(part, self.end if self.is_reply else self.ordinal) for part in self.user_parts]


class Timeline:
    """The steps of one branch. It grows at its end, at a cost that does not depend on its length."""

    def __init__(self, tools: Mapping[str, ToolUse], routes: Sequence[Route] = ()) -> None:
        self.tools, self.routes = tools, routes
        self.entries: list[Entry] = []
        self.steps: list[Step] = []
        self._holders: dict[int, Step] = {}
        self.files = Files()
        self.actions: list[Step] = []  # the steps that act
        self._mentions: dict[str, list[Step]] = {}  # by file name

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
        step.end = entry.ordinal
        for part in message.parts:
            step.tokens += part.tokens
            if part.kind == "context" or (part.kind in ("text", "media") and message.role not in _NOT_THE_USER):
                step.said += classify(self.routes, part)
            if message.pinned and part.kind == "context":
                step.said.append(Said("instruction", part.text, part, "the host's instructions", topic_of(part.text)))
            if part.kind == "text":
                self._mention(step, file_names(part.text))
            if part.kind == "reasoning":
                step.reasoning += part.tokens
            elif part.kind == "result":
                self._answer(step, part, entry.ordinal)
            elif part.tag and part.kind != "call" and message.role != "assistant":
                step.user_parts.append(part)
            else:
                step.fixed_tokens += part.tokens
                if part.kind == "call":
                    step.items.append(item := ToolCall.of(part, self.tools))
                    self._follow_job(item)
                    self._mention(step, item.names)
        if step.acts and not (self.actions and self.actions[-1] is step):
            self.actions.append(step)

    def _follow_job(self, item: ToolCall) -> None:
        """The later output of a slow command is that command's, and so is its verdict."""
        use = self.tools.get(item.call.tool)
        if use and (job := job_named(use.follows, item.call.text)):
            recent = itertools.islice(self.items(), _ASKED_WITHIN)
            if started := next((other for _, other in recent if other.job == job), None):
                item.kind, item.subject = started.kind, item.subject or started.subject

    def _mention(self, step: Step, names: frozenset[str]) -> None:
        for name in names - step.names:
            self._mentions.setdefault(name, []).append(step)
        step.names |= names

    def _answer(self, step: Step, result: Part, ordinal: int) -> None:
        item = next((item for item in step.items if item.call.call_id == result.call_id and not item.result), None)
        if item is None:
            step.items.append(item := ToolCall(Part("call", "{}", result.call_id, result.tool, tag=result.tag)))
        said = classify(self.routes, result, item.call)
        step.said += said
        item.answer(result, ordinal, self.tools, [each for each in said if each.is_in_output])
        self.files.add(item, step.ordinal, step.reply_count)

    def truncate(self, depth: int) -> None:
        """Keep the first `depth` messages."""
        while len(self.entries) > depth:
            step = self.steps.pop()
            del self.entries[step.depth :]
            if self.actions and self.actions[-1] is step:
                self.actions.pop()
            for item in step.items:
                self.files.remove(item)
            for name in step.names:
                self._mentions[name].pop()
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

    def acted_on(self, ordinal: int) -> Step | None:
        """The first step after this one that acts."""
        index = bisect.bisect_right(self.actions, ordinal, key=lambda step: step.ordinal)
        return self.actions[index] if index < len(self.actions) else None

    def last_mention(self, name: str) -> Step | None:
        """The step in which the user or the agent last named this file."""
        return steps[-1] if (steps := self._mentions.get(name)) else None

    def asked_before(self, step: Step, item: ToolCall) -> ToolCall | None:
        """The latest earlier call that is the same and had the same result."""
        earlier = reversed(self.steps[: self.index_after(step.ordinal - 1)][-_ASKED_WITHIN:])
        same = (other for each in earlier for other in each.items if other.call.text == item.call.text)
        return next((o for o in same if o.result and item.result and o.result.text == item.result.text), None)

    def open_calls(self) -> dict[str, int]:
        return {item.call.call_id: item.call.tag for item in self.steps[-1].items} if self.steps else {}

    def items(self) -> Iterator[tuple[Step, ToolCall]]:
        """Newest first."""
        return ((step, item) for step in reversed(self.steps) for item in reversed(step.items))
