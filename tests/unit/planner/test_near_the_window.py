"""What goes, and in which order, when a request has to shrink whatever that costs."""

import pytest

from magic_context.planner.positions import START, after_message
from magic_context.planner.rewrite import pressure
from magic_context.planner.situation import Cause, Intent
from magic_context.planner.stand_ins import Kind, Reason, StandIn
from tests.unit.planner.support import IMAGE, Talk, bash, molt, prose, read, tag, write


def reading(files, tokens=1000, **options):
    """In a window of 20,000, pressure begins at 13,000, takes what is in use at 17,000, and clips at 19,000."""
    talk = Talk(window=20_000, **options)
    return talk, [talk.reply(read(f"{number}.py", prose(tokens))) for number in range(files)]


def test_what_is_in_use_stays_until_the_second_limit_and_no_rebuild_is_made_in_vain():
    talk, _ = reading(16)
    assert talk.ask().cause is None


def test_at_the_second_limit_enough_goes_for_the_relief_to_last_and_no_more():
    talk, _ = reading(17)
    decision = talk.ask()
    assert decision.cause == Cause.PRESSURE
    assert 7000 < decision.size < 0.7 * 17_000


def test_a_pause_holds_until_the_last_limit():
    talk = Talk(window=20_000)
    talk.work(18, 1000)
    assert talk.ask(Intent(pause=True)).cause is None
    talk.work(1, 1000)
    assert talk.ask().cause == Cause.PRESSURE


def test_pressure_spares_the_start_of_the_request_if_that_is_enough():
    talk, _ = reading(4, historian=False)
    talk.ask()
    talk.work(10, 1000)
    decision = talk.ask(Intent())
    assert decision.cause == Cause.PRESSURE
    assert decision.rewritten < decision.size - 4000


def test_a_rebuild_of_the_end_that_would_bring_no_lasting_relief_is_not_made():
    talk = Talk(window=20_000)
    talk.work(14, 1000)
    assert pressure.relieve(talk.state, after_message(talk.timeline.steps[10].end))[1] == START


def test_a_request_that_overflowed_shrinks_although_it_seemed_to_fit():
    talk = Talk()
    talk.work(1, 10_000)
    size = talk.ask().size
    assert talk.ask(refused="overflow").size < 0.8 * size


def test_a_large_result_is_clipped_beside_its_call_and_a_short_one_never():
    talk = Talk(window=3000)
    step = talk.reply(*(bash(f"ls {number}", prose(40 if number else 5000)) for number in range(45)))
    talk.ask()
    assert talk.shows(step)
    assert {tag: each.kind for tag, each in talk.view.stand_ins.items()} == {tag(step): Kind.CLIPPED}


def test_a_stand_in_is_clipped_and_not_its_original():
    talk = Talk(window=3000)
    step = talk.reply(bash("ls", prose(5000, "raw")))
    talk.ask(new_stand_ins={tag(step): StandIn(Kind.SUMMARY, prose(5000, "summary"))})
    assert ("summary has" in talk.text, "raw has" in talk.text) == (True, False)


def test_an_image_is_kept_or_hidden_whole():
    talk = Talk(window=4000)
    talk.reply(*(bash(f"shot {number}") for number in range(6)), media=(IMAGE,))
    talk.ask()
    assert {each.kind for each in talk.view.stand_ins.values()} == {Kind.HIDDEN}


def test_a_call_that_cannot_fit_leaves_with_the_briefing_and_its_result_is_quoted():
    talk = Talk(window=4000, briefing={"project-memory": {"1": "Use tabs."}})
    talk.reply(write("a.txt", prose(5000)))
    talk.ask()
    assert ("Written." in talk.text, "Use tabs." in talk.text) == (True, False)


def test_a_handoff_that_cannot_fit_is_cut():
    talk = Talk(window=4000)
    molt(talk, handoff=prose(5000))
    assert "Your handoff:\ntext has line 0" in talk.text
    assert talk.state.size < 4000


def with_images(seen, unseen, **options):
    talk = Talk(**options)
    for number in range(seen):
        talk.reply(bash(f"shot {number}"), media=(IMAGE,))
    talk.reply(*(bash(f"new shot {number}") for number in range(unseen)), text="Look.", media=(IMAGE,))
    return talk


@pytest.mark.parametrize(
    ("seen", "unseen", "limit", "refused", "leaving"),
    [
        (8, 1, {"max_images": 8}, "", 5),
        (0, 9, {"max_images": 8}, "", 0),
        (0, 9, {"max_images": 8}, "images", 1),
        (2, 1, {"max_image_bytes": 999}, "", 2),
        (2, 1, {}, "images", 2),
        (2, 1, {}, "image", 1),
    ],
    ids=["half stay", "unseen", "unseen and refused", "too large", "too many for an unknown limit", "a faulty one"],
)
def test_how_many_images_leave(seen, unseen, limit, refused, leaving):
    talk = with_images(seen, unseen, **limit)
    stand_ins = talk.ask(refused=refused).view.stand_ins.values()
    assert sum(stand_in.reason == Reason.IMAGES for stand_in in stand_ins) == leaving


def test_no_rebuild_is_made_under_pressure_for_a_little_relief():
    talk, _ = reading(12)
    talk.work(1, 1500)
    talk.work(12, 150)
    assert pressure.relieve(talk.state, START)[0] == talk.view
    talk.work(1, 1000)
    talk.work(5, 300)
    assert pressure.relieve(talk.state, START)[0] != talk.view


def test_a_call_that_cannot_fit_leaves_although_its_reasoning_opens_the_turn():
    talk = Talk(window=4000, reasoning="keep_turn")
    talk.reply(write("a.py", prose(5000)), thought="One large file.")
    assert talk.ask().size < 4000


def test_at_the_first_limit_a_summary_is_asked_for_and_awaited():
    talk = Talk(window=20_000, historian=True)
    talk.work(14, 1000)
    decision = talk.ask(Intent())
    assert (decision.cause, bool(decision.summarise)) == (None, True)
    talk.summarise(talk.timeline.step_at(decision.summarise[1]))
    talk.work(1)
    assert talk.ask(Intent()).cause == Cause.PRESSURE
    assert "Work was done." in talk.text


def test_at_the_second_limit_no_summary_is_awaited():
    talk = Talk(window=20_000, historian=True)
    talk.work(18, 1000)
    assert talk.ask(Intent()).cause == Cause.PRESSURE


def test_a_large_result_is_clipped_before_the_users_older_words_give_way():
    talk = Talk(words := prose(700, "rule"), window=20_000, historian=False)
    talk.reply(text="Done.")
    talk.say("Next.")
    talk.work(4)
    talk.work(1, 25_000)
    talk.ask()
    assert words in talk.text


@pytest.mark.parametrize(("files", "goes"), [(9, False), (5, True)])
def test_below_the_second_limit_a_rebuild_must_free_as_much_as_it_writes_again(files, goes):
    talk = Talk(window=20_000, historian=False)
    talk.work(14 - files, 1000)
    for number in range(files):
        talk.reply(read(f"{number}.py", prose(1000)))
    talk.work(5)
    assert (pressure.relieve(talk.state, START)[0] != talk.view) == goes
