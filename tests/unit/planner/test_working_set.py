"""Which files and results stay, in which form, and for how long."""

import pytest

from magic_context.planner import stand_ins
from magic_context.planner.keep.idleness import Idleness
from magic_context.planner.keep.limits import limits
from magic_context.planner.keep.working_set import working_set
from magic_context.planner.situation import Cause, Fetches, Intent
from magic_context.planner.stand_ins import Kind, Reason, StandIn
from magic_context.transcript.files import matches
from magic_context.transcript.message import Part
from tests.unit.planner.support import Talk, bash, edit, molt, prose, read, tag, write

TEXT = prose(500)
LINES = TEXT.splitlines()


def kept(talk, path="a.py"):
    return talk.needs.files[talk.timeline.files.by_path[path]]


def stays(talk, step):
    return tag(step) in talk.needs.parts


def idle(talk, path="a.py"):
    file = talk.timeline.files.by_path[path]
    return Idleness(talk.state, talk.state.files).of_file(file, file.visits)


@pytest.mark.parametrize(
    ("call", "strategy", "replies"),
    [
        (read("a.py", TEXT), "thrifty", 6),
        (read("a.py", TEXT), "balanced", 16),
        (read("a.py", TEXT), "generous", 135),
        (read("a.py", prose(4000)), "balanced", 5),
        (read("AGENTS.md", TEXT), "balanced", 78),
        (("fetch", {"url": "docs"}, TEXT), "balanced", 16),
    ],
    ids=["thrifty", "balanced", "generous", "a large file", "instructions", "a page"],
)
def test_an_idle_text_stays_until_it_has_cost_as_much_as_fetching_it_is_likely_to(call, strategy, replies):
    talk = Talk(strategy=strategy)
    step = talk.reply(call)
    talk.reply(write("other.txt", "x"))
    talk.work(1, 13_000)
    talk.work(replies - 1)
    assert stays(talk, step)
    talk.work(1)
    assert not stays(talk, step)


def test_a_commands_output_is_idle_at_once_and_a_report_only_once_it_was_acted_on():
    talk = Talk()
    report, output = talk.reply(("task", {}, TEXT)), talk.reply(bash("ls", TEXT))
    talk.push_back()
    assert stays(talk, output)
    talk.work(30)
    assert (stays(talk, report), stays(talk, output)) == (True, False)


def test_the_agents_own_summary_of_a_read_stays_long():
    talk = Talk()
    step = talk.reply(read("a.py", TEXT))
    talk.ask(Intent(replace={tag(step): stand_ins.summarised(tag(step), "call", prose(100))}))
    talk.move_on(60)
    assert stays(talk, step)


def test_a_drop_that_waits_frees_its_step():
    talk = Talk()
    step = talk.reply(("task", {}, TEXT))
    talk.drop(step, cause=None)
    talk.push_back()
    assert not stays(talk, step)


def test_fetching_again_at_most_doubles_how_long_texts_stay():
    holds = [Idleness(Talk(project_fetches=Fetches(99, again)).state, ()).hold(500, 1) for again in (0, 99)]
    assert 1.9 < holds[1] / holds[0] <= 2


@pytest.mark.parametrize("call", [("task", {}, TEXT), bash("cat a.py | sort", TEXT), read("a.py", TEXT, limit=50)])
def test_a_call_that_is_repeated_stays_once(call):
    talk = Talk()
    steps = [talk.reply(call), talk.reply(call)]
    talk.push_back()
    assert [stays(talk, step) for step in steps] == [False, True]


def test_only_the_last_todo_list_that_was_accepted_stays():
    talk = Talk()
    steps = [talk.reply(("todowrite", {"todos": [number]}, "Saved."), error=number == 2) for number in range(3)]
    talk.push_back()
    assert [stays(talk, step) for step in steps] == [False, True, False]


def test_a_whole_read_replaces_all_before_it():
    talk = Talk()
    steps = [talk.reply(call) for call in (read("a.py", TEXT), edit("a.py", LINES[0]), read("a.py", prose(500, "new")))]
    talk.push_back()
    assert [stays(talk, step) for step in steps] == [False, False, True]


@pytest.mark.parametrize(
    ("calls", "in_place"),
    [
        ([read("a.py", TEXT, limit=50), read("a.py", "\n".join(LINES[10:]) + "\nmore", offset=11)], True),
        ([read("a.py", prose(3000), limit=300), read("a.py", prose(3100)[40:], offset=2)], False),
        ([read("a.py", TEXT), edit("a.py", LINES[0])], False),
        ([bash("cat a.py | sort", TEXT), edit("a.py", LINES[0])], True),
    ],
    ids=["a small overlap", "a large overlap", "edited", "not understood"],
)
def test_calls_give_way_to_one_text_when_that_is_truer_or_much_shorter(calls, in_place):
    talk = Talk()
    for call in calls:
        talk.reply(call)
    talk.push_back()
    assert (kept(talk).in_place, kept(talk).text is None) == (in_place, in_place)


def test_short_of_room_the_pinned_stay_first_and_then_the_least_idle():
    talk = Talk()
    talk.reply(read("pinned.py", TEXT))
    talk.ask(Intent(pin=("pinned.py",)))
    talk.move_on()
    talk.reply(read("named.py", TEXT))
    talk.reply(read("idle.py", TEXT))
    talk.move_on(4)
    talk.reply(bash("ls"), text="Now named.py.")

    def staying(room):
        allowed = limits(talk.situation)._replace(results=room)
        files = working_set(talk.state, allowed, talk.timeline.steps[-1].ordinal).files
        return {file.path for file, each in files.items() if each.in_place and file.name.endswith(".py")}

    assert staying(700) == {"pinned.py"}
    assert staying(1200) == {"pinned.py", "named.py"}


def test_what_came_with_the_latest_prompt_stays_for_its_whole_task():
    talk, attached = Talk(), Part("context", TEXT, replaceable=True)
    step = talk.say("See this.", attached)
    talk.move_on()
    assert step.user_parts[1].tag in talk.needs.parts
    talk.say("Something else.")
    assert step.user_parts[1].tag not in talk.needs.parts


def test_a_file_does_not_wait_for_the_turn_of_one_that_was_read_later():
    talk = Talk()
    talk.reply(read("a.py", TEXT))
    talk.move_on(10)
    talk.reply(read("b.py", TEXT))
    talk.reply(edit("b.py", LINES[0]))
    assert idle(talk) == 12


def test_a_command_that_may_change_every_file_is_no_use_of_any():
    talk = Talk()
    talk.reply(read("a.py", TEXT))
    talk.move_on(10)
    talk.reply(bash("git stash"))
    assert idle(talk) == 11


@pytest.mark.parametrize(("answer", "prompt"), [("Done.", "Now mend a.py."), ("Shall I mend a.py?", "Yes.")])
def test_a_file_that_a_prompt_points_at_is_in_hand_until_the_next_change(answer, prompt):
    talk = Talk()
    talk.reply(read("a.py", TEXT))
    talk.move_on(10)
    talk.reply(text=answer)
    talk.say(prompt)
    talk.work(20)
    assert idle(talk) == 0


@pytest.mark.parametrize(
    ("path", "pattern", "expected"),
    [
        ("/app/docs/a.md", "docs/*.md", True),
        ("docs/deep/a.md", "./docs/", True),
        ("src/a.py", "/app/src/a.py", True),
        ("src/data.py", "a.py", False),
    ],
)
def test_a_pin_matches_a_path_however_either_is_spelt(path, pattern, expected):
    assert matches(path, pattern) == expected


def test_a_short_result_stays_beside_its_call_unless_it_is_a_files_text_and_the_users_answer_always_does():
    talk, answer = Talk(), prose(500, "answer")
    talk.reply(bash("ls", "a short listing of some few files"), read("a.py", "x = 1"), ("ask", {}, answer))
    talk.move_on()
    text = talk.flush()
    assert ("a short listing" in text, "x = 1\n" in text.partition("<file-outlines>")[0], answer in text) == (
        True,
        False,
        True,
    )


def test_a_molt_lets_go_of_files():
    talk = Talk()
    talk.reply(read("a.py", TEXT))
    molt(talk)
    talk.say("Now a.py.")
    talk.ask()
    assert TEXT not in talk.text


def test_a_part_that_was_dropped_is_not_in_our_text_of_the_file():
    talk = Talk()
    talk.reply(read("a.py", "\n".join(LINES[:20]), limit=20))
    talk.drop(talk.reply(read("a.py", "\n".join(LINES[30:]), offset=31)))
    talk.reply(edit("a.py", LINES[0]))
    talk.push_back()
    text = talk.flush()
    assert (LINES[10] in text, LINES[40] in text) == (True, False)


@pytest.mark.parametrize(("kind", "shown_later"), [(Kind.SPILLED, False), (Kind.TIDIED, True)])
def test_what_the_model_saw_only_in_short_is_not_shown_whole_later(kind, shown_later):
    talk = Talk()
    step = talk.reply(read("a.py", TEXT))
    talk.ask(new_stand_ins={tag(step): StandIn(kind, "short")})
    talk.reply(edit("a.py", LINES[0]))
    talk.push_back()
    assert (LINES[40] in talk.flush()) == shown_later


def test_of_a_pin_and_a_drop_the_later_one_holds():
    talk = Talk()
    step = talk.reply(bash("ls", TEXT))
    talk.drop(step, cause=None)
    talk.ask(Intent(pin=(tag(step),)))
    assert (talk.view.pending_stand_ins, talk.view.dropped) == ({}, set())
    talk.drop(step)
    assert talk.view.pinned_tags == set()


def test_a_result_in_short_or_a_write_that_was_overtaken_is_no_text_of_its_file():
    talk = Talk()
    steps = [talk.reply(read("a.py", TEXT)), talk.reply(write("b.py", TEXT)), talk.reply(edit("c.py", "x"))]
    shown = [StandIn(Kind.SUMMARY, "short"), stand_ins.OVERTAKEN, StandIn(Kind.MERGED, TEXT, Reason.MOVED)]
    talk.ask(Intent(Cause.DROP, dict(zip(map(tag, steps), shown, strict=True))))
    assert [file.path for file in talk.state.first_texts] == ["c.py"]
