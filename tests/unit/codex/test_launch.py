"""What `run` makes of Codex's command line and settings."""

import os

import pytest

from magic_context.cli.commands.run import _host_of
from magic_context_adapters.codex import host_settings
from magic_context_adapters.codex.host_settings import HostSettings
from magic_context_adapters.codex.windows import Windows
from tests.rig.sandbox import write


@pytest.fixture(autouse=True)
def clean_machine(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(host_settings, "SYSTEM", tmp_path / "etc")


def address(*arguments):
    settings = HostSettings(arguments)
    return settings.get(*settings.address_key)


@pytest.mark.parametrize(
    ("command", "host"),
    [
        ("codex exec claude", "codex"),
        ("npx -y @openai/codex@latest", "codex"),
        ("claude -p codex", "ck-mc"),
        ("harness --model codex", "ck-mc"),
    ],
)
def test_the_program_chooses_the_adapter(command, host):
    assert _host_of(tuple(command.split())) == host


def test_the_address_is_the_one_that_codex_would_have_used(home, tmp_path):
    assert address() is None
    write(tmp_path / "etc/config.toml", 'openai_base_url = "system"')
    assert address() == "system"
    write(home / ".codex/config.toml", 'openai_base_url = "user"\n[model_providers.own]\nbase_url = "theirs"')
    write(home / ".codex/work.config.toml", 'model_provider = "own"')
    assert [address(), address("exec", "--ignore-user-config"), address("-pwork")] == ["user", "system", "theirs"]
    assert address("-c", 'openai_base_url="a"', "exec", "--config=openai_base_url=http://b") == "http://b"
    assert address("--", "-c", "openai_base_url=a prompt") == "user"


@pytest.mark.parametrize(
    ("arguments", "starts"),
    [
        *[(line, True) for line in ("", "resume --last", "-m login exec update", "app-server", "-- login")],
        *[(line, False) for line in ("login", "-c a=1 mcp list", "exec --help", "-V", "app-server daemon stop", "-c")],
    ],
)
def test_only_a_session_gets_a_gateway(arguments, starts):
    assert HostSettings(arguments.split()).starts_session == starts


def test_what_goes_around_the_gateway_is_noticed(home, tmp_path):
    assert not HostSettings().detour()
    assert "another machine" in HostSettings(["--remote", "ws://box"]).detour()
    assert "model_providers" in HostSettings(["-c", "model_provider=amazon-bedrock"]).detour()
    write(home / ".codex/.env", 'export NO_PROXY="example.com"\n')
    assert "127.0.0.1" in HostSettings().detour()
    write(home / ".codex/.env", "ALL_PROXY=socks5://box:1080\n")
    assert "SOCKS" in HostSettings().detour()
    write(tmp_path / "etc/managed_config.toml", 'openai_base_url = "fixed"')
    assert "managed_config.toml" in HostSettings().detour()


def test_the_window_is_the_one_that_codex_compacts_by(home):
    def window(model, *settings):
        return Windows(["true"], HostSettings([f"--config={setting}" for setting in settings])).of(model)

    listed = [{"slug": "big", "context_window": 500_000, "max_context_window": 800_000}]
    write(home / ".codex/models_cache.json", {"models": listed})
    assert (window("big-2026"), window("unheard-of")) == (500_000, 272_000)
    assert window("big", "model_context_window=1_000_000") == 800_000
    assert window("big", "model_auto_compact_token_limit=90000") == 100_000
