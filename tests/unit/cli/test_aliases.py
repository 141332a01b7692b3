"""Nobody has to remember the launcher: aliases, and what doctor says when a host ran without it."""

import json
import shutil
import subprocess
import time
from datetime import UTC, datetime

import pytest

from magic_context.cli import demo, screen
from tests.rig.sandbox import write
from tests.unit.codex.support import assistant, rollout, user

BASH = shutil.which("bash")
BOTH = ("setup", "--host", "claude,codex")


@pytest.fixture(autouse=True)
def shell(monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/zsh")
    monkeypatch.setattr(demo, "show", lambda: None)


def defined(file):
    return subprocess.run([BASH, "-c", f"source {file}; alias"], capture_output=True, text=True).stdout


@pytest.mark.parametrize("before", ["", "export A=1\n", "export A=1\r\n# é\r\n"])
async def test_aliases_are_added_only_when_asked_for_and_uninstall_leaves_the_file_as_it_was(run, home, before):
    file = home / ".zshrc"
    file.write_bytes(before.encode())
    assert "setup --aliases" in await run(*BOTH, "--yes")
    await run(*BOTH, "--aliases", "--dry-run")
    assert not defined(file)

    await run(*BOTH, "--aliases")
    assert "Shell aliases" not in await run(*BOTH, "--aliases")
    assert [line.partition(" run ")[2] for line in defined(file).splitlines()] == ["-- claude'", "-- codex'"]
    await run("uninstall", "--yes")
    assert file.read_bytes().decode() == before


async def test_setup_asks_about_them_in_a_terminal(run, home, monkeypatch):
    monkeypatch.setattr(screen, "agreed", lambda *_: True)
    write(home / ".zshrc", "export A=1")
    await run(*BOTH, "--no-aliases")
    assert not defined(home / ".zshrc")
    await run(*BOTH)
    assert "codex" in defined(home / ".zshrc")


async def test_the_users_own_alias_stays_and_that_of_a_deleted_installation_does_no_harm(run, home):
    file = write(home / ".zshrc", "alias claude='claude --verbose'\n")
    assert "You have your own `claude`" in await run(*BOTH, "--aliases")
    file.write_text(file.read_text().replace("/magic-context", "/deleted"))
    assert defined(file) == "alias claude='claude --verbose'\n"
    await run(*BOTH, "--aliases")
    assert "deleted" not in file.read_text()
    assert "run -- codex" in defined(file)


async def test_a_shell_file_that_we_cannot_read_fails_only_the_one_who_asks_for_aliases(run, home):
    (home / ".zshrc").write_bytes("# café".encode("latin-1"))
    assert "Save the file as UTF-8" in await run(*BOTH, "--yes")
    await run(*BOTH, "--aliases", status=1)


async def test_another_shell_is_told_what_to_add(run, monkeypatch):
    monkeypatch.setenv("SHELL", "/usr/bin/nu")
    assert "make `codex` an alias" in await run(*BOTH, "--yes", "--aliases")


async def test_doctor_says_when_the_latest_session_went_around_the_gateway(run, connect, home, project, daemon):
    async def warned():
        findings = json.loads(await run("doctor", "--json"))["findings"]
        return any("Codex has been running unmanaged" in finding["text"] for finding in findings)

    def session(thread, age):
        when = datetime.fromtimestamp(time.time() - age, UTC)
        rollout(home, thread, [user("Hi."), assistant("Hello.")], cwd=str(project), when=when)

    session("old", 30 * 86_400)
    assert not await warned()
    session("plain", 3600)
    assert await warned()
    session("managed", 0)
    host = await connect(host="codex")
    await host.call("session.prepare", session="managed", messages=[{"role": "user", "items": [user("Hi.")]}])
    assert not await warned()
