"""What the hosts' own tools are taken to show and change."""

import pytest

from magic_context_adapters.ck_mc import CK_MC
from magic_context_adapters.opencode import OPENCODE
from magic_context_adapters.pi import OMP
from tests.unit.ck_mc.support import reminder
from tests.unit.opencode.samples import assistant1, tool1
from tests.unit.routes.test_hosts_routes import TOKENS, claude_call, pi_call, timeline


def touches(adapter, dialect, messages):
    return timeline(adapter, dialect, messages).steps[0].items[0].touches


RULES = "1\tUse tabs.\n2: Be brief."


@pytest.mark.parametrize(
    ("tool", "arguments", "output"),
    [("Read", {"file_path": "a.py"}, "1\tcode"), ("Bash", {"command": "cat a.py"}, "code")],
)
def test_claude_codes_reminders_are_no_part_of_a_file(tool, arguments, output):
    rules = reminder(f"Contents of /CLAUDE.md:\n\n{RULES}")
    [touch] = touches(CK_MC, "anthropic", claude_call(tool, f"{output}\n\n{rules}\n\n{TOKENS}", arguments=arguments))
    assert ([span.text for span in touch.spans], touch.whole) == (["code"], True)


def test_opencodes_instructions_are_no_part_of_a_file():
    rules = reminder(f"Instructions from: /AGENTS.md\n{RULES}")
    [touch] = touches(OPENCODE, "v1", [assistant1(tool1("a", output=f"<content>\n1: code\n</content>\n\n{rules}"))])
    assert [span.text for span in touch.spans] == ["code"]


def test_a_read_that_opencode_cut_short_is_not_the_whole_file():
    output = "1: code\n[Output truncated. Continue reading with offset: 2]"
    assert not touches(OPENCODE, "v1", [assistant1(tool1("a", output=output))])[0].whole


@pytest.mark.parametrize(
    ("tool", "arguments", "changed"),
    [
        (
            "edit",
            {"input": "*** Begin Patch\n[a.py#1F2E]\nPUT 1.=1:\n+x\n[app/[id].ts#00AA]\nREM"},
            ["a.py", "app/[id].ts"],
        ),
        ("edit", {"input": "*** Begin Patch\n*** Update File: a.py\n-x\n+y\n*** Delete File: b.py"}, ["a.py", "b.py"]),
        ("edit", {"path": "my file.py", "old_string": "[x#1]", "new_string": "y"}, ["my file.py"]),
        ("write", {"path": "a.py", "content": "x"}, ["a.py"]),
        ("write", {"path": "xd://lsp", "content": "{}"}, []),
    ],
)
def test_the_files_that_omp_changes(tool, arguments, changed):
    assert [touch.path for touch in touches(OMP, "pi", pi_call(tool, "Done.", **arguments))] == changed
