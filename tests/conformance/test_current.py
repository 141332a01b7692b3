"""Current: nothing in view passes for newer than it is, and what the model has not seen is never folded away."""

import re

import pytest

from tests.conformance.support import Output, on_hosts
from tests.conformance.test_heeded import work_on
from tests.rig.sandbox import write
from tests.rig.script import ScriptedModel, call
from tests.rig.users import USERS, User

CHECK = """#!/bin/sh
seq 300 | sed 's/^/collected item /'
if grep -q broken state.txt; then echo '=== 2 failed, 5 passed in 0.1s ==='; exit 1; fi
echo '=== 7 passed in 0.1s ==='
"""


@pytest.fixture
def model():
    with ScriptedModel(window=48_000) as model:
        yield model
    model.check()


def many_results_are_clipped(host):
    files = [Output(host, f"file{n}", 4500) for n in range(40)]
    reads = [host.read(f"file{n}.txt") for n in range(40)]
    results = host.turn("Read them all.", reads)[-1].results
    for file, read in zip(files, reads, strict=True):
        assert file.text.partition("\n")[0] in results[read["id"]]
        assert file.needle in results[read["id"]] or "ctx_expand" in results[read["id"]]


def what_the_user_attaches_is_clipped(host, user):
    logs = [Output(host, f"log{n}", 36_000) for n in range(5)]
    words = "".join(user.shows(f"log{n}.txt") for n in range(5))
    [request] = host.turn(f"What do they say?{words}")
    assert all(log.text.partition("\n")[0] in request.text for log in logs)
    tag = re.findall(r"left out to fit; ctx_expand tag=(\d+)", request.text)[-1]
    expanded = host.turn("Show the last.", call("ctx_expand", tag=int(tag)))[-1].last_result
    assert any(log.text.partition("\n")[0] in expanded for log in logs)


@on_hosts()
def test_no_old_verdict_or_text_passes_for_the_latest_and_unseen_results_are_clipped(host):
    user = USERS.get(host.name, User)(host)
    write(host.project / "pytest", CHECK).chmod(0o700)
    write(host.project / "state.txt", "broken\n")
    code = "".join(f"def helper_{n}(value):\n    return old_name(value) + {n}\n" for n in range(40))
    write(host.project / "code.py", code)
    if host.name == "claude":
        host.tools += ",Edit"
    host.start()
    renaming = host.shell("sed -i.bak s/old_name/new_name/ code.py")
    editing = host.read("code.py"), host.edit("code.py", "def helper_20(", "def twenty("), renaming
    host.turn("Mend it.", host.shell("./pytest"), *editing, host.shell("echo fine > state.txt"), host.shell("./pytest"))
    assert "new_name" in (host.project / "code.py").read_text()
    for request in work_on(host):
        assert request.text.rfind("7 passed") > request.text.rfind("2 failed")
        if (old_text := request.text.rfind("return old_name(")) >= 0:
            assert "s/old_name/new_name/" in request.text[old_text:] or "may have changed" in request.text

    if host.name != "codex":  # which counts results before we see them, and compacts by itself if they overflow
        many_results_are_clipped(host)
        what_the_user_attaches_is_clipped(host, user)
