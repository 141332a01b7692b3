"""A file as line ranges, whichever tool or command showed them."""

import random

import pytest

from magic_context.transcript import outline
from magic_context.transcript.activity import ToolUse
from magic_context.transcript.file_text import CHANGED_UNSEEN, FileText
from magic_context.transcript.touches import Span, Touch, touches

SHELL = ToolUse("command", subject=("command",))


def run(command, output=""):
    return list(touches(SHELL, {"command": command}, output))


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("cat a.py", "x\ny\n", [("a.py", (Span(1, "x\ny"),), True)]),
        ("cd src && sed -n '5,6p' a.py 2>/dev/null", "x\ny", [("src/a.py", (Span(5, "x\ny"),), False)]),
        ("head -n 50 a.py", "x", [("a.py", (Span(1, "x"),), True)]),
        ("cat a.py | head -2", "x\ny", [("a.py", (Span(1, "x\ny"),), False)]),
        ("tail -2 a.py", "x\ny", [("a.py", (Span(0, "x\ny"),), False)]),
        ("nl -ba a.py | sed -n '3p;9p'", " 3\tx\n 9\ty", [("a.py", (Span(3, "x"), Span(9, "y")), False)]),
        (
            "sed -n 1,2p a.py; sed -n 7p b.py",
            "x\ny\nz",
            [("a.py", (Span(1, "x\ny"),), False), ("b.py", (Span(7, "z"),), False)],
        ),
        # These show a file in a way that we do not understand, so the call is kept as it is.
        ("sed -n 1,9p a.py; sed -n 7p b.py", "x\nz", [("a.py", (), False), ("b.py", (), False)]),
        ("cat a.py | sort", "x", [("a.py", (), False)]),
        ("cat a.py", "x\n…900 tokens truncated…\nz", [("a.py", (), False)]),
        ("grep -n x a.py", "1:x", []),
    ],
)
def test_what_a_command_shows(command, output, expected):
    assert [(touch.path, touch.spans, touch.whole) for touch in run(command, output)] == expected


def test_a_here_document_is_a_write_unless_the_shell_expands_it():
    assert run("cat > a.py <<'EOF'\nx = $1\nEOF") == [Touch("write", "a.py", (Span(1, "x = $1"),), whole=True)]
    assert run("cat <<EOF >> a.py\nx = 1\nEOF") == [Touch("write", "a.py", (Span(0, "x = 1"),))]
    assert run("cat > a.py <<EOF\nx = $1\nEOF") == [Touch("rewrite", "a.py")]


def test_a_patch_touches_each_of_its_files():
    patch = "*** Begin Patch\n*** Update File: a.py\n@@ def f\n same\n-old\n+new\n*** Add File: b.py\n+x\n*** End Patch"
    assert list(touches(ToolUse("edit"), {"input": patch}, "Done.")) == [
        Touch("edit", "a.py", edits=(("same\nold", "same\nnew"),), every_place=False),
        Touch("write", "b.py", (Span(1, "x"),), whole=True),
    ]


@pytest.mark.parametrize("seed", range(40))
def test_what_is_not_doubted_is_in_the_file(seed):
    """Reads of any range, and edits in parts that were read or not, which move the lines below them."""
    rng, known = random.Random(seed), FileText()
    lines = [rng.choice([f"this is line number {n}"] * 4 + ["}", ""]) for n in range(120)]
    for number in range(25):
        first = rng.randrange(len(lines))
        last = min(len(lines), first + rng.choice([3, 15, 60]))
        old = "\n".join(lines[first:last])
        if rng.random() < 0.6:
            known = known.after(Touch("read", "a", (Span(first + 1, old),)), "")
            assert not old.strip() or any(old.strip() in span.text for span in known.spans)
        elif last - first == 3 and "\n".join(lines).count(old) == 1 and "number" in lines[first] and lines[last - 1]:
            lines[first:last] = [f"written at step {number}, line {n}" for n in range(rng.randint(1, 9))]
            new = "\n".join(line for line in lines if f"step {number}," in line)
            known = known.after(Touch("edit", "a", edits=((old, new),)), "")
        assert [span for span in known.spans if not span.doubt and span.text not in "\n".join(lines)] == []


def test_a_read_that_differs_casts_doubt_on_the_rest():
    lines = [f"this is line number {n}" for n in range(1, 41)]
    known = FileText().after(Touch("read", "a", (Span(1, "\n".join(lines)),), whole=True), "")
    newer = Span(11, "\n".join(lines[10:20]).replace("number 15", "fifteen"))
    spans = known.after(Touch("read", "a", (newer,)), "").spans
    assert [(span.start, span.end, span.doubt) for span in spans] == [
        (1, 10, CHANGED_UNSEEN),
        (11, 20, ""),
        (21, 40, CHANGED_UNSEEN),
    ]


def test_an_outline_has_definitions_and_members_but_no_bodies():
    source = '''import os

LIMIT = 3  # tries


class Store:
    """Holds things.
    class Fake:
    """

    path: str

    async def get(self, key: str) -> bytes:
        found = os.read(key)
        return found
'''
    assert outline.of_file("a.py", [Span(1, source)]) == [
        "import os",
        "LIMIT = 3",
        "6: class Store:",
        " path: str",
        " 13: def get(self, key: str) -> bytes:",
    ]
    assert outline.of_file("a.md", [Span(1, "# Plan\nSome prose.\n- [ ] Ship it")]) == ["1: # Plan", "3: - [ ] Ship it"]


def test_the_outline_of_a_search_has_its_files_and_definitions():
    output = "src/a.go:12:func Parse(text string) error {\nsrc/b.go:7:\treturn Parse(x)"
    assert outline.of_output(output) == (["src/a.go", "src/b.go"], ["a.go:12: func Parse(text string) error"])
