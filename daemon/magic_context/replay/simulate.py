"""What a recorded session would have cost. The agent is a recording, so it never reacts to what it sees."""

from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from magic_context.adapter import Adapter
from magic_context.config.settings import Settings
from magic_context.history import prompt
from magic_context.history.compartment import Compartment
from magic_context.models import pricing
from magic_context.planner.layout import visible
from magic_context.planner.plan import plan
from magic_context.planner.situation import Decision, Meter, Situation, Terms
from magic_context.planner.view import View
from magic_context.replay.recorded import HostRequest, Recording, usage_of
from magic_context.sessions.accounting import bare_host
from magic_context.sessions.accounting.account import Account, Kept
from magic_context.sessions.accounting.warming import Pause, Warming, after_pause
from magic_context.sessions.request import situation_for
from magic_context.sessions.tree import Tree
from magic_context.transcript.activity import arguments, file_text, strings
from magic_context.transcript.message import Message, Part, Usage
from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.tokens import estimate

SUMMARY = "A summary of about the length that the historian is asked for. " * 12
_TYPICAL = Compartment(0, 0, "A title of a few words", SUMMARY)
READ_CALL = 60  # output tokens of the call that reads a file again
MOST_REREAD = 12_000  # hosts cut a read at about this size


@dataclass
class Outcome:
    sizes: list[int] = field(default_factory=list)  # of each request, with us
    host_sizes: list[int] = field(default_factory=list)
    host_cost: float = 0
    recorded: int = 0  # requests for which that is what the provider reported
    fixed: int = 0  # the host's system prompt and tools
    output_cost: float = 0  # of the agent's replies, the same on both sides
    request_cost: float = 0
    rebuild_cost: float = 0  # the part of that which rebuilds added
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
        inserted = "\n".join(each.text for each in view.inserted)
        unseen = [old for old in olds if old not in inserted and not reader.source(old, in_view, view)]
        hidden = [part for old in unseen if (part := reader.source(old, timeline.steps, View()))]
        outcome.edits += bool(hidden) or len(unseen) < len(olds)
        if hidden:
            size = min(MOST_REREAD, max(part.tokens for part in hidden)) * terms.scale
            outcome.rereads += 1
            usage = Usage(cache_read=outcome.sizes[-1], cache_write=round(size), output=READ_CALL)
            outcome.reread_cost += pricing.input_cost(usage, terms) + pricing.output_cost(usage, terms)


def _without_rereads(made: Decision) -> Decision:
    """The recorded agent made each of its calls without us, so none of them is a re-read that we caused."""
    return replace(made, refetched=0, refetch_only=False)


def _our_usage(decision: Decision, host: HostRequest, situation: Situation) -> Usage:
    """We have the same luck with the cache as the host had, and write the same share of the rest to it."""
    size = round(decision.size * host.scale)
    cached, plain_share = size - round(decision.rewritten * host.scale), 0.0
    if usage := host.usage:
        fixed_found = min(usage.cache_read, round(situation.fixed_tokens * host.scale))
        cached = fixed_found if decision.cold else min(size, max(cached - host.missed, min(cached, fixed_found)))
        plain_share = usage.input / max(usage.input + usage.cache_write, 1)
    plain = round((size - cached) * plain_share)
    return Usage(plain, cached, size - cached - plain)


def _recorded_cost(host: HostRequest, usage: Usage, terms: Terms, adapter: Adapter) -> float:
    """Files do not record the host's call for a summary, so that part is modelled."""
    cost = pricing.input_cost(usage, terms)
    if host.summarised:
        cost += bare_host.summary_cost(host.summarised, host.fixed * host.scale, terms, adapter.compaction)
    return cost


def _charge_summary(timeline: Timeline, span: tuple[int, int], terms: Terms, outcome: Outcome) -> None:
    asked = estimate(
        prompt.INSTRUCTIONS + prompt.FACTS + prompt.question(timeline, timeline.between(span[0] - 1, span[1]), _TYPICAL)
    )
    usage = Usage(input=round(asked * terms.scale), output=round(estimate(SUMMARY) * terms.scale))
    outcome.summaries += 1
    outcome.summary_cost += pricing.side_call_cost(usage, terms)


def simulate(
    messages: list[Message],
    adapter: Adapter,
    terms: Terms,
    settings: Settings,
    overhead: int,
    expire: bool = False,
    progress: Callable[[], None] = lambda: None,
    marks: int = 2,
    as_recorded: bool = True,
) -> Outcome:
    """Recorded usage says what the host paid, and when its cache was lost. Where there is none, the host is modelled,
    and pauses lose the cache only with `expire`. Without `as_recorded` it is modelled anyway, as for another window.
    """
    tree, view, meter, outcome = Tree(adapter.tools, routes=adapter.routes), View(), Meter(), Outcome()
    timeline, reader = tree.timeline, _Reader(tree.timeline)
    compartments: list[Compartment] = []
    account, recording, counted = Account(adapter.compaction, Kept()), Recording(terms.scale), 0
    if not expire and not any(map(usage_of, messages)):
        terms = replace(terms, ttl=0)
    base = situation_for(settings, terms)
    base = replace(base, marks=marks, historian=not settings.historian.disable, compartments=compartments)
    for message in messages:
        is_request = message.role == "assistant" and bool(timeline.entries)
        if is_request:
            host = recording.next(counted, usage_of(message))
            terms = replace(terms, scale=host.scale)
            situation = replace(base, terms=terms, now=message.time, fixed_tokens=host.fixed + overhead)
            if host.usage and host.missed < host.usage.cache_read / 10:  # however long the pause, the cache outlived it
                meter, _ = after_pause(meter, Warming(refreshes=1), message.time)
            decision = plan(timeline, view, meter, situation)
            row = account.enter(timeline, meter.head, _without_rereads(decision), situation, overhead, Pause())
            entry = account.settle(_our_usage(decision, host, situation))
            assert entry
            view, meter = decision.view, decision.meter
            believed = host.usage if as_recorded else None
            outcome.sizes.append(row["size"])
            outcome.host_sizes.append(believed.prompt if believed else entry.unmanaged)
            outcome.host_cost += _recorded_cost(host, believed, terms, adapter) if believed else entry.baseline
            outcome.recorded += bool(believed)
            outcome.fixed = round(host.fixed * host.scale)
            outcome.request_cost += entry.cost
            outcome.rebuild_cost += entry.price
            outcome.rebuilds += bool(decision.cause)
            if span := decision.summarise:
                compartments.append(replace(_TYPICAL, start=span[0], end=span[1]))
                _charge_summary(timeline, span, terms, outcome)
            _charge_rereads(message, reader, view, terms, outcome)
        tokens = sum(part.tokens for node in tree.extend([message]) for part in node.entry.message.parts)
        counted += tokens
        if is_request:  # some hosts record the output as it stood when the reply began
            said = sum(part.tokens for part in timeline.entries[-1].message.parts if part.kind != "result")
            output = max(round(said * host.scale), host.usage.output if host.usage else 0)
            outcome.output_cost += pricing.output_cost(Usage(input=outcome.host_sizes[-1], output=output), terms)
        progress()
    return outcome
