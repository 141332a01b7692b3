import pytest

from magic_context import paths
from magic_context.config import jsonc
from magic_context.errors import UserError
from magic_context_adapters.opencode import OPENCODE

INSTALLER, COMMAND = OPENCODE.installer, ["/opt/my tools/python", "-m", "magic_context"]
COMMENTED = (
    '{\r\n  // my model\r\n  "model": "a/b", /* fast */\r\n  "compaction": {"auto": true, "reserved": 9,},\r\n}\r\n'
)


@pytest.fixture
def folder(home, project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setenv("PATH", "")
    (home / ".config/opencode").mkdir(parents=True)
    return home / ".config/opencode"


def carry_out(changes):
    for change in changes:
        change.path.parent.mkdir(parents=True, exist_ok=True)
        change.path.unlink() if change.text is None else change.path.write_bytes(change.text.encode())


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in folder.rglob("*") if path.is_file()}


def problems():
    return [finding for finding in INSTALLER.check(COMMAND)[1:] if finding.level != "ok"]


@pytest.mark.parametrize(
    "before",
    [
        {},
        {"opencode.json": "{}\n"},
        {"opencode.json": '{\n  "model": "a/b"\n}\n', "tui.json": '{\n  "plugin": ["mine"] // ok\n}\n'},
        {"opencode.json": '{"compaction": {"auto": false}}', "tui.jsonc": '{"theme": "dark"}'},
        {"opencode.json": '{"compaction": {"auto": false}}', "opencode.jsonc": COMMENTED},
    ],
)
def test_setup_turns_compaction_off_once_and_uninstall_restores_every_byte(folder, before):
    for name, text in before.items():
        (folder / name).write_bytes(text.encode())
    assert INSTALLER.uninstall() == []

    carry_out(INSTALLER.install(COMMAND))
    winner = folder / ("opencode.jsonc" if "opencode.jsonc" in before else "opencode.json")
    assert jsonc.load(winner)["compaction"]["auto"] is False
    assert '"/opt/my tools/python"' in files(folder)["plugins/magic-context.ts"]
    assert INSTALLER.install(COMMAND) == problems() == []

    carry_out(INSTALLER.uninstall())
    assert files(folder) == before


def test_a_chosen_config_folder_is_used(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(tmp_path / "chosen"))
    carry_out(INSTALLER.install(COMMAND))
    assert "plugins/magic-context.ts" in files(tmp_path / "chosen")
    assert not files(folder)


def test_comments_and_later_edits_survive(folder):
    config = folder / "opencode.jsonc"
    config.write_bytes(COMMENTED.encode())
    carry_out(INSTALLER.install(COMMAND))
    assert files(folder)["opencode.jsonc"] == COMMENTED.replace("true", "false")
    config.write_bytes(config.read_bytes().replace(b"a/b", b"c/d"))
    carry_out(INSTALLER.uninstall())
    assert files(folder) == {"opencode.jsonc": COMMENTED.replace("a/b", "c/d")}


def test_the_host_gets_its_compaction_back_when_ours_is_switched_off(folder):
    carry_out(INSTALLER.install(COMMAND))
    assert "TURNED_OFF_BY_SETUP: boolean = true" in files(folder)["plugins/magic-context.ts"]
    paths.config_file().parent.mkdir(exist_ok=True)
    paths.config_file().write_text('{"compaction": {"enabled": false}}')
    assert "restore OpenCode's automatic compaction" in problems()[0].text
    carry_out(INSTALLER.install(COMMAND))
    assert "opencode.json" not in files(folder)
    assert "TURNED_OFF_BY_SETUP: boolean = false" in files(folder)["plugins/magic-context.ts"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [('{\n"model": }', "opencode.json:2:"), ("[]", "one JSON object"), ('{"compaction": false}', "must be an object")],
)
def test_a_broken_config_is_named_and_nothing_is_written(folder, text, complaint):
    (folder / "opencode.json").write_text(text)
    with pytest.raises(UserError, match=complaint):
        INSTALLER.install(COMMAND)


def test_doctor_names_other_plugins_that_rewrite_history(folder, project):
    (folder / "opencode.json").write_text('{"plugin": ["harmless", ["@tarquinen/opencode-dcp", {}]]}')
    (project / "opencode.jsonc").write_text(
        '{"plugins": ["-old-dcp", {"package": "@cortexkit/opencode-magic-context"}]}'
    )
    (project / ".opencode/plugins").mkdir(parents=True)
    (project / ".opencode/plugins/context-pruner.js").touch()
    carry_out(INSTALLER.install(COMMAND))
    loose, listed, original = (finding.text for finding in problems())
    assert "context-pruner.js" in loose
    assert "opencode-dcp" in listed
    assert "original Magic Context" in original


def test_uninstall_takes_the_status_line_out_of_the_file_that_version_2_copied_it_to(folder):
    carry_out(INSTALLER.install(COMMAND))
    (folder / "cli.json").write_text('{"plugins": ["mine", "./plugins/magic-context-status/tui.ts"]}')
    carry_out(INSTALLER.uninstall())
    assert files(folder) == {"cli.json": '{"plugins": ["mine"]}'}
