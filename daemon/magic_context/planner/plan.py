"""Decides one request: extend the last view, or rebuild it, and from where."""

from typing import NamedTuple

from magic_context.planner import intents, tuning
from magic_context.planner.keep.limits import size_limits
from magic_context.planner.keep.needs import Target, eager_target, usual_target
from magic_context.planner.layout import position, total
from magic_context.planner.positions import BRIEFING, START, Position, after_message
from magic_context.planner.price import cache, economy, refetches, summaries
from magic_context.planner.price.economy import RebuildOption
from magic_context.planner.rewrite import images, notices, pressure
from magic_context.planner.rewrite.history_blocks import NeedsFullRebuild
from magic_context.planner.rewrite.molt import molt
from magic_context.planner.rewrite.rebuild import rebuild
from magic_context.planner.situation import Cause, Decision, Fetches, Meter, Situation
from magic_context.planner.state import State
from magic_context.planner.view import View
from magic_context.transcript.steps import Timeline

TOO_LARGE = (
    "The system prompt and tools take about {fixed} tokens, and {model} accepts {window}, so no conversation fits. "
    "Choose a model with a larger window, or remove some tools or instructions. "
    "If the model accepts more, set its window under `models` in magic-context.jsonc."
)


class Measured(NamedTuple):
    state: State
    target: Target  # what a rebuild would keep
    rent: dict[Position, float]  # paid so far, this request included
    options: list[RebuildOption]  # from the latest boundary to the start


class Choice(NamedTuple):
    cause: Cause
    boundary: Position


class Outcome(NamedTuple):
    state: State  # with the view to send
    rebuild: Choice | None


def plan(timeline: Timeline, view: View, meter: Meter, situation: Situation) -> Decision:
    asked = intents.with_newly_pinned(view, timeline, situation.intents)
    asked = intents.with_new_results(intents.taken_in(asked, situation.intents), situation.new_stand_ins)
    measured = measure(State(timeline, asked, meter, situation))
    choice = required_rebuild(measured) or paying_rebuild(measured)
    outcome = fit(measured, apply(measured, choice))
    if cannot_fit(outcome.state):
        return refusal(view, outcome.state)
    return account(measured, outcome)


def measure(state: State) -> Measured:
    flush = any(intent.flush for intent in state.situation.intents)
    target = eager_target(state) if flush else usual_target(state)
    gains = economy.gains(state, target)
    rent = economy.rent_so_far(state, gains)
    return Measured(state, target, rent, list(economy.options(state, target.needs, gains, rent)))


def _required_change(state: State) -> tuple[Cause, Position] | None:
    """Why the view must change whatever that costs, and the first position that must."""
    view, situation = state.view, state.situation
    if any(intent.molt for intent in situation.intents):
        return Cause.MOLT, BRIEFING
    if not view.model:
        return Cause.FIRST_CONTACT, BRIEFING
    if view.model != situation.terms.name:
        return Cause.MODEL_SWITCH, BRIEFING
    if view.tagged != situation.tagged or view.fixed != situation.fixed:
        return Cause.FIXED_PROMPT_CHANGED, BRIEFING
    if situation.refused == "reasoning":
        return Cause.REASONING_REFUSED, BRIEFING
    if situation.first_unmanaged == state.timeline.steps[0].ordinal:
        return Cause.HISTORY_CHANGED, BRIEFING
    changes = [(Cause.HISTORY_CHANGED, after_message(situation.first_unmanaged))] if situation.first_unmanaged else []
    for intent in situation.intents:
        if intent.cause and intent.full:
            return intent.cause, BRIEFING
        if intent.cause:
            touched = (step for step in state.steps if any(part.tag in intent.replace for part, _ in step.hideable()))
            changes += [(intent.cause, position(step)) for step in touched]
            dropped = (at for file, at in state.first_texts.items() if file.path in intent.drop_files)
            changes += [(intent.cause, at) for at in dropped]
    return min(changes, key=lambda change: change[1], default=None)


def required_rebuild(measured: Measured) -> Choice | None:
    if not (change := _required_change(measured.state)):
        return None
    cause, first_changed = change
    early_enough = [option for option in measured.options if option.boundary < first_changed]
    if summaries.is_awaited(measured.state, measured.target.needs):  # starting earlier would gain little yet
        return Choice(cause, early_enough[0].boundary)
    return Choice(cause, economy.best_boundary(early_enough))


def paying_rebuild(measured: Measured) -> Choice | None:
    state, situation = measured.state, measured.state.situation
    # No optional rebuild right after a tool call that asked for a change: its reply said that the change would wait.
    if situation.intents or not situation.is_new:
        return None
    worthwhile = [option for option in measured.options if option.gain >= tuning.LEAST_GAIN]
    if worthwhile and measured.state.cache_expired:
        return Choice(Cause.CACHE_EXPIRED, START)
    repaid = max((option.repaid for option in worthwhile), default=0)
    if repaid < (tuning.BETWEEN_TASKS if state.timeline.steps[-1].is_prompt else 1):
        return None
    # Its gain counts on the summary, which has been asked for. A historian that is slow is not waited for long.
    if summaries.is_awaited(state, measured.target.needs) and repaid < 2:
        return None
    return Choice(Cause.RENT, economy.best_boundary(worthwhile))


def apply(measured: Measured, choice: Choice | None) -> Outcome:
    state, target = measured.state, measured.target
    if choice is None:
        return Outcome(state, None)
    if asked := next((intent.molt for intent in state.situation.intents if intent.molt), None):
        return Outcome(state.showing(molt(state, asked)), choice)
    boundary = choice.boundary
    # Start early enough to show every summary that is ready, which would otherwise need a rebuild of its own.
    if (outdated := summaries.first_outdated(state, target.needs.fold)) is not None:
        boundary = min(boundary, max(option.boundary for option in measured.options if option.boundary < outdated))
    try:
        view = rebuild(state, target, boundary)
    except NeedsFullRebuild:
        view, boundary = rebuild(state, target, START), START
    return Outcome(state.showing(view), Choice(choice.cause, boundary))


def fit(measured: Measured, outcome: Outcome) -> Outcome:
    state, situation = outcome.state, outcome.state.situation
    # A request that was sent before goes out unchanged while it fits, although our scale may have moved since.
    is_repeat = not (situation.is_new or outcome.rebuild or situation.refused)
    if not situation.automatic or (is_repeat and state.size <= size_limits(situation).ceiling):
        return outcome
    if (lighter := images.relieve(state)) is not None:
        state = state.showing(lighter)
        outcome = Outcome(state, Choice(Cause.IMAGES, START))
    # While there is room, wait for the summary. A digest in its place would soon need a rebuild of its own.
    has_room = state.size < size_limits(situation).force and not situation.refused
    if has_room and summaries.is_awaited(state, measured.target.needs):
        return outcome
    # What lies in front of the first reclaimable tokens is spared, if that is enough.
    tried_first = START if outcome.rebuild else economy.best_boundary(measured.options)
    smaller, boundary = pressure.relieve(state, tried_first)
    if smaller == state.view:
        return outcome
    cause = Cause.OVERFLOW if situation.refused == "overflow" else Cause.PRESSURE
    return Outcome(state.showing(smaller), Choice(cause, boundary))


def cannot_fit(state: State) -> bool:
    """A limit that we only learned stops no request: the provider is the judge of whether it still holds."""
    terms = state.situation.terms
    return state.situation.automatic and not terms.window_is_learned and state.size * terms.scale > terms.window


def refusal(view: View, state: State) -> Decision:
    """The view stays as it was, for the model or the prompt that the user tries next."""
    terms = state.situation.terms
    fixed = round(state.situation.fixed_tokens * terms.scale)
    why = TOO_LARGE.format(fixed=fixed, model=terms.name, window=terms.window)
    return Decision(view, state.meter, state.size, 0, refuse=why)


def account(measured: Measured, outcome: Outcome) -> Decision:
    before, state, rebuilt = measured.state, outcome.state, outcome.rebuild
    situation, needs = state.situation, measured.target.needs
    reminded = state.meter.reminded
    if situation.is_new or rebuilt:
        state, reminded = notices.add(state, rebuilt is not None)
    last_end = after_message(state.meter.head)
    boundary = rebuilt.boundary if rebuilt else last_end
    lost = before.cache_expired or before.view.model != state.view.model or before.view.fixed != state.view.fixed
    rewritten = state.size if lost else total(state.pieces, boundary)
    price, rent = 0.0, measured.rent
    if rebuilt:
        price = 0.0 if lost else (rewritten - total(state.pieces, last_end)) * economy.rewrite_price(situation.terms)
        rent = {at: paid for at, paid in rent.items() if at <= boundary}
    marks, cached, anchors = cache.place_marks(state, needs.recent, boundary if rebuilt else None, lost)
    span = summaries.due(state, needs, [each for each in measured.options if not rebuilt or each.boundary < boundary])
    again, let_go = refetches.refetched(before), len(before.first_texts.keys() - state.first_texts.keys())
    fetches = Fetches(state.meter.fetches.let_go + let_go, state.meter.fetches.again + again.calls)
    meter = Meter(state.timeline.head, situation.now, rent, cached, anchors, reminded, fetches)
    cause = rebuilt.cause if rebuilt else None
    if cause == Cause.FIRST_CONTACT and not any(step.is_reply for step in before.steps):
        cause = None  # a new session: there was nothing to rebuild
    return Decision(
        state.view,
        meter,
        state.size,
        rewritten,
        marks,
        cause,
        price,
        span,
        cold=lost,
        refetched=again.tokens,
        refetch_only=again.only,
    )
