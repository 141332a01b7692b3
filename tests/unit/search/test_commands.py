"""`import` and `search`, through a real daemon."""

import json

import pytest
from click.testing import CliRunner

from magic_context.cli.main import cli
from magic_context.rpc import launch
from tests.benchmarks.search_rig import Turn, write_session


@pytest.fixture
def run(project, monkeypatch):
    monkeypatch.chdir(project)
    yield lambda *arguments: CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    launch.stop("the test is over")


def turns(*texts):
    return [Turn(("user", "assistant")[at % 2], text, 1_700_000_000 + at) for at, text in enumerate(texts)]


def test_import_then_search(run, project, tmp_path, home, configure):
    assert "No past sessions" in run("import").stdout

    own = home / ".pi/agent/sessions/project/one.jsonl"
    write_session(own, project, turns("Where is the zebra?"))
    assert "1 new message from 1 session" in run("import").stdout
    write_session(own, project, turns("Where is the zebra?", "The zebra is \x1b]0;title\x07in the stable."))
    assert "1 new message from 1 session" in run("import").stdout
    assert "0 new messages" in run("import", own).stdout

    hits = json.loads(run("search", "zebra", "stable", "--json", "--limit", 1).stdout)
    assert [(hit["source"], hit["session"], hit["ordinal"]) for hit in hits] == [("message", 1, 2)]
    assert hits[0]["text"].endswith("in the stable.") and hits[0]["score"] > 0
    shown = run("search", "stable", "--why").stdout
    assert "session 1 ordinal 2 (assistant" in shown and "words +" in shown and "\x1b" not in shown

    folder = tmp_path / "old"
    write_session(folder / "moved.jsonl", "/somewhere/else", turns("A giraffe."))
    (folder / "broken.jsonl").write_text("{oops\n")
    assert "/somewhere/else" in run("import", folder).stdout
    assert "No matches" in run("search", "giraffe").stdout
    done = run("import", folder / "broken.jsonl", folder, "--project", project)
    assert done.exit_code == 1 and "broken.jsonl:1" in done.stderr
    assert "A giraffe." in run("search", "giraffe").stdout
    assert json.loads(run("search", "giraffe", "--json", "--project", "/somewhere/else").stdout) == []

    configure(exclude_projects=[str(tmp_path / "private")])
    write_session(tmp_path / "private.jsonl", tmp_path / "private", turns("An okapi."))
    assert "exclude_projects" in run("import", tmp_path / "private.jsonl", "--project", project).stderr
    assert "No matches" in run("search", "okapi").stdout
