"""What we add to the end of a request: files that come back, updates and reminders."""

import pytest
from msgspec.structs import replace

from magic_context.planner.rewrite import briefing, bring_back, notices
from magic_context.planner.rewrite.reminder import reminder
from magic_context.planner.situation import Cause, Intent
from magic_context.planner.stand_ins import Kind, StandIn
from tests.unit.planner.support import Talk, bash, edit, prose, read, tag

TEXT = prose(1000)
LINES = TEXT.splitlines()
MEMORY = {"project-memory": {"1": "Use tabs."}}


def after_leaving(*calls, **options):
    talk = Talk(**options)
    for call in calls:
        talk.reply(call)
    talk.move_on(90)
    talk.flush()
    return talk


def coming_back(talk):
    return bring_back.wanted(talk.state)[1]


def test_an_approved_plan_brings_back_the_files_that_it_names():
    talk = after_leaving(read("a.py", TEXT))
    talk.reply(("approve", {"plan": "Mend a.py"}, "Approved."))
    assert list(coming_back(talk)) == ["a.py"]


@pytest.mark.parametrize(("prompt", "paths"), [("Mend index.ts.", []), ("Mend web/index.ts.", ["web/index.ts"])])
def test_of_files_with_one_name_the_folder_says_which(prompt, paths):
    talk = after_leaving(read("web/index.ts", TEXT), read("api/index.ts", TEXT))
    talk.say(prompt)
    assert list(coming_back(talk)) == paths


@pytest.mark.parametrize("was_edited", [True, False])
def test_a_look_at_a_part_brings_back_the_rest_only_of_a_file_that_the_agent_edits(was_edited):
    talk = after_leaving(read("a.py", TEXT), *([edit("a.py", LINES[90])] if was_edited else []))
    talk.reply(read("a.py", "\n".join(LINES[:5]), limit=5))
    assert bool(coming_back(talk)) == was_edited


def test_a_guess_gets_little_room_and_an_edit_from_memory_all_that_there_is():
    talk = after_leaving(read("a.py", prose(9000)), window=40_000)
    talk.say("Back to a.py.")
    assert coming_back(talk) == {}
    talk.reply(edit("a.py", LINES[50]))
    assert coming_back(talk)["a.py"] > 8900


def test_where_the_whole_file_has_no_room_the_lines_around_its_edits_come_back():
    talk = after_leaving(read("a.py", prose(9000)), edit("a.py", LINES[50]), window=40_000)
    talk.say("Back to a.py.")
    assert 100 < coming_back(talk)["a.py"] < 200


def test_files_that_come_back_share_the_room():
    talk = after_leaving(read("a.py", prose(4000)), read("b.py", prose(4000)), window=40_000)
    talk.say("Back to a.py and b.py.")
    assert list(coming_back(talk)) == ["a.py"]


def test_a_file_that_has_come_back_does_not_come_again():
    talk = after_leaving(read("a.py", TEXT))
    for _ in range(3):
        talk.say("Back to a.py.")
        talk.ask()
    assert talk.text.count(TEXT) == 1


def test_a_file_that_the_release_merged_into_a_result_is_in_view():
    talk = after_leaving(read("a.py", TEXT))
    step = talk.reply(edit("a.py", LINES[0]))
    talk.view = replace(talk.view, stand_ins={tag(step): StandIn(Kind.MERGED, TEXT)})
    assert coming_back(talk) == {}


@pytest.mark.parametrize(("window", "times"), [(200_000, 1), (12_000, 0)])
def test_a_pinned_result_comes_back_once_and_only_if_it_fits(window, times):
    talk = after_leaving(bash("ls", text := prose(6000)), window=window)
    for _ in range(3):
        talk.work(1)
        talk.ask(Intent(pin=(2,)))
    assert talk.text.count(text) == times


def test_an_update_names_what_has_gone_is_short_and_leaves_the_guidance_alone():
    many = {str(number): f"Memory {number}." for number in range(2, 42)}
    text = briefing.update(MEMORY, {"project-memory": many, briefing.GUIDANCE: {"a": "New guidance."}})
    assert text.endswith("…and 10 more; ctx_search finds them.\nNo longer listed: 1\n</memory-updates>")
    assert "guidance" not in text


def test_an_update_waits_for_a_message_that_can_carry_it():
    talk = Talk()
    talk.set(briefing=MEMORY)
    talk.tell("Something from the host.")
    assert talk.ask().view.notices == ()
    talk.work(1)
    folded = talk.state.showing(replace(talk.view, history_through=talk.timeline.head))
    assert notices.add(folded, rebuilt=True)[0].view.notices == ()
    assert "Use tabs." in talk.ask().view.notices[0].text


def test_an_aside_is_not_added_to_a_request_that_was_sent_before():
    assert Talk().ask(Intent(Cause.RECOMP, full=True), asides=["A hint."]).view.notices == ()


def crowded(results, tokens, **options):
    talk = Talk(window=20_000, **options)
    for number in range(results):
        talk.reply(read(f"{number}.py", prose(tokens)))
    talk.work(1)
    return talk


@pytest.mark.parametrize(
    ("results", "tokens", "options", "reminds"),
    [
        (5, 2000, {}, True),
        (5, 1000, {}, False),
        (5, 2000, {"tagged": False}, False),
        (30, 350, {"write": 0.1}, False),
        (10, 1000, {"read": 0.01}, False),
        (50, 350, {"read": 0.01}, True),
    ],
    ids=["much can go", "there is room", "no tool", "little can go", "it would not pay", "nearly full"],
)
def test_the_agent_is_asked_to_make_room_only_when_that_is_worth_it(results, tokens, options, reminds):
    assert bool(reminder(crowded(results, tokens, **options).state)) == reminds


def test_thirty_steps_lie_between_reminders():
    talk = crowded(5, 2000)
    talk.meter = replace(talk.meter, reminded=talk.timeline.steps[-1].reply_count)
    talk.work(29)
    assert not reminder(talk.state)
    talk.work(1)
    assert reminder(talk.state)


def test_a_reminder_names_the_results_and_says_that_there_is_no_hurry():
    text = reminder(crowded(5, 2000).state)
    assert "It will not fill up" in text
    assert "- tag 2: " in text


def test_a_very_large_window_gives_a_guess_no_more_room():
    talk = after_leaving(read("a.py", prose(9000)), window=1_000_000)
    talk.set(fixed_tokens=40_000)
    talk.say("Back to a.py.")
    assert coming_back(talk) == {}


def test_a_file_that_is_known_only_from_the_edit_just_made_does_not_come_back():
    talk = after_leaving(read("a.py", prose(9000)))
    talk.reply(edit("b.py", "old line", prose(100)))
    assert coming_back(talk) == {}
