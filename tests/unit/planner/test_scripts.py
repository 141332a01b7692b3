"""Agents change files with scripts too, and read several files in one command."""

import pytest

from magic_context.history import prompt, record
from magic_context.transcript import scripts
from tests.unit.planner.support import Talk, bash, prose, read

EDITOR = """python - <<'END'
from pathlib import Path
def swap(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))
swap("src/cache.py", "size = 1", '''size = 2
    template = load("page.html")''')
END
python -m pytest -q"""


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        (EDITOR, ["src/cache.py"]),
        ("""cd web && node -e "fs.writeFileSync('a.json', '{}')" """, ["a.json"]),
        ("uv run python - <<END\nif True:\n    open('notes.md', 'w').write('x')\nEND", ["notes.md"]),
        ("python - <<END\nprint(open('notes.md').read())\nEND", []),
        ("cat > test_python.py <<END\nopen('out.txt', 'w').write('x')\nEND\npython -m pytest", []),
    ],
)
def test_the_files_that_a_script_seems_to_change(command, paths):
    assert scripts.likely_changed(command) == paths


def test_a_file_named_at_the_end_of_a_long_script_is_in_doubt():
    talk = Talk()
    talk.reply(read("src/cache.py", prose(100)))
    talk.reply(bash(EDITOR.replace('swap("', f'{"# and so on" * 500}\nswap("'), "Done."))
    assert talk.timeline.files.by_path["src/cache.py"].text().is_doubted


def test_a_script_is_a_change_for_the_record_and_for_the_historian():
    talk = Talk()
    talk.reply(bash("mypy src", "Success: no issues found"))
    step = talk.reply(bash(EDITOR, "3 passed"))
    text = record.text(talk.timeline, 0, talk.timeline.head)
    assert f"Probably changed by your scripts up to message {step.end}: src/cache.py" in text
    assert "`mypy src` (message 3, before later changes)" in text
    assert "size = 2" in prompt.question(talk.timeline, talk.timeline.steps, None)


def test_what_was_read_is_no_longer_in_hand_after_a_script_has_changed_files():
    talk, text = Talk(), prose(5000)
    talk.reply(read("guide.txt", text))
    talk.reply(bash(EDITOR, "3 passed"))
    talk.work(30)
    talk.push_back()
    assert text not in talk.flush()


def test_files_that_one_command_showed_together_have_one_outline():
    talk = Talk()
    talk.reply(bash("cat a.py z.md; ls", f"def parse(text):\n    return text\n{prose(1000)}"))
    talk.move_on()
    text = talk.flush()
    assert "# z.md, a.py · at message 3" in text
    assert text.count("def parse(text):") == 1
