"""No call or result stops a session, and a long session costs no more work for each request than a short one."""

import random

import pytest

from magic_context.transcript.file_text import FileText
from tests.unit.planner.support import Talk, bash, edit, prose, read

LONG = 400_000  # characters; a pattern that goes back over them from each place would take many minutes


@pytest.mark.parametrize(
    "command",
    ['""', "tools/bin/", f"head -n {'9' * 5000} a.py", f"sed -n {'9' * 5000}p a.py", "cat <<E\n" + "\n" * LONG],
    ids=["no program", "a folder", "head", "sed", "an open here-document"],
)
def test_an_odd_command_is_only_a_command(command):
    talk = Talk()
    talk.reply(bash(command, "1 failed"), error=True)
    talk.reply(bash("pytest", "1 passed"))
    talk.push_back()
    assert "passed: 1 passed" in talk.flush()


@pytest.mark.parametrize("text", ["1" * LONG, "<" + " " * LONG], ids=["digits", "spaces"])
def test_a_file_of_one_long_run_is_known_like_any_other(text):
    talk = Talk(window=10_000_000)
    talk.reply(bash("cat a.txt", f"first line\n{text}"))
    talk.reply(edit("a.txt", "first line", "changed"))
    talk.push_back()
    assert f"changed\n{text}" in talk.flush()


def test_a_files_text_is_not_worked_out_from_its_start_on_each_request(monkeypatch):
    talk, rng, lines = Talk(historian=False), random.Random(0), prose(2000).splitlines()

    def change(number):
        at = rng.randrange(len(lines))
        talk.reply(read("a.py", "\n".join(lines[at : at + 20]), offset=at + 1, limit=20))
        old, lines[at] = lines[at], f"this line was written at step {number}."
        talk.reply(edit("a.py", old, lines[at]))

    for number in range(200):
        change(number)
    talk.flush()
    touches, after = [], FileText.after
    monkeypatch.setattr(FileText, "after", lambda *given: touches.append(given) or after(*given))
    for number in range(200, 210):
        change(number)
        talk.ask()
    assert len(touches) < 200
