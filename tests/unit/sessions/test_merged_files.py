"""The text that stands for a file must be the file. In any doubt it says so."""

import re

import pytest

from magic_context.transcript.activity import ToolUse
from magic_context.transcript.touches import touches
from tests.unit.sessions.world import filler

OLD, NEW = filler(300, seed=1), filler(300, seed=2)


def edit(old, new, path="a.py"):
    return "edit", {"path": path, "oldText": old, "newText": new}, "Edited."


async def merged_after(world, start, *calls, footer="", drop=None):
    host = await world.host(regime=None)
    host.say("Fix a.py")
    await host.step(("read", {"path": "a.py"}, f"{start}\n{OLD}\nEND\n(provide 'a-file){footer}"))
    for call in (*calls, edit(OLD, NEW), edit("END", "FIN")):
        await host.step(call)
    if drop:
        await host.step(("ctx_reduce", {"drop": drop}))
    await host.work(4, tokens=2500)
    await host.command("ctx-flush")
    request = await host.ask()
    return re.search(r'(?s)<known-file path="a.py"[^\n]*\n(.*?)\n</known-file>', request.text)[1]


async def test_the_text_is_exact_even_where_it_looks_like_a_hosts_markup(world):
    start = "(ns app.file)\n200: 'ok'\n201: 'made'"
    merged = await merged_after(world, start, footer="\n\n[12 more lines in file. Use offset=40 to continue.]")
    assert merged == f"[… from about line 1 …]\n{start}\n{NEW}\nFIN\n(provide 'a-file)"


async def test_an_edit_counts_although_its_result_was_dropped(world):
    assert (await merged_after(world, "x = 1", edit("x = 1", "x = 2", "./a.py"), drop="3")).startswith("x = 2\n")


@pytest.mark.parametrize(
    "call",
    [
        edit("foo()", "qux()", "/src/project/a.py"),
        edit('"a"', '"b"'),
        ("edit", {"path": "a.py", "edits": [edit("foo()", "bar()")[1], edit("bar()", "baz()")[1]]}, "Edited."),
        ("bash", {"command": "sed -i 's/foo/qux/' a.py"}, ""),
    ],
    ids=["another spelling of the path", "a loose match", "edits that overlap", "a command"],
)
async def test_a_text_that_may_be_wrong_says_so(world, call):
    assert "may be out of date" in (await merged_after(world, "foo()\nbar()\n“a”", call)).partition("\n")[0]


async def test_of_a_large_file_that_the_agent_has_left_the_changed_part_stays(world):
    lines = filler(7000).splitlines()
    host = await world.host(window=24_000)
    host.say("Fix a.py")
    await host.step(("read", {"path": "a.py"}, "\n".join(lines)))
    await host.step(edit(lines[300], "return the first of the answers"))
    await host.step(edit("first of", "second of"))
    await host.step(edit(lines[301], "and then it is done with them"))
    await host.step(edit("x", "y", "b.py"))
    await host.work(30, tokens=900)
    text = (await host.ask()).text
    assert "\n".join([*lines[297:300], "return the second of the answers", "and then it is done with them"]) in text
    assert lines[100] not in text
    assert lines[100] in await host.tool("ctx_expand", tag=2)


async def test_an_old_text_is_never_shown_without_the_change_to_it(world):
    """The read lies in front of a large file that is dear to rewrite, so rebuilds start behind both."""
    host = await world.host(regime="keep_all")
    host.prices = {"input": 1, "cache_read": 0.1, "cache_write": 1, "output": 2}
    host.say("Fix a.py")
    await host.step(("read", {"path": "a.py"}, "retries = 3"))
    await host.step(("write", {"path": "big.py", "content": filler(9000)}, "Written."))
    await host.step(edit("retries = 3", "retries = 9"), text=filler(1500))
    await host.step(("read", {"path": "a.py"}, "retries = 9"))
    for number in range(30):
        await host.step(("bash", {"command": f"python big.py {number}"}, filler(1500)), text=filler(150))
    await host.step(("ctx_reduce", {"drop": "6"}))
    text = (await host.ask()).text
    assert "<session-history>" in text
    assert "retries = 3" in text
    assert "retries = 9" in text


async def flushed(host):
    await host.work(3, tokens=2500)
    await host.command("ctx-flush")
    return (await host.ask()).text


@pytest.mark.parametrize("read", [("read", {"path": "a.py"}), ("bash", {"command": "cat a.py"})], ids=["read", "cat"])
@pytest.mark.parametrize("command", ["sed -i s/3/9/ src/a.py", "git checkout -- ."])
async def test_an_old_text_names_the_command_that_may_have_changed_it(world, read, command):
    host = await world.host()
    host.say("Fix a.py")
    await host.step((*read, "retries = 3"))
    await host.step(("bash", {"command": command}, ""))
    await host.work(3, tokens=100)
    await flushed(host)
    assert "retries = 3" in host.requests[-1].text
    assert f"may be out of date: `{command}` (message 4)" in host.requests[-1].text


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("cd src && sed -E -i '' 's/a|b/c/' a.py && python b.py", {"a.py"}),
        ("perl -pi -e s/a/b/ src/*.py", {"*.py"}),
        ("cp a.py src/b.py", {"b.py"}),
        ("python a.py 2>&1 > b.py", {"b.py"}),
        ("git restore a.py", {"a.py"}),
        ("git stash", {"*"}),
        ("cargo fmt && git log --format=%h", {"*"}),
        ("git ls-files | xargs sed -i s/a/b/", {"*"}),
        ("python - <<'EOF'\nopen('a.py', 'w').close()\nPath('b.py').write_text('')\nEOF", {"a.py", "b.py"}),
        ("git checkout -b topic && sed -n 1,9p a.py | grep -i x", set()),
    ],
)
def test_which_files_a_command_changes(command, names):
    found = touches(ToolUse("command", subject=("command",)), {"command": command}, "")
    assert {touch.path.rpartition("/")[2] for touch in found if touch.kind == "rewrite"} == names


async def test_an_edit_across_the_end_of_a_known_part_leaves_nothing_of_its_old_text(world):
    lines = filler(600).splitlines()
    host = await world.host()
    host.say("Fix a.py")
    await host.step(("read", {"path": "a.py", "limit": 40}, "\n".join(lines[:40])))
    await host.step(edit("\n".join(lines[10:45]), ""))
    await host.step(edit(lines[0], "import os"))
    text = await flushed(host)
    assert "\n".join(["import os", *lines[1:10]]) in text
    assert lines[20] not in text


async def test_a_write_that_stays_beside_another_call_does_not_pass_for_current(world):
    host = await world.host()
    host.say("Make two files.")
    await host.step(*[("write", {"path": path, "content": f"{path} = 1"}, "Written.") for path in ("a.py", "b.py")])
    await host.step(("write", {"path": "b.py", "content": filler(50_000)}, "Written."))
    text = await flushed(host)
    assert "b.py = 1" in text
    assert text.count("has been changed since") == 1


async def test_a_write_supersedes_a_read_although_its_result_was_dropped(world):
    host = await world.host()
    host.say("Fix a.py")
    await host.step(("read", {"path": "a.py"}, OLD))
    await host.step(("write", {"path": "a.py", "content": NEW}, "Written."))
    await host.step(("ctx_reduce", {"drop": "3"}))
    assert OLD not in await flushed(host)


@pytest.mark.parametrize(
    "note",
    ["[Showing lines 1-300 of 900. Use :301 to continue]", "[…640ln elided; re-read needed ranges with a.py:5-9]"],
)
async def test_a_read_that_the_host_cut_short_supersedes_nothing(world, note):
    host = await world.host()
    host.say("Explain a.py")
    await host.step(("read", {"path": "a.py", "offset": 500}, OLD))
    await host.step(("read", {"path": "a.py"}, f"{NEW}\n\n{note}"))
    assert OLD in await flushed(host)
