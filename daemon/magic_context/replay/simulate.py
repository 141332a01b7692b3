"""What a recorded session would have cost. The agent is a recording, so it never reacts to what it sees."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from magic_context.config.settings import Settings
from magic_context.history import prompt
from magic_context.history.compartment import Compartment
from magic_context.planner.layout import visible
from magic_context.planner.plan import plan
from magic_context.planner.price import baseline
from magic_context.planner.situation import Meter, Situation, Terms
from magic_context.planner.view import View
from magic_context.sessions import ledger
from magic_context.sessions.request import situation_for
from magic_context.sessions.tree import Tree
from magic_context.transcript.activity import ToolUse, arguments, file_text, strings
from magic_context.transcript.message import Message, Part
from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.tokens import estimate

HOST_PROMPT = 1600  # tokens; a session file does not hold the system prompt and tools
SUMMARY = "A summary of about the length that the historian is asked for. " * 12
READ_CALL = 60  # output tokens of the call that reads a file again
MOST_REREAD = 12_000  # hosts cut a read at about this size


@dataclass
class Outcome:
    sizes: list[int] = field(default_factory=list)  # of each request, with us
    host_sizes: list[int] = field(default_factory=list)
    host_cost: float = 0
    request_cost: float = 0
    summary_cost: float = 0
    reread_cost: float = 0
    rebuilds: int = 0
    summaries: int = 0
    edits: int = 0  # whose text the agent had been shown
    rereads: int = 0  # of those, the ones whose text was out of view

    @property
    def cost(self) -> float:
        return self.request_cost + self.summary_cost + self.reread_cost


class _Reader:
    """Finds the text of an edit in what the agent was shown."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._texts: dict[tuple[int, int], str] = {}

    def _text(self, step: Step, place: tuple[int, int], part: Part) -> str:
        if place not in self._texts:
            text = "\n".join(strings(arguments(part))) if part.kind == "call" else part.text
            use = next((self.timeline.tools.get(i.call.tool) for i in step.items if i.result is part), None)
            self._texts[place] = file_text(text, use) if use else text
        return self._texts[place]

    def source(self, text: str, steps: list[Step], view: View) -> Part | None:
        for step, entry in ((each, entry) for each in reversed(steps) for entry in each.entries):
            for index, part in enumerate(entry.message.parts):
                stand_in = None if part.kind == "call" else view.stand_ins.get(part.tag)
                gone = part.kind == "reasoning" and entry.ordinal in view.without_reasoning
                if not gone and text in (stand_in.text if stand_in else self._text(step, (entry.ordinal, index), part)):
                    return part
        return None


def _charge_rereads(reply: Message, reader: _Reader, view: View, terms: Terms, outcome: Outcome) -> None:
    timeline = reader.timeline
    for call in reply.parts:
        if call.kind != "call" or not (use := timeline.tools.get(call.tool)) or not use.old:
            continue
        olds, in_view = list(filter(None, strings(arguments(call), use.old))), visible(timeline, view)
        unseen = [old for old in olds if not reader.source(old, in_view, view)]
        hidden = [part for old in unseen if (part := reader.source(old, timeline.steps, View()))]
        outcome.edits += bool(hidden) or len(unseen) < len(olds)
        if hidden:
            size = min(MOST_REREAD, max(part.tokens for part in hidden)) * terms.scale
            outcome.rereads += 1
            outcome.reread_cost += baseline.cost(outcome.sizes[-1] + size, size, terms) + READ_CALL * terms.output


def simulate(
    messages: list[Message],
    tools: Mapping[str, ToolUse],
    terms: Terms,
    settings: Settings,
    overhead: int,
    expire: bool = False,
    progress: Callable[[], None] = lambda: None,
    marks: int = 2,
) -> Outcome:
    """With `expire`, the recording's pauses lose the cache, for the host as for us."""
    tree, view, meter, outcome = Tree(tools), View(), Meter(), Outcome()
    timeline, reader = tree.timeline, _Reader(tree.timeline)
    compartments: list[Compartment] = []
    costs = ledger.Costs()
    base: Situation = replace(
        situation_for(settings, terms if expire else replace(terms, ttl=0)),
        fixed_tokens=HOST_PROMPT + overhead,
        marks=marks,
        historian=not settings.historian.disable,
        compartments=compartments,
    )
    for message in messages:
        if message.role == "assistant" and timeline.entries:
            situation = replace(base, now=message.time)
            decision = plan(timeline, view, meter, situation)
            row, costs = ledger.entry(timeline, meter.head, costs, decision, situation, overhead)
            view, meter = decision.view, decision.meter
            outcome.sizes.append(row["size"])
            outcome.host_sizes.append(row["unmanaged"])
            outcome.request_cost += row["cost"]
            outcome.host_cost += row["baseline"]
            outcome.rebuilds += bool(decision.cause)
            if span := decision.summarise:
                asked = estimate(
                    prompt.INSTRUCTIONS + prompt.FACTS + prompt.transcript(timeline.between(span[0] - 1, span[1]))
                )
                compartments.append(Compartment(*span, "A title of a few words", SUMMARY))
                outcome.summaries += 1
                outcome.summary_cost += (asked + estimate(SUMMARY) * terms.output) * terms.scale
            _charge_rereads(message, reader, view, terms, outcome)
        tree.extend([message])
        progress()
    return outcome
