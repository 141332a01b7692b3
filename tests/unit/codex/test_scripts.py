"""What we make of a script for `exec`, and what the working set then knows of the files."""

import json

import pytest

from magic_context.sessions.tree import Tree
from magic_context_adapters.codex import CODEX
from magic_context_adapters.codex.scripts.calls import calls_in
from tests.unit.codex.support import call, output, script, user

CODEC = CODEX.codecs["responses"]
A, B = "a = 1\n\nb = 2\n", "c = 3\n"
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-a = 1\n+a = 7\n*** Add File: new.py\n+d = 4\n*** End Patch"
READ_A, READ_B = (f'tools.exec_command({{cmd: "cat {name}.py"}})' for name in "ab")
BOTH = f"const rs = await Promise.all([{READ_A}, {READ_B}]);"


def printed(name, *prints, end="completed"):
    return output(name, f"Script {end}\nWall time 0.1 seconds\nOutput:\n", *prints, kind="custom_tool_call_output")


def found(source, *prints, **options):
    return calls_in({"input": source}, CODEC.result([printed("s", *prints, **options)]).text)


def result(text, code=0):
    return {"chunk_id": "1", "exit_code": code, "output": text}


@pytest.mark.parametrize(
    ("source", "prints"),
    [
        (f"// @exec: {{}}\nconst r = await {READ_A};\ntext(r.output)\ntext((await {READ_B}).output)", [A, B]),
        (f"text(await {READ_A}); text(JSON.stringify(await {READ_B}));", [json.dumps(result(t)) for t in (A, B)]),
        (f"{BOTH} for (const r of rs) text(r.output);", [A, B]),
        (
            f"{BOTH} rs.forEach((r, i) => text(`-- ${{i + 1}}: ${{r.exit_code}}\\n${{r.output}}`))",
            [f"-- 1: 0\n{A}", f"-- 2: 0\n{B}"],
        ),
        (f"{BOTH} for (const [i, r] of rs.entries()) text({{i, ...r}})", [json.dumps(result(t)) for t in (A, B)]),
        (
            f"const [a, b] = await Promise.all([{READ_A}, {READ_B}]); text(b.output); text('a:' + a.output)",
            [B, f"a:{A}"],
        ),
        (f"text(await Promise.allSettled([{READ_A}, {READ_B}]))", [json.dumps([{"value": result(t)} for t in (A, B)])]),
        (
            "const rs = await Promise.all(['a', 'b'].map(async name => {\n"
            "  const {output} = await tools.exec_command({'cmd': `cat ${name}.py`, /* all */ yield_time_ms: 1e4,});\n"
            "  return output;\n})); rs.forEach(out => text(out))",
            [A, B],
        ),
    ],
)
def test_each_command_gets_its_own_output(source, prints):
    assert [(each.arguments["cmd"], each.output) for each in found(source, *prints)] == [
        ("cat a.py", A),
        ("cat b.py", B),
    ]


@pytest.mark.parametrize(
    ("printing", "prints"),
    [
        ("text(rs.map(r => r.output).join('\\n'))", [f"{A}\n{B}"]),
        ("for (const r of rs) text(r.output.slice(0, 5))", [A[:5], B[:5]]),
        ("for (const r of rs) if (r.exit_code === 0) text(r.output)", [A, B]),
        ("rs.reverse(); for (const r of rs) text(r.output)", [B, A]),
        ("for (const r of rs) text(r.output)", [f"{A}…5 tokens truncated…{B}"]),
        ("for (const r of rs) text(r.output)", [f"{A}\n───\n", B]),
    ],
)
def test_output_that_cannot_be_told_apart_is_not_guessed_at(printing, prints):
    assert [each.output for each in found(f"{BOTH} {printing}", *prints)] == [None, None]


@pytest.mark.parametrize(
    "source",
    [
        f"if (load('x')) await {READ_A}",
        f"try {{ await {READ_A} }} catch (error) {{ text(error) }}",
        f"for (const name of load('names')) await {READ_A}",
        f"const read = () => {READ_A}; await read()",
        f"if (load('x')) exit(); await {READ_A}",
        f"for (const n of [1]) {{ if (load('x')) continue; await {READ_A} }}",
        f"const r = await {READ_A}; await tools.apply_patch(r.output)",
        "let cmd = 'cat a.py'; cmd += ' > b.py'; await tools.exec_command({cmd})",
        "const a = {cmd: 'cat a.py'}, b = a; b.cmd = 'rm a.py'; await tools.exec_command(a)",
        "await tools.exec_command({cmd: 'cat a.py', workdir: load('folder')})",
        "await tools['exec_' + 'command']({cmd: 'ls'})",
        f"await Promise.allSettled([tools.apply_patch({json.dumps(PATCH)})])",
        READ_A,
        f"await {READ_A[:-1]}",
        "await " + "[" * 3000 + READ_A + "]" * 3000,
        "const l = [1,2,3,4,5,6,7,8,9];" + "for (const n of l) " * 9 + f"await {READ_A}",
    ],
    ids=lambda source: source[:50],
)
def test_a_script_whose_calls_depend_on_running_it_is_not_understood(source):
    assert found(source) is None


def test_a_call_in_a_string_or_a_comment_is_none():
    assert found(f"// await {READ_A}\ntext('await {READ_A}')", "x") == []


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"a\n\t\"\\\u00e9\ud83d\ude00\x41\$"', 'a\n\t"\\é😀A$'),
        (r"String.raw`a\n${'b'}\d`", r"a\nb\d"),
        ("['é', `x${2}`].join('\\n')", "é\nx2"),
    ],
)
def test_literals_mean_what_they_do_in_javascript(written, meant):
    assert found(f"const patch = {written}; text(await tools.apply_patch(patch))", "{}")[0].arguments == {
        "input": meant
    }


def timeline_of(*items):
    tree = Tree(CODEX.tools)
    tree.extend(map(CODEC.decode, CODEC.group([user("Go."), *items])))
    return tree.timeline


def files_after(*items):
    known = {path: file.text().spans for path, file in timeline_of(*items).files.by_path.items()}
    return {path: [(span.text, bool(span.doubt)) for span in spans] for path, spans in known.items()}


READ = [script("r", f"text((await {READ_A}).output)"), printed("r", A)]
APPLY = f"text(await tools.apply_patch({json.dumps(PATCH)}));"
HEADER = "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOriginal token count: 9\nOutput:\n"


def test_a_read_and_a_patch_over_two_files_give_their_current_text_in_both_styles():
    patch = script("p", PATCH) | {"name": "apply_patch"}
    direct = [
        call("r", cmd="sed -n '1,200p' a.py"),
        output("r", HEADER + A),
        patch,
        output("p", "Exit code: 0\nSuccess."),
    ]
    current = {"a.py": [("a = 7\n\nb = 2", False)], "new.py": [("d = 4", False)]}
    assert files_after(*READ, script("p", APPLY), printed("p", "{}")) == files_after(*direct) == current


def test_files_of_one_name_in_two_folders_stay_apart():
    source = (
        "for (const workdir of ['/one', '/two']) text((await tools.exec_command({cmd: 'cat a.py', workdir})).output)"
    )
    assert list(files_after(script("r", source), printed("r", A, B))) == ["/one/a.py", "/two/a.py"]


@pytest.mark.parametrize(
    ("source", "end", "doubted"),
    [
        (APPLY, "failed", False),  # the one patch was refused
        (APPLY * 2, "failed", True),
        (APPLY, "running with cell ID 1", True),
        (f"if (load('x')) {APPLY}", "completed", True),
    ],
)
def test_a_patch_that_may_not_have_been_applied_is_never_merged(source, end, doubted):
    ended = printed("p", "Script error:\napply_patch verification failed: no such lines", end=end)
    files = files_after(*READ, script("p", source), ended)
    assert files["a.py"] == [(A.rstrip(), doubted)]
    assert not files.get("new.py")


def test_a_check_within_a_script_has_the_verdict_of_its_own_output():
    source = f"text(await {READ_A}); text(await tools.exec_command({{cmd: 'pytest -q'}}))"
    prints = json.dumps(result("# 9 passed")), json.dumps(result("F.\n" * 400 + "1 failed, 1 passed\n", 1))
    [item] = timeline_of(script("t", source), printed("t", *prints)).steps[-1].items
    assert str(item.verdict) == "failed: 1 failed, 1 passed"


def test_a_command_that_failed_shows_no_file():
    failed = printed("r", json.dumps(result("Permission denied", 1)))
    assert files_after(script("r", f"text(await {READ_A})"), failed) == {"a.py": []}
