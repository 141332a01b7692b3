"""Decides one request: extend the last view, or rebuild it, and from where."""

from collections.abc import Sequence

from msgspec.structs import replace

from magic_context.planner import briefing, economy, pressure, summaries
from magic_context.planner.cache import place_marks
from magic_context.planner.economy import Offer
from magic_context.planner.layout import START, Piece, lay_out, position, total, visible
from magic_context.planner.limits import bands, limits
from magic_context.planner.molt import molt
from magic_context.planner.needs import Needs, first_recent, needs
from magic_context.planner.rebuild import HistoryFull, Target, rebuild
from magic_context.planner.reminder import reminder
from magic_context.planner.state import Decision, Meter, Notice, Situation, View
from magic_context.transcript.steps import Step, Timeline

TOO_LARGE = (
    "The system prompt and tools take about {fixed} tokens, and {model} accepts {window}, so no conversation fits. "
    "Choose a model with a larger window, or remove some tools or instructions."
)


def _demand(timeline: Timeline, view: View, situation: Situation, steps: Sequence[Step]) -> tuple[str, int] | None:
    """A rebuild that is due whatever it costs: its cause, and the first position that it has to change."""
    if not view.model:
        return "first contact", 0
    if view.model != situation.terms.name:
        return "model switch", 0
    if view.tagged != situation.tagged or view.fixed != situation.fixed:
        return "prompt or tools changed", 0
    if situation.refused == "reasoning":
        return "reasoning refused", 0
    if situation.unplanned == timeline.steps[0].ordinal:
        return "history changed", 0
    demands = [("history changed", 2 * situation.unplanned)] if situation.unplanned else []
    for intent in situation.intents:
        if intent.full:
            return intent.cause, 0
        for step in steps if intent.cause else ():
            if any(part.tag in intent.replace for part, _ in step.hideable()):
                demands.append((intent.cause, position(step)))
    return min(demands, key=lambda demand: demand[1], default=None)


def _target(timeline: Timeline, view: View, situation: Situation, steps: Sequence[Step]) -> Target:
    if any(intent.flush for intent in situation.intents):
        return pressure.eager_target(timeline, view, situation)
    allowed = limits(situation)
    if not situation.automatic:
        return Target(Needs(0, view.folded, set(view.kept)), allowed)
    recent = first_recent(steps, view, allowed)
    fold = summaries.fold_point(timeline, view, situation, recent)
    return Target(needs(timeline, steps, view, allowed, recent, fold), allowed)


def _choose(offers: list[Offer], demand: tuple[str, int] | None, cold: bool) -> tuple[str, Offer] | None:
    def surplus(offer: Offer) -> float:
        return offer.rent - offer.price

    if demand:
        return demand[0], max(
            (offer for offer in offers if offer.boundary < demand[1] or offer.boundary == START), key=surplus
        )
    worthwhile = [offer for offer in offers if offer.gain >= economy.LEAST_GAIN]
    if cold and worthwhile:
        return "cache expired", offers[-1]
    best = max(worthwhile, key=surplus, default=None)
    return ("rent reached the price", best) if best and best.rent > 0 and surplus(best) >= 0 else None


def _add_notice(timeline: Timeline, view: View, meter: Meter, situation: Situation, size: int) -> View:
    """Only for a last message that has not been sent as it stands."""
    last = timeline.entries[-1]
    has_room = last.message.role != "summary" and any(
        part.kind == "result" or (part.kind == "text" and last.message.role != "assistant")
        for part in last.message.parts
    )
    if not has_room or last.ordinal <= view.folded:
        return view
    if view.told != situation.briefing and (text := briefing.update(view.told, situation.briefing)):
        replaced = briefing.replaced(view.told, situation.briefing)
        notice = Notice(last.ordinal, f"<system-reminder>\n{text}\n</system-reminder>", replaced)
        return replace(view, notices=(*view.notices, notice), told=situation.briefing)
    if timeline.steps[-1].items and (text := reminder(visible(timeline, view), view, meter, situation, size)):
        meter.reminded = timeline.steps[-1].clock
        return replace(view, notices=(*view.notices, Notice(last.ordinal, text)))
    return view


def _charge(meter: Meter, pieces: Sequence[Piece], gains: Sequence[int], read: float) -> None:
    """Rent is owed only on what is reclaimable now: a file that the agent went back to was worth its keep."""
    owed = zip(pieces, gains, strict=True)
    meter.rent = {piece.position: meter.rent.get(piece.position, 0) + gain * read for piece, gain in owed if gain}


def plan(timeline: Timeline, view: View, before: Meter, situation: Situation, unsent: bool = True) -> Decision:
    """`unsent` says that no request has ended with the branch's last message before."""
    given, meter, terms = view, replace(before), situation.terms
    wishes = {tag: text for intent in situation.intents for tag, text in intent.replace.items()}
    if wishes or situation.fresh:
        view = replace(view, queued=view.queued | wishes, shown=view.shown | situation.fresh)
    steps, pieces = visible(timeline, view), lay_out(timeline, view)
    target = _target(timeline, view, situation, steps)
    gains = economy.gains(pieces, view, situation, target.needs)
    if unsent:
        _charge(meter, pieces, gains, terms.read)

    cold = bool(terms.ttl and meter.time and situation.now - meter.time > terms.ttl)
    demand = _demand(timeline, view, situation, steps)
    offers = list(economy.offers(pieces, gains, view, meter, situation, target.needs))
    # An agent that was just told that its wish would wait must find it so.
    chosen = _choose(offers, demand, cold) if demand or (unsent and not situation.intents) else None
    old, cause, boundary = view, "", 2 * meter.head
    if wish := next((intent.molt for intent in situation.intents if intent.molt), None):
        view, cause, boundary = molt(timeline, view, situation, wish), "molt", START
    elif chosen:
        cause, boundary = chosen[0], chosen[1].boundary
        if (
            outdated := summaries.first_outdated(view, situation, target.needs.fold)
        ) is not None:  # all that is due rides along
            boundary = min(boundary, max(offer.boundary for offer in offers if offer.boundary < outdated))
        try:
            view = rebuild(timeline, old, situation, target, boundary)
        except HistoryFull:
            view, boundary = rebuild(timeline, old, situation, target, START), START
    size = situation.fixed_tokens + total(lay_out(timeline, view) if cause else pieces)
    # A request that was sent before goes out as it was while it fits, although our scale may have moved since.
    may_shrink = situation.automatic and (unsent or cause or situation.refused or size > bands(situation).ceiling)
    if may_shrink and (smaller := pressure.relieve(timeline, view, situation, size)) and smaller != view:
        view, cause, boundary = smaller, "overflow" if situation.refused == "overflow" else "pressure", START
        size = pressure.size_of(timeline, view, situation)
    if situation.automatic and size > bands(situation).window:
        # The view stays as it was, for the model or the prompt that the user tries next.
        fixed = round(situation.fixed_tokens * terms.scale)
        return Decision(
            given, before, size, 0, refuse=TOO_LARGE.format(fixed=fixed, model=terms.name, window=terms.window)
        )
    if unsent or cause:
        view = _add_notice(timeline, view, meter, situation, size)
    if view is not old:
        pieces = lay_out(timeline, view)
        size = situation.fixed_tokens + total(pieces)

    lost = cold or old.model != view.model or old.fixed != view.fixed
    rewritten = size if lost else total(pieces, boundary)
    price = 0.0
    if cause:
        price = 0.0 if lost else (rewritten - total(pieces, 2 * meter.head)) * max(terms.write - terms.read, 0)
        meter.rent = {at: rent for at, rent in meter.rent.items() if at <= boundary}
    marks = place_marks(pieces, meter, situation, target.needs.recent, boundary if cause else None, lost)
    span = summaries.due(timeline, view, meter, situation, target.needs, unsent)
    meter.head, meter.time, meter.size, meter.window = timeline.head, situation.now, size, terms.window
    if cause == "first contact" and not any(step.is_reply for step in steps):
        cause = ""
    return Decision(view, meter, size, rewritten, marks, cause, price, span, cold=lost)
