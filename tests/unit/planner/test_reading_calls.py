"""What a call is taken to show of a file or to do to it, and how that adds up to one text."""

import pytest

from magic_context.transcript import shell
from magic_context.transcript.activity import ToolUse
from magic_context.transcript.file_text import FileText
from magic_context.transcript.message import Part
from magic_context.transcript.tool_call import ToolCall
from magic_context.transcript.touches import Span, Touch, touches
from tests.unit.planner.support import IMAGE, TOOLS, Talk, bash, edit, prose, read

LINES = prose(1000).splitlines()
NUMBERED = ToolUse("read", path=("path",), line_number=r"\d+\t")


def lines(first, last, start=None):
    return Span(first + 1 if start is None else start, "\n".join(LINES[first:last]))


def reading(*spans):
    known = FileText()
    for span in spans:
        known = known.after(Touch("read", "a", (span,)), "")
    return known


def editing(known, old, new, every_place=True):
    return known.after(Touch("edit", "a", edits=((old, new),), every_place=every_place), "")


@pytest.mark.parametrize(
    ("use", "given", "output", "whole"),
    [
        (TOOLS["read"], {"path": "a.py"}, "x", True),
        (TOOLS["read"], {"path": "a.py"}, "x" * 45_000, False),
        (TOOLS["read"], {"path": "a.py"}, "x\n" * 1900, False),
        (NUMBERED, {"path": "a.py"}, "Unchanged since the last read.", False),
        (TOOLS["bash"], {"command": "head -50 a.py"}, "x\n" * 48, False),
    ],
    ids=["short", "many characters", "many lines", "a note", "trimmed"],
)
def test_a_read_is_whole_only_where_nothing_can_have_been_cut(use, given, output, whole):
    (touch,) = touches(use, given, output)
    assert touch.whole == whole


@pytest.mark.parametrize(
    ("command", "output", "failed"),
    [
        ("cat a.py", "The user refused.", True),
        ("nl -ba a.py | sed -n 1,2p; nl -ba b.py | sed -n 7,9p", "1\tx\n5\ty", False),
        ("sed -n 5,9p a.py | cat -n", "1\tx", False),
        ("sed -n '1,2p;8,9p' a.py", "a\nb\nc\nd", False),
    ],
)
def test_output_whose_lines_cannot_be_placed_is_not_taken_for_the_file(command, output, failed):
    found = list(touches(TOOLS["bash"], {"command": command}, output, failed))
    assert {touch.spans for touch in found} == {()}


@pytest.mark.parametrize(
    ("command", "changed", "shown"),
    [("black --check a.py", [], []), ("git apply fix.patch", ["*"], []), ("sed -i s/a/b/ a.py", ["a.py"], [])],
)
def test_what_a_command_changes_and_shows(command, changed, shown):
    assert (shell.changed_files(command), shell.shown_files(command)) == (changed, shown)


def test_an_image_is_no_text_and_a_scratch_file_no_change():
    talk = Talk()
    (item,) = talk.reply(read("a.png", "Read an image."), media=(IMAGE,)).items
    assert item.touches[0].spans == ()
    assert talk.reply(bash("make > /tmp/log; touch x > out.txt")).items[0].changed_paths == ["out.txt"]


def test_a_script_that_we_cannot_read_may_have_changed_each_file_that_it_names():
    tools = {"script": ToolUse("command", inner=lambda given, result: None)}
    item = ToolCall.of(Part("call", '{"code": "mend(a.py)"}', "1", "script"), tools)
    item.answer(Part("result", "Done."), 2, tools)
    assert item.touches == (Touch("rewrite", "a.py"),)


def test_several_commands_that_may_change_every_file_count_as_one():
    talk = Talk()
    talk.reply(read("a.py", "x"), bash("git stash"), bash("git pull"))
    assert len(talk.timeline.files.by_path["a.py"].visits) == 2


def test_a_change_to_a_file_of_the_same_name_casts_doubt():
    talk = Talk()
    talk.reply(read("src/a.py", "x"), edit("a.py", "x"))
    assert talk.timeline.files.by_path["src/a.py"].text().is_doubted


def test_a_few_lines_that_the_file_has_twice_do_not_join_two_parts():
    other = "\n".join([LINES[0], *prose(200, "other").splitlines()])
    assert reading(lines(0, 20), Span(0, other)).spans == (lines(0, 20), Span(0, other))
    copy = Span(80, "\n".join([*LINES[:3], "and then something else"]))
    assert reading(lines(0, 20), copy).spans == (lines(0, 20), copy)


def test_a_read_clears_the_doubt_only_of_its_own_lines():
    known = reading(lines(0, 20)._replace(doubt="a command"), lines(0, 10))
    assert known.spans == (lines(0, 10), lines(10, 20)._replace(doubt="a command"))


def test_indentation_that_a_host_trimmed_from_an_output_is_not_lost():
    indented = Span(1, f"    {LINES[0]}\n{LINES[1]}")
    assert reading(indented, lines(0, 2)).spans == (indented,)


def test_an_edit_moves_the_parts_below_it():
    known = editing(reading(lines(0, 10), lines(50, 60)), LINES[3], "one\ntwo\nthree")
    assert known.spans[1].start == 53


@pytest.mark.parametrize(
    ("known", "old", "every_place"),
    [
        (reading(Span(1, "x = 1\nx = 1\ny")), "x = 1", False),
        (FileText((Span(1, "x = 1"),), whole=True), "y = 2", True),
        (reading(Span(1, "say('a',  b)\ny")), 'say("a", b)', True),
    ],
    ids=["which of two", "not in the whole file", "matched loosely"],
)
def test_an_edit_that_we_cannot_apply_casts_doubt(known, old, every_place):
    assert editing(known, old, "new", every_place).spans[0].doubt


def test_a_line_that_is_all_over_the_file_does_not_say_where_the_edit_was():
    common = "return the_usual_result"
    text = "\n".join(common if number % 20 == 0 else line for number, line in enumerate(LINES))
    known = editing(reading(Span(1, text)), LINES[50], f"a line that the agent wrote\n{common}")
    assert [(span.start, span.end) for span in known.focused.spans] == [(45, 57)]


def test_a_file_whose_whole_text_turns_up_at_another_line_is_no_longer_known_whole():
    known = FileText().after(Touch("read", "a", (Span(1, "pass"),), whole=True), "")
    assert not known.after(Touch("read", "a", (Span(40, "pass"),)), "").whole


def test_a_read_that_ends_with_a_note_of_more_lines_is_not_the_whole_file():
    (touch,) = touches(NUMBERED, {"path": "a"}, "1\tfirst\n[Showing lines 1-1 of 90]")
    assert not touch.whole


def test_edits_of_one_call_that_build_on_each_other_leave_doubt():
    touch = Touch("edit", "a", edits=((LINES[1], "one step"), ("one step", "two steps")))
    assert reading(lines(0, 5)).after(touch, "unsure").is_doubted


def test_a_bare_name_is_not_taken_for_a_file_in_some_folder():
    talk = Talk()
    talk.reply(read("/work/src/index.ts", "one"), read("index.ts", "two"))
    assert len(talk.timeline.files.by_name["index.ts"]) == 2
