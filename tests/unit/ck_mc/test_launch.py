"""What `run` makes of a command line and of the host's settings."""

import json
import os
import subprocess

import pytest

from magic_context import wiring
from magic_context.errors import UserError
from magic_context_adapters.ck_mc import host_settings, launcher
from magic_context_adapters.ck_mc.attachment import attach
from magic_context_adapters.ck_mc.host_settings import BASE_URL, HostSettings
from tests.rig.sandbox import write
from tests.unit.ck_mc.support import KEY


@pytest.fixture(autouse=True)
def clean_machine(monkeypatch, tmp_path, project):
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC", "CLAUDE"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(host_settings, "MANAGED", tmp_path / "managed")
    monkeypatch.chdir(project)


def base(name):
    return {"env": {BASE_URL: name}}


def test_the_base_url_is_the_one_that_the_host_would_have_used(home, project, monkeypatch):
    monkeypatch.setenv(BASE_URL, "process")
    assert HostSettings().env[BASE_URL] == "process"
    write(home / ".claude/settings.json", base("user"))
    write(project / ".claude/settings.json", "{broken")
    assert HostSettings().env[BASE_URL] == "user"
    write(project / ".claude/settings.local.json", base("local"))
    assert HostSettings().env[BASE_URL] == "local"
    assert HostSettings(["--setting-sources", "user"]).env[BASE_URL] == "user"
    given = HostSettings(["-p", "--settings", json.dumps(base("given")), "--", "--settings"])
    assert (given.env[BASE_URL], given.arguments) == ("given", ["-p", "--", "--settings"])
    assert not given.detour()


def test_a_repositorys_local_settings_hold_in_its_folders(project, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    write(project / ".claude/settings.local.json", base("root"))
    monkeypatch.chdir(write(project / "sub/.claude/settings.local.json", base("sub")).parents[1])
    assert HostSettings().env[BASE_URL] == "root"


def test_rules_in_a_given_file_still_count_from_its_folder(project):
    others = ["Read(//etc/**)", "Read(./.env)", "Edit(~/a)", "Bash(/bin/rm *)"]
    sandbox = {"filesystem": {"denyRead": ["./keys", "/etc", "~/.ssh"]}}
    write(project / "c[1]/s.json", {"permissions": {"deny": ["Read(/keys/**)", *others]}, "sandbox": sandbox})
    given, root = HostSettings(["--settings", "c[1]/s.json"]).given, project.resolve()
    assert given["permissions"]["deny"] == [rf"Read(/{root}/c\[1\]/keys/**)", *others]
    assert given["sandbox"]["filesystem"]["denyRead"] == [f"{root}/c[1]/keys", "/etc", "~/.ssh"]


def test_what_routes_around_the_gateway_is_noticed(home, tmp_path):
    assert "--bg" in HostSettings(["--bg"]).detour()
    write(tmp_path / "managed/managed-settings.d/network.json", base("managed"))
    assert "managed settings" in HostSettings().detour()
    write(home / ".claude/settings.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": 1}})
    assert "CLAUDE_CODE_USE_BEDROCK" in HostSettings().detour()


def test_an_untrusted_project_cannot_choose_the_upstream(home, project, monkeypatch):
    monkeypatch.setattr(HostSettings, "interactive", True)
    write(project / ".claude/settings.json", base("theirs"))
    assert "not trusted" in HostSettings().detour()
    write(home / ".claude.json", {"projects": {str(project.resolve()): {"hasTrustDialogAccepted": True}}})
    assert not HostSettings().detour()


def test_the_users_own_settings_are_kept_and_their_key_is_not_copied(tmp_path):
    theirs = {"env": {"ANTHROPIC_API_KEY": KEY, "A": "1"}, "permissions": {"allow": ["Read"]}, "statusLine": {}}
    settings = HostSettings([f"--settings={json.dumps(theirs)}"])
    _, secrets = attach(tmp_path / "launch", settings, "gateway", {BASE_URL: "gateway"}, [])
    assert secrets == {"ANTHROPIC_API_KEY": KEY}
    assert json.loads((tmp_path / "launch/settings.json").read_text()) == {
        "env": {"A": "1", BASE_URL: "gateway"},
        "permissions": {"allow": ["Read", "mcp__magic-context"]},
        "statusLine": {},
    }


@pytest.mark.parametrize("given", ["missing.json", "{broken", '{"env": ["A=1"]}', '{"permissions": {"allow": "Read"}}'])
def test_settings_that_cannot_be_read_are_named(given):
    with pytest.raises(UserError, match=r"missing\.json|--settings"):
        HostSettings(["--settings", given])


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("claude -p claude", 1),
        ("/opt/bin/claude", 1),
        ("npx -y @anthropic-ai/claude-code@latest -c", 3),
        ("harness --model claude", 0),
        ("harness claude-opus-5-6", 0),
    ],
)
def test_claude_code_is_found_behind_a_wrapper(command, start):
    assert wiring.arguments_start(command.split(), "claude") == start


def test_the_window_is_the_least_that_the_user_has_set():
    limits = {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "300000", "CLAUDE_CODE_MAX_CONTEXT_TOKENS": "many"}
    assert (launcher.window({}), launcher.window(limits)) == (0, 300_000)
    assert launcher.window(limits | {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}) == 200_000


def test_a_missing_program_is_named():
    with pytest.raises(UserError, match="no-such-host"):
        launcher.launch(["no-such-host"])
