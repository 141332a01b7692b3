"""When a rebuild is required, when one pays, and where it starts."""

import pytest
from msgspec.structs import replace

from magic_context.planner import plan, stand_ins
from magic_context.planner.positions import START, after_message
from magic_context.planner.price.economy import RebuildOption, best_boundary
from magic_context.planner.situation import Cause, Intent, Meter
from magic_context.planner.view import View
from tests.unit.planner.support import Talk, bash, prose, tag


@pytest.mark.parametrize(
    ("change", "cause", "cold"),
    [
        ({"name": "mock/other"}, Cause.MODEL_SWITCH, True),
        ({"fixed": "other tools"}, Cause.FIXED_PROMPT_CHANGED, True),
        ({"tagged": False}, Cause.FIXED_PROMPT_CHANGED, False),
        ({"refused": "reasoning"}, Cause.REASONING_REFUSED, False),
        ({"first_unmanaged": 2}, Cause.HISTORY_CHANGED, False),
    ],
)
def test_some_changes_require_a_rebuild(change, cause, cold):
    talk = Talk()
    talk.work(2)
    talk.set(**change)
    decision = talk.ask()
    assert (decision.cause, decision.cold) == (cause, cold)


def test_a_request_that_went_out_without_us_from_its_start_loses_the_briefing_too():
    talk = Talk(briefing={"project-memory": {"1": "Use tabs."}})
    talk.work(2, 3000, asking=True)
    talk.set(first_unmanaged=1)
    assert plan.required_rebuild(plan.measure(talk.state)).boundary == START


def test_first_contact_is_a_rebuild_only_if_the_session_has_begun():
    talk = Talk()
    talk.view, talk.meter = View(), Meter()
    assert talk.ask().cause is None
    talk.work(1)
    talk.view, talk.meter = View(), Meter()
    assert talk.ask().cause == Cause.FIRST_CONTACT


def paying(talk, repaid, gain=5000):
    """The choice, if rent had reached this share of the price."""
    option = RebuildOption(START, gain, rent=repaid * 1000, price=1000, saving=gain / 10)
    return plan.paying_rebuild(plan.measure(talk.state)._replace(options=[option]))


def test_a_rebuild_is_made_when_rent_reaches_its_price_and_sooner_between_tasks():
    talk = Talk()
    talk.work(1)
    assert (paying(talk, 0.95), paying(talk, 1).cause) == (None, Cause.RENT)
    talk.say("Next.")
    assert (paying(talk, 0.55), paying(talk, 0.6).cause) == (None, Cause.RENT)


def test_no_rebuild_is_chosen_for_a_repeated_request_or_against_a_tools_word():
    talk = Talk()
    assert paying(talk, 5) is None
    talk.work(1)
    talk.set(intents=[Intent(pin=("a.py",))])
    assert paying(talk, 5) is None


def test_an_expired_cache_is_used_for_any_gain_that_is_worth_the_disturbance():
    talk = Talk(ttl=300)
    talk.work(1)
    talk.set(now=400)
    assert (paying(talk, 0, gain=900), paying(talk, 0)) == (None, (Cause.CACHE_EXPIRED, START))
    decision = talk.ask()
    assert (decision.cold, decision.rewritten) == (True, decision.size)


def test_a_summary_that_is_on_its_way_is_waited_for_but_not_long():
    talk = Talk()
    talk.move_on(10)
    assert (paying(talk, 1.9), paying(talk, 2).cause) == (None, Cause.RENT)


def test_a_rebuild_starts_where_it_saves_most_over_the_next_fifty_steps():
    late = RebuildOption(after_message(9), gain=1000, rent=0, price=4000, saving=100)
    early = RebuildOption(START, gain=2000, rent=0, price=8000, saving=200)
    assert best_boundary([late, early]) == START
    assert best_boundary([late, early._replace(price=10_000)]) == late.boundary


def test_a_drop_reaches_further_back_only_once_the_summary_is_there():
    talk = Talk()
    talk.work(10, 2000)
    summarised, last = talk.timeline.steps[-3], talk.reply(bash("ls", prose(100)))
    talk.set(intents=[Intent(Cause.DROP, {tag(last): stand_ins.dropped(tag(last), None)})])
    assert plan.required_rebuild(plan.measure(talk.state)).boundary == after_message(last.ordinal - 1)
    talk.summarise(summarised)
    assert plan.required_rebuild(plan.measure(talk.state)).boundary < after_message(summarised.end)


@pytest.mark.parametrize("shown_as_digest", [False, True])
def test_a_rebuild_starts_early_enough_to_show_a_summary_that_is_ready(shown_as_digest):
    talk = Talk()
    talk.work(8)
    covered = talk.timeline.steps[-1]
    talk.push_back()
    if shown_as_digest:
        talk.flush()
    talk.summarise(covered, "The parser was mended.")
    late = plan.Choice(Cause.DROP, after_message(talk.timeline.head))
    talk.view = plan.apply(plan.measure(talk.state), late).state.view
    assert "The parser was mended." in talk.text


def test_a_rebuild_settles_the_rent_of_what_it_rewrote():
    talk = Talk()
    talk.work(6, 1000, asking=True)
    assert talk.meter.rent
    talk.work(1)
    talk.flush()
    assert talk.meter.rent == {}


def test_a_repeated_request_gains_no_notice_and_is_not_shrunk_while_it_fits():
    talk = Talk()
    talk.work(6, 1000)
    size, before = talk.ask().size, talk.view
    talk.set(window=int(size * 1.1), briefing={"project-memory": {"1": "Use tabs."}})
    assert talk.ask().view == before


def test_with_compaction_off_nothing_is_shrunk():
    talk = Talk(window=4000, automatic=False)
    talk.work(3, 3000)
    decision = talk.ask()
    assert (decision.cause, decision.refuse) == (None, "")


@pytest.mark.parametrize("learned", [False, True])
def test_a_request_that_cannot_fit_changes_nothing_and_is_sent_only_if_the_limit_is_a_guess(learned):
    talk = Talk()
    talk.work(3, 1000)
    before = talk.ask().view
    talk.work(1)
    talk.set(window=4000, fixed_tokens=5000, window_is_learned=learned)
    decision = talk.ask()
    assert (bool(decision.refuse), decision.view == before) == (not learned, not learned)


def test_a_rebuild_that_was_just_made_is_no_reason_for_a_summary():
    talk = Talk()
    talk.move_on(10)
    talk.meter = replace(talk.meter, rent={piece.position: 1e6 for piece in talk.state.pieces})
    talk.set(name="mock/other")
    assert talk.ask().summarise is None
