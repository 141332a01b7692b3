"""What a rebuild leaves: history, outlines, stand-ins and reasoning, each in its place."""

import pytest
from msgspec.structs import replace

from magic_context.history import render
from magic_context.planner.keep.limits import limits
from magic_context.planner.rewrite import reasoning
from magic_context.planner.rewrite.history_blocks import NeedsFullRebuild
from magic_context.planner.situation import Intent
from magic_context.planner.stand_ins import OVERTAKEN
from magic_context.planner.view import Notice
from magic_context.transcript.message import Message, Part
from tests.unit.planner.support import Talk, bash, edit, molt, prose, read, tag, write

TEXT = prose(500)
LINES = TEXT.splitlines()
CODE = "def parse(text):\n    return text.split()\n" + "\n".join(f"    {line}" for line in LINES)
RULES = "<rules>Never edit generated files.</rules>"


def blocks(talk, kind):
    return "\n".join(block.text for block in talk.view.blocks if block.kind == kind)


def test_the_changes_to_a_text_in_front_of_the_boundary_stay():
    talk = Talk()
    first, change = talk.reply(read("a.py", TEXT)), talk.reply(edit("a.py", LINES[0]))
    talk.move_on(90)
    talk.rebuild(after=first)
    assert talk.shows(change)


def test_nothing_in_front_of_the_boundary_is_folded_or_dropped():
    talk = Talk()
    talk.drop(step := talk.reply(bash("ls", TEXT)), cause=None)
    talk.push_back()
    before = talk.text
    assert talk.rebuild(after=talk.timeline.steps[-2]) == before
    assert list(talk.view.pending_stand_ins) == [tag(step)]


def test_a_prompt_that_older_history_covers_but_does_not_quote_stays():
    talk = Talk()
    talk.work(1)
    prompt = talk.say("Mend the parser.")
    talk.push_back()
    talk.flush()
    # The release put all of history in front of the steps that stayed.
    talk.view = replace(talk.view, blocks=(replace(talk.view.blocks[-1], before=1),), older_steps=(1, prompt.ordinal))
    talk.say("Next.")
    talk.push_back()
    talk.rebuild(after=talk.timeline.steps[0])
    assert talk.shows(prompt)


def test_a_later_block_repeats_neither_the_preamble_nor_a_quote_nor_the_record():
    talk = Talk("First task.")
    talk.reply(write("first.txt", "x"))
    talk.say("Second task.")
    talk.reply(write("second.txt", "x"))
    talk.move_on(20)
    talk.flush()
    last = talk.timeline.steps[-1]
    talk.move_on(20)
    talk.rebuild(after=last)
    history = blocks(talk, "history")
    assert [talk.text.count(text) for text in (render.PREAMBLE, "First task.", "Second task.")] == [1, 1, 1]
    assert [line.count("first.txt") for line in history.splitlines() if line.startswith("Files changed")] == [1, 0]


def test_history_comes_first_where_the_request_would_begin_with_the_models_message():
    talk = Talk()
    talk.tree.move_to(0)
    talk.tell("A greeting from the host.")
    talk.reply(read("a.py", TEXT))
    talk.push_back()
    assert talk.flush().startswith("<session-history>")


@pytest.mark.parametrize(("field", "budget"), [("used", "history"), ("quoted", "words")])
def test_older_history_has_to_fade_when_it_leaves_no_room(field, budget):
    talk = Talk()
    talk.move_on(10)
    talk.flush()
    last, full = talk.timeline.steps[-1], {field: getattr(limits(talk.situation), budget)}
    talk.view = replace(talk.view, blocks=tuple(replace(block, **full) for block in talk.view.blocks))
    talk.say("Second task.")
    talk.say("Third task.")
    talk.push_back()
    with pytest.raises(NeedsFullRebuild):
        talk.rebuild(after=last)


def test_history_that_had_to_be_shortened_leaves_room_to_grow():
    talk = Talk(window=20_000)
    for number in range(30):
        talk.say(prose(200, f"prompt {number}"))
    talk.push_back()
    talk.rebuild()
    assert 0.6 < sum(block.quoted for block in talk.view.blocks) / limits(talk.situation).words <= 0.7


def test_a_write_is_marked_as_overtaken_only_if_its_change_is_not_in_view():
    for change, is_marked in [(edit("a.py", LINES[0]), True), (("edit", {"path": "a.py"}, "Edited."), False)]:
        talk = Talk()
        talk.reply(write("a.py", TEXT), bash("ls", RULES))
        talk.reply(change)
        talk.push_back()
        assert (OVERTAKEN.text in talk.flush()) == is_marked


def test_placeholders_name_messages_once_tags_are_off():
    talk = Talk()
    step = talk.reply(bash("ls", TEXT))
    talk.drop(step)
    talk.set(tagged=False)
    talk.ask()
    assert f"[hidden: 50 lines; ctx_expand message={step.end}]" in talk.text
    assert "§" not in talk.text


def test_our_own_output_that_comes_back_gains_no_second_tag_or_notice():
    talk = Talk("§1§ Work.\n\nA notice.")
    talk.view = replace(talk.view, notices=(Notice(1, "A notice."),))
    assert talk.text == "§1§ Work.\n\nA notice."


def test_a_file_is_outlined_once_it_has_left_and_not_while_its_text_is_in_view():
    talk = Talk()
    talk.reply(read("read.py", CODE), write("written.py", CODE), read("edited.py", CODE))
    talk.reply(edit("edited.py", LINES[0]), write("fresh.py", CODE))
    talk.push_back()
    talk.flush()
    assert blocks(talk, "outlines") == ""
    talk.move_on(150)
    talk.flush()
    assert blocks(talk, "outlines").count("def parse(text):") == 4


def test_a_file_of_which_only_a_hidden_result_is_left_keeps_its_outline():
    talk = Talk()
    talk.reply(read("a.py", f"{CODE}\n\n{RULES}"))
    talk.move_on()
    talk.flush()
    talk.flush()
    assert "def parse(text):" in blocks(talk, "outlines")


def test_a_read_that_we_do_not_understand_is_outlined_from_its_result():
    talk = Talk()
    talk.reply(bash("cat a.py | uniq", CODE))
    talk.move_on()
    talk.flush()
    assert "def parse(text):" in blocks(talk, "outlines")


@pytest.mark.parametrize("fate", ["left", "in view", "dropped", "molted", "a check"])
def test_only_a_search_that_we_hid_is_outlined(fate):
    talk = Talk()
    step = talk.reply(bash("pytest" if fate == "a check" else "rg parse", f"src/parser.py:1:def parse(text):\n{TEXT}"))
    if fate == "dropped":
        talk.drop(step)
    elif fate == "molted":
        molt(talk)
    elif fate == "in view":
        talk.ask(Intent(pin=(tag(step),)))
    talk.move_on()
    talk.flush()
    assert ("parser.py" in blocks(talk, "outlines")) == (fate == "left")


def thinking(policy):
    """A finished turn and an open one, with the steps that think."""
    talk = Talk(reasoning=policy)
    done = talk.reply(text="Done.", thought="finished thought")
    talk.say("Next.")
    steps = [talk.reply(bash(f"ls {number}"), thought=f"open thought {number}") for number in range(2)]
    return talk, done, steps


@pytest.mark.parametrize(("policy", "stripped"), [("strip", 3), ("keep_turn", 1), ("keep", 0)])
def test_reasoning_after_a_change_is_stripped_as_the_model_requires(policy, stripped):
    talk, _, _ = thinking(policy)
    talk.rebuild()
    assert len(talk.view.without_reasoning) == stripped


def test_a_reply_of_nothing_but_reasoning_leaves_with_it():
    talk = Talk()
    talk.tree.extend([Message("assistant", (Part("reasoning", "Hmm."),))])
    talk.say("Well?")
    assert talk.rebuild() == "§1§ Work.\n§2§ Well?"


def test_the_reply_that_opens_a_turn_stays_and_nothing_is_inserted_after_it():
    talk, _, (opener, _) = thinking("keep_turn")
    talk.push_back()
    last = talk.timeline.steps[-1]
    text = talk.flush()
    assert talk.shows(opener)
    assert text.rindex("</session-history>") < text.rindex("open thought 0")
    assert "The next 2 of your replies and the user's are older than this record." in text
    talk.move_on()
    with pytest.raises(NeedsFullRebuild):
        talk.rebuild(after=last)


def test_a_prompt_in_the_middle_of_a_turn_makes_the_next_reply_its_opener():
    talk, _, _ = thinking("keep_turn")
    talk.say("Also this.")
    step = talk.reply(bash("pwd"), thought="later thought")
    assert reasoning.turn_opener(talk.state) is step


def test_only_the_open_tasks_stripped_reasoning_is_quoted_back_and_only_once():
    talk, _, _ = thinking("strip")
    text = talk.flush()
    assert [text.count(each) for each in ("finished thought", "open thought 0", "open thought 1")] == [0, 1, 1]
    talk.reply(bash("pwd"), thought="thought in view")
    assert reasoning.notes(talk.state) == ""


def test_quoted_reasoning_is_short_and_comes_only_with_a_rebuild():
    talk = Talk(strategy="generous")
    talk.reply(bash("ls"), thought=f"{prose(5000)} The conclusion.")
    talk.rebuild()
    notes = reasoning.notes(talk.state)
    assert "The conclusion." in notes
    assert len(notes) < 5000
    assert talk.ask().view.notices == ()


def test_a_file_keeps_its_outline_when_all_that_is_left_of_it_is_a_command_that_changed_it():
    talk = Talk()
    talk.reply(read("a.py", CODE))
    talk.move_on()
    talk.flush()
    talk.reply(bash("sed -i s/split/strip/ a.py"))
    talk.flush()
    assert "def parse(text):" in blocks(talk, "outlines")


def test_a_prompt_is_quoted_once_although_its_summary_is_added_by_a_later_rebuild():
    talk = Talk()
    talk.work(3)
    talk.say("Use tabs.")
    talk.work(3)
    talk.say("Go on.")
    talk.move_on()
    talk.flush()
    last = talk.timeline.steps[-1]
    talk.move_on()
    assert talk.rebuild(after=last).count("Use tabs.") == 1


def test_a_file_that_was_just_read_again_gets_no_outline():
    talk = Talk()
    talk.reply(read("a.py", CODE))
    talk.move_on()
    talk.reply(read("a.py", CODE))
    talk.flush()
    assert "a.py" not in blocks(talk, "outlines")


def test_a_summary_says_so_when_some_of_its_calls_stand_above_it():
    talk = Talk()
    step = talk.reply(bash("ls", TEXT))
    talk.ask(Intent(pin=(tag(step),)))
    talk.move_on()
    text = talk.flush()
    assert text.index(TEXT) < text.index("Some calls from these messages are still shown above")


def test_a_prompt_is_quoted_once_when_a_rebuild_starts_between_it_and_its_summary():
    talk = Talk()
    talk.work(3)
    talk.say("Use tabs.")
    kept = talk.reply(bash("ls", TEXT))
    talk.ask(Intent(pin=(tag(kept),)))
    talk.say("Go on.")
    talk.move_on()
    talk.flush()
    assert talk.rebuild(after=kept).count("Use tabs.") == 1


def test_even_the_reply_that_opens_a_turn_leaves_when_its_call_cannot_fit():
    talk = Talk(reasoning="keep_turn", window=20_000)
    opener = talk.reply(write("large.txt", prose(30_000)), thought="Write it all.")
    assert not talk.ask().refuse
    assert not talk.shows(opener)
    assert "Written." in talk.text
