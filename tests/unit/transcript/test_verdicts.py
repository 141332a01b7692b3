import json

import pytest

from magic_context.history.record import record
from magic_context.sessions.tree import Tree
from magic_context.transcript.message import Message, Part
from magic_context.transcript.verdicts import check_of, verdict
from magic_context_adapters.pi import PI

AFTERWORD = "\n" + "src/a.py    120    4    97%\n" * 50 + "<system-reminder>\nUse the todo list.\n</system-reminder>"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("..F\n==== 2 failed, 61 passed in 0.4s ====", "failed: 2 failed, 61 passed in 0.4s"),
        ("ValueError: logged on purpose\n\x1b[32m63 passed\x1b[0m in 0.4s", "passed: 63 passed in 0.4s"),
        (" 54 pass\n 0 fail", "passed: 54 pass; 0 fail"),
        ("ok  \tapp/a\t0.1s\n--- FAIL: TestB (0.06s)\nok  \tapp/c\t(cached)", "failed: --- FAIL: TestB (0.06s)"),
        ("test result: ok. 8 passed; 0 failed", "passed: test result: ok. 8 passed; 0 failed"),
        ("a.ts(2,8): error TS2304: Cannot find name 'x'.", "failed: a.ts(2,8): error TS2304: Cannot find name 'x'."),
        ("Tests run: 4, Failures: 0, Errors: 1", "failed: Tests run: 4, Failures: 0, Errors: 1"),
        ("✖ 3 problems (0 errors, 3 warnings)", "passed: ✖ 3 problems (0 errors, 3 warnings)"),
        ("Ran 3 tests in 0.1s\n\nFAILED (failures=1)", "failed: FAILED (failures=1)"),
        ("> tsc --noEmit", "no failure reported"),
    ],
)
def test_a_verdict_is_found_wherever_it_stands(output, expected):
    assert str(verdict(output)) == str(verdict(output + AFTERWORD)) == expected


def test_an_unknown_program_is_judged_by_its_exit_status():
    assert verdict("Found 2 issues matching 'x'", known=False).passed is None
    assert str(verdict("no such host\n\nCommand exited with code 6", known=False)) == "failed: no such host"


@pytest.mark.parametrize(
    ("later", "earlier", "covers"),
    [
        ("cd app && CI=1 timeout 60 python -m pytest -q 2>&1 | tail -5", ".venv/bin/pytest", True),
        ("pytest", "pytest tests/test_a.py -k parse", True),
        ("pytest tests/test_a.py", "pytest", False),
        ("npm run lint", "npm test", False),
        ("python repro.py", "python repro.py big.csv", False),
    ],
)
def test_which_run_overrules_which(later, earlier, covers):
    assert check_of(later).covers(check_of(earlier)) == covers


def test_looking_around_is_no_check():
    assert check_of("cd tests && grep -rn pytest . | head; git status") is None


def test_the_record_has_each_checks_latest_verdict_and_the_files_that_did_change():
    calls = [
        ("bash", {"command": "pytest tests/test_a.py"}, "2 failed", True),
        ("bash", {"command": "mypy"}, "Success: no issues found", False),
        ("edit", {"path": "b.py"}, "Could not find the text.", True),
        ("edit", {"path": "a.py"}, "Edited.", False),
        ("bash", {"command": "pytest -q"}, "63 passed", False),
    ]
    tree = Tree(PI.tools)
    for number, (tool, arguments, output, error) in enumerate(calls):
        call = Part("call", json.dumps(arguments), str(number), tool)
        tree.extend(
            [Message("assistant", (call,)), Message("tool", (Part("result", output, str(number), error=error),))]
        )
    changed, _, runs = record(tree.timeline.steps)
    assert changed == ["a.py"]
    assert list(map(str, runs)) == [
        "`mypy` (message 4, before later changes) passed: Success: no issues found",
        "`pytest -q` (message 10) passed: 63 passed",
    ]
