import json
import logging

import click
import pytest
from click.shell_completion import ShellComplete

from magic_context import logs, paths
from magic_context.cli import demo, screen
from magic_context.cli.main import cli
from magic_context.config import jsonc
from magic_context.store import inspection
from tests.rig.sandbox import write


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


@pytest.fixture
def no_demo(monkeypatch):
    monkeypatch.setattr(demo, "show", lambda: None)


@pytest.mark.parametrize("strategy", ["thrifty", "generous"])
async def test_setup_shows_the_main_job_with_no_host_and_keeps_none_of_it(run, strategy):
    write(paths.config_file(), {"compaction": {"strategy": strategy}})
    output = await run("setup")
    assert "None found" in output and "synthetic" in output and "% smaller" in output and "lines exactly" in output
    rows = inspection.row_counts()
    assert not any(rows[table] for table in ("project", "session", "message", "request", "passage"))


async def test_setup_can_be_repeated_and_uninstall_undoes_it(run, home, no_demo):
    mine = write(home / "dotfiles/omp.yml", "# mine\ncompaction:\n  dropUseless: true # why\n")
    write(home / ".omp/agent/extensions/other.ts", "")
    (home / ".omp/agent/config.yml").symlink_to(mine)
    (home / ".pi/agent").mkdir(parents=True)
    before = files(home)
    assert "dry run" in await run("setup", "--dry-run")
    assert not paths.config_file().exists()
    assert "setup --yes" in await run("setup")
    assert files(home) == before
    await run("setup", "--yes")
    assert mine.read_text() == "# mine\ncompaction:\n  supersedeReads: false\n  dropUseless: false # why\n"
    assert json.dumps(paths.command()) in (home / ".pi/agent/extensions/magic-context.ts").read_text()
    assert "Nothing to change" in await run("setup")
    assert "Add --yes" in await run("uninstall", status=1)
    await run("uninstall", "--yes")
    assert files(home) == before and paths.database().exists()


async def test_one_broken_host_holds_up_no_other(run, home, no_demo):
    write(home / ".omp/agent/config.yml", "a: [\n")
    assert "config.yml:2" in await run("setup", "--host", "omp", "--host", "pi", "--yes", status=1)
    assert (home / ".pi/agent/extensions/magic-context.ts").exists()
    assert "Choose one of" in await run("setup", "--host", "emacs", status=1)


async def test_rival_plugins_and_untested_versions_are_noticed(run, home, tmp_path, no_demo):
    packages = ["npm:@cortexkit/pi-magic-context", {"source": "git:github.com/x/pi-dcp"}, "npm:pi-themes"]
    write(home / ".pi/agent/settings.json", {"packages": packages})
    write(tmp_path / "bin/pi", "#!/bin/sh\necho 0.50.1\n").chmod(0o755)
    assert "also loads the original Magic Context" in await run("setup", "--yes")
    findings = json.loads(await run("doctor", "--json", status=1))["findings"]
    found = [(each["level"], each["text"]) for each in findings if each["area"] == "Pi" and each["remedy"]]
    assert [level for level, _ in found] == ["warning", "error", "warning"]
    assert "0.50.1 is outside the tested range" in found[0][1] and "pi-dcp" in found[2][1]


async def test_config_commands(run, project):
    assert (await run("config", "path")).strip() == str(paths.config_file())
    assert "host restarts" in await run("config", "set", "memory.enabled", "false")
    await run("config", "set", "dreamer.github.token", "12345")
    await run("config", "set", "dreamer.github.api_url", "https://git.example/api")
    write(project / "magic-context.jsonc", {"execute_threshold_percentage": 80})
    assert json.loads(await run("config", "show", "--json", "--changed")) == {
        "execute_threshold_percentage": 80,
        "memory": {"enabled": False},
        "dreamer": {"github": {"api_url": "https://git.example/api", "token": "********"}},
    }
    write(project / "magic-context.jsonc", {"execute_threshold_percentage": 30})
    assert "may only raise it" in await run("config", "check")
    await run("config", "check", "--strict", status=1)
    write(project / "magic-context.jsonc", "{\n oops")
    assert "magic-context.jsonc:2:2" in await run("config", "check", status=1)


@pytest.fixture
def log():
    handlers = list(logging.getLogger().handlers)
    logs.start()
    yield logging.getLogger("magic_context.test")
    for handler in set(logging.getLogger().handlers) - set(handlers):
        logging.getLogger().removeHandler(handler)
        handler.close()


async def test_logs_by_session_and_the_report_hold_no_conversation_or_secret(run, connect, log, project):
    write(paths.config_file(), {"dreamer.github.token": "plain-looking", "embedding.query_instruction": "my words"})
    host = await connect(host="pi")
    await host.call("session.record", session="abc", keep=0, messages=[{"role": "user", "content": "my words"}])
    log.info("first session=12 with plain-looking")
    try:
        int("my words")
    except ValueError:
        log.exception("second session=1")
    lines = (await run("logs", "--session", "abc")).splitlines()
    assert "second" in lines[0] and lines[-1].strip() == "ValueError"
    await run("doctor", "--report")
    report = next(project.glob("magic-context-report-*.json")).read_text()
    assert json.loads(report)["rows"]["message"] == 1 and "first session=12" in report
    assert "my words" not in report and "plain-looking" not in report


async def test_status_and_forget(run, connect, project):
    host = await connect(host="pi", name="pi", version="1.10.0")
    await host.call("session.prepare", session="abc", keep=0, messages=[{"role": "user", "content": "hello"}])
    write(paths.config_file(), {"compaction.enabled": False})
    output = await run("status")
    assert "pi 1.10.0" in output and "1 stored · 1 request" in output and "to apply compaction.enabled" in output
    assert "1 session and 1 message" in await run("forget", "--project", ".", status=1)
    await run("forget", "--session", "1", "--yes")
    assert "0 stored" in await run("status")


async def test_a_mistyped_command_gets_a_suggestion(run):
    assert "Did you mean 'doctor'" in await run("docter", status=2)


def test_every_command_has_help_and_completes():
    context = click.Context(cli)
    assert all(cli.get_command(context, name).help for name in cli.list_commands(context))
    complete = ShellComplete(cli, {}, "magic-context", "").get_completions
    assert [item.value for item in complete([], "imp")] == ["import"]
    assert [item.value for item in complete(["setup", "--host"], "p")] == ["pi"]
    assert [item.value for item in complete(["dream"], "pro")] == ["promote-primers"]
    assert [item.value for item in complete(["config", "set"], "memory.en")] == ["memory.enabled"]


async def test_the_sample_asks_no_model_and_is_not_repeated_over_real_sessions(run, connect, caplog):
    assert "lines exactly" in await run("setup") and "summary" not in caplog.text
    host = await connect(host="pi")
    await host.call("session.record", session="abc", keep=0, messages=[{"role": "user", "content": "hello"}])
    assert "sample" not in await run("setup")


async def test_what_a_host_saves_while_setup_asks_is_kept(run, home, monkeypatch, no_demo):
    config = write(home / ".omp/agent/config.yml", "theme: dark\n")
    monkeypatch.setattr(screen, "agreed", lambda *_, **__: write(config, config.read_text().replace("dark", "light")))
    await run("setup")
    assert config.read_text().startswith("theme: light\ncompaction:")


async def test_a_file_that_cannot_be_written_holds_up_no_other_host(run, home, no_demo):
    write(home / ".omp/agent/extensions", "a file where the folder belongs")
    output = await run("setup", "--host", "omp,pi", "--yes", status=1)
    assert "OMP: Cannot write" in output and "Restart Pi" in output and "Restart OMP" not in output


async def test_a_host_answers_to_its_title(run):
    assert ".claude.json" in await run("setup", "--host", "claude", "--dry-run")


async def test_omps_plugins_count_as_omp_loads_them(run, home):
    plugins, original = home / ".omp/plugins", "@cortexkit/pi-magic-context"
    write(plugins / "package.json", {"dependencies": {original: "1"}})
    states = {original: {"enabled": False}, "linked-dcp": {"enabled": True}, "removed-dcp": {"enabled": True}}
    write(plugins / "omp-plugins.lock.json", {"plugins": states})
    (plugins / "node_modules/linked-dcp").mkdir(parents=True)
    write(home / ".omp/agent/config.yml", "extensions: [~/src/pi-lcm]\ncompaction: {enabled: false}\n")
    output = await run("doctor")
    assert "linked-dcp" in output and "pi-lcm" in output and "does not retry" in output
    assert original not in output and "removed-dcp" not in output


async def test_what_is_set_fits_the_schema_and_stays_private(run, no_demo):
    await run("setup")
    for key, value in (("memory.enabled", "False"), ("exclude_projects", "~/a"), ("embedding.api_key", "-x1")):
        await run("config", "set", key, value)
    saved = jsonc.load(paths.config_file())
    assert (saved["memory"]["enabled"], saved["exclude_projects"]) == (False, ["~/a"])
    assert paths.config_file().stat().st_mode & 0o077 == 0


async def test_a_deleted_folder_is_named_as_the_cause(run, project):
    project.rmdir()
    assert "folder has been deleted" in await run("doctor", status=1)
