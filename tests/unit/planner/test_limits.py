"""How much room each kind of content has."""

import pytest
from msgspec.structs import replace

from magic_context.planner import tuning
from magic_context.planner.keep.limits import Limits, SizeLimits, limits, size_limits
from magic_context.planner.keep.needs import first_recent
from magic_context.planner.situation import Situation
from tests.unit.planner.support import TERMS, Talk, bash, prose


def situation(window=200_000, max_bytes=0, **options):
    return Situation(replace(TERMS, window=window, max_bytes=max_bytes), **options)


def test_pressure_begins_at_the_documented_shares_of_the_window():
    assert size_limits(situation(100_000)) == SizeLimits(65_000, 85_000, 95_000, 100_000)


def test_a_threshold_above_the_second_limit_raises_that_too():
    assert size_limits(situation(100_000, threshold=0.9)).force == 90_000


def test_a_limit_on_bytes_narrows_the_window():
    assert size_limits(situation(max_bytes=400_000)).window == 100_000


def test_a_fixed_prompt_above_the_threshold_still_leaves_room():
    assert 80_000 < size_limits(situation(100_000, fixed_tokens=80_000)).act < 100_000


@pytest.mark.parametrize(
    ("strategy", "recent", "outlines"),
    [("thrifty", 2500, 3000), ("balanced", 3000, 8000), ("generous", 12_000, 16_000)],
)
def test_a_large_window_gives_each_strategy_its_budgets(strategy, recent, outlines):
    allowed = limits(situation(1_000_000, strategy=strategy))
    assert (allowed.recent, allowed.outlines) == (recent, outlines)


def test_a_small_window_is_shared_out():
    allowed = limits(situation(20_000, threshold=0.5, history_share=0.9))
    assert allowed == Limits(recent=1500, results=17_000, outlines=1500, history=5000, words=3000)


def test_pressure_takes_results_first_and_the_users_words_last():
    usual, *squeezed = (limits(situation(), squeeze) for squeeze in tuning.SQUEEZES)
    first, second, third, last = squeezed
    assert first._replace(results=usual.results) == usual
    assert usual.results > first.results > second.results > third.results > last.results == 0
    assert usual.recent > second.recent > third.recent > last.recent == 0
    resort = limits(situation(), tuning.LAST_RESORT)
    assert usual.words == last.words > resort.words > resort.results == 0
    assert last.history > 0


def test_what_the_model_answered_last_stays_unless_there_is_no_room_at_all():
    talk = Talk()
    _, answered, unseen = (talk.reply(bash(f"ls {number}", prose(4000))) for number in range(3))
    assert first_recent(talk.state, 3000) == answered.ordinal
    assert first_recent(talk.state, 0) == unseen.ordinal


@pytest.mark.parametrize(("historian", "steps"), [(False, 24), (True, 120)])
def test_steps_wait_for_a_summary_only_so_long(historian, steps):
    talk = Talk(historian=historian)
    talk.work(steps - 2)
    talk.push_back()
    assert not talk.needs.fold
    talk.work(2)
    assert talk.needs.fold
