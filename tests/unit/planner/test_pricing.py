"""What a rebuild would gain and cost, and when a summary is worth asking for."""

import pytest
from msgspec.structs import replace

from magic_context.planner import plan, stand_ins
from magic_context.planner.keep.needs import usual_target
from magic_context.planner.layout import position
from magic_context.planner.positions import START
from magic_context.planner.price import economy, refetches, summaries
from magic_context.planner.price.economy import RebuildOption
from magic_context.planner.situation import Intent
from magic_context.planner.view import Block, Notice
from tests.unit.planner.support import Talk, bash, edit, molt, prose, read, tag

TEXT = prose(2000)


def gain(talk, source):
    state = talk.state
    gains = zip(state.pieces, economy.gains(state, usual_target(state)), strict=True)
    return next(tokens for piece, tokens in gains if piece.source is source)


def full_price(talk):
    return plan.measure(talk.state).options[-1].price


@pytest.mark.parametrize("historian", [True, False])
def test_the_models_own_text_counts_only_where_a_summary_will_replace_it(historian):
    talk = Talk(historian=historian)
    step = talk.reply(bash("ls"), text=TEXT)
    talk.move_on(10)
    assert (gain(talk, step) > 2000) == historian


def test_a_prompt_gives_up_nothing_because_it_is_quoted():
    talk = Talk()
    prompt = talk.say(TEXT)
    talk.say("Next.")
    talk.push_back()
    assert gain(talk, prompt) < 10


@pytest.mark.parametrize(("policy", "counts"), [("strip", True), ("keep", False)])
def test_old_reasoning_counts_where_a_rebuild_strips_it(policy, counts):
    talk = Talk(historian=False, reasoning=policy)
    step = talk.reply(bash("ls"), thought=TEXT)
    talk.push_back()
    assert (gain(talk, step) >= 2000) == counts


def test_a_drop_that_waits_is_a_reason_to_rebuild_and_a_summary_is_none():
    talk = Talk()
    dropped, summarised = talk.reply(bash("ls", TEXT)), talk.reply(bash("pwd", TEXT))
    talk.drop(dropped, cause=None)
    talk.ask(Intent(replace={tag(summarised): stand_ins.summarised(tag(summarised), "call", "Short.")}))
    assert (gain(talk, dropped) > 1900, gain(talk, summarised)) == (True, 0)


def test_a_files_calls_count_where_its_text_begins_less_the_text_that_replaces_them():
    talk = Talk()
    first, change = talk.reply(read("a.py", TEXT)), talk.reply(edit("a.py", TEXT[:399], prose(100, "new")))
    talk.push_back()
    assert gain(talk, change) == 0
    assert 200 < gain(talk, first) < 500


def test_a_file_that_leaves_gives_up_its_text_less_its_outline():
    talk, functions = Talk(), "\n".join(f"def function_{number}(first, second):" for number in range(100))
    step = talk.reply(read("a.py", functions))
    talk.move_on()
    assert gain(talk, step) < step.tokens / 2


def test_outlines_beyond_their_budget_count():
    talk = Talk()
    talk.view = replace(talk.view, blocks=(block := Block(1, 0, 0, "outlines", 10_000, kind="outlines"),))
    assert gain(talk, block) == 2000


def test_a_notice_counts_toward_the_size():
    talk = Talk()
    size = talk.state.size
    talk.view = replace(talk.view, notices=(Notice(1, TEXT),))
    assert talk.state.size == size + 2000


def test_rent_is_charged_once_for_a_request_and_forgiven_on_what_is_needed_again():
    talk = Talk()
    at = position(talk.reply(bash("ls")))
    talk.meter = replace(talk.meter, rent={at: 5.0})
    assert economy.rent_so_far(talk.state, [0, 100]) == {at: 15.0}
    assert economy.rent_so_far(talk.state, [100, 0]) == {position(talk.timeline.steps[0]): 10.0}
    talk.meter = replace(talk.meter, head=talk.timeline.head)
    assert economy.rent_so_far(talk.state, [0, 100]) == {at: 5.0}


def test_the_price_is_a_fee_and_the_rewriting_of_what_was_cached_and_stays():
    talk = Talk()
    talk.reply(read("a.py", TEXT))
    assert full_price(talk) == pytest.approx(4000, abs=20)
    talk.ask()
    assert full_price(talk) == pytest.approx(4000 + 2000 * 1.15, abs=100)
    talk.move_on()
    assert full_price(talk) == pytest.approx(4000, abs=100)


def test_with_no_breakpoint_at_all_the_fixed_prompt_is_written_again_too():
    prices = [full_price(Talk(marked=True, head_is_marked=each, fixed_tokens=10_000)) for each in (True, False)]
    assert prices[1] - prices[0] == pytest.approx(11_500)


def due(talk, repaid):
    return summaries.due(talk.state, talk.needs, [RebuildOption(START, 5000, repaid * 1000, 1000, 500)])


def older(steps, **options):
    """A session in which this many steps are no longer recent."""
    talk = Talk(**options)
    talk.work(steps - 1)
    talk.push_back()
    return talk


def test_a_summary_is_asked_for_just_before_its_rebuild_and_leaves_out_the_recent_steps():
    talk = older(6)
    assert (due(talk, 0.85), due(talk, 0.9)) == (None, (1, talk.timeline.steps[5].end))


def test_no_summary_is_asked_for_a_few_steps_or_of_no_historian():
    assert due(older(5), 5) is due(older(10, historian=False), 5) is None


def test_sixty_steps_are_summarised_without_waiting_for_a_rebuild():
    talk = older(70)
    assert due(talk, 0) == (1, talk.timeline.steps[59].end)


def test_a_digest_is_replaced_without_waiting_but_what_a_molt_shed_is_not_summarised():
    talk = older(10)
    talk.flush()
    assert due(talk, 0)
    molt(talk)
    assert due(talk, 5) is None


@pytest.mark.parametrize(
    ("first", "again", "counts"),
    [
        (read("a.py", TEXT), [read("a.py", TEXT)], (1, True)),
        (read("a.py", TEXT), [read("a.py", TEXT), bash("ls")], (1, False)),
        (read("a.py", TEXT), [read("a.py", prose(2000, "new"))], (0, False)),
        (bash("cat a.py | sort", TEXT), [bash("cat a.py | sort", TEXT)], (1, True)),
        (("grep", {"pattern": "x"}, TEXT), [("grep", {"pattern": "x"}, TEXT)], (1, True)),
        (bash("pytest", TEXT), [bash("pytest", TEXT)], (0, False)),
        (bash("ls"), [("ctx_expand", {"tag": 2}, TEXT)], (1, True)),
        (bash("ls"), [("ctx_expand", {"session": "other", "tag": 2}, TEXT)], (0, False)),
    ],
)
def test_which_calls_only_fetch_again_what_we_hid(first, again, counts):
    talk = Talk()
    talk.reply(first)
    talk.move_on()
    talk.flush()
    talk.reply(*again)
    found = refetches.refetched(talk.state)
    assert (found.calls, found.only) == counts
    talk.ask()
    talk.say("Stop.")
    assert refetches.refetched(talk.state).calls == 0


@pytest.mark.parametrize("call", [read("a.py", TEXT), ("grep", {"pattern": "x"}, TEXT)])
def test_fetching_what_is_in_view_is_not_our_doing(call):
    talk = older(3)
    talk.flush()
    talk.reply(call)
    talk.reply(call)
    assert refetches.refetched(talk.state).calls == 0
