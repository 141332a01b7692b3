import asyncio
import json

import pytest

from magic_context import paths
from magic_context.config import editing, jsonc, keys, reference
from magic_context.config.live import Config
from magic_context.config.settings import Settings, Switches
from magic_context.config.switches import restart_pending
from magic_context.errors import UserError
from tests.rig.sandbox import write


def user(content):
    return write(paths.config_file(), content)


def problems(config, directory=None):
    return [(problem.level, problem.text) for problem in config.resolve(directory).problems]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    "text",
    [
        '// é\r\n{\r\n  "memory": {"enabled": false,},\r\n\r\n}',
        '{"memory.enabled": false}',
        '{"memory": {"enabled": "false"}}',
    ],
)
def test_a_file_means_the_same_however_it_was_saved(text, encoding):
    user("").write_bytes(text.encode(encoding))
    config = Config()
    assert not config.get().memory.enabled
    assert not problems(config)


def test_a_syntax_error_is_located_and_the_last_good_settings_stay():
    config, path = Config(), user({"historian_timeout_ms": 500})
    assert config.get().historian_timeout_ms == 500
    user('{\n  "historian_timeout_ms": 900\n  "x": 1}')
    assert config.get().historian_timeout_ms == 500
    assert problems(config)[0][1].startswith(f"{path}:3:3: ")


def test_a_bad_value_costs_only_its_own_key():
    config = Config()
    user({"execute_threshold_percentage": 70})
    config.get()
    path = user({"historian_timeout_ms": 500, "execute_threshold_percentage": 200})
    assert (config.get().execute_threshold_percentage, config.get().historian_timeout_ms) == (70, 500)
    assert problems(config) == [("error", f"{path}:3: execute_threshold_percentage must be a number from 20 to 90.")]


def test_a_rule_that_spans_keys_costs_only_its_section():
    user({"side_calls": {"daily_tokens": 7, "endpoint": {"url": "http://localhost:1"}}})
    config = Config()
    assert (config.get().side_calls.daily_tokens, config.get().side_calls.endpoint.url) == (7, None)
    assert "needs a model" in problems(config)[0][1]


@pytest.mark.parametrize(
    ("document", "meant"),
    [
        ({"compation": {"enabled": False}}, "compaction"),
        ({"memory": {"enable": False}}, "memory.enabled"),
        ({"idle_exit_minutes": 3}, "daemon.idle_exit_minutes"),
        ({"executeThresholdPercentage": 50}, "execute_threshold_percentage"),
        ({"models": {"a/gpt-5.1": {"windw": 5000}}}, "models.a/gpt-5.1.window"),
    ],
)
def test_a_misspelt_key_gets_a_suggestion(document, meant):
    user(document)
    assert problems(Config())[0][1].endswith(f"Did you mean {meant}?")


@pytest.mark.parametrize("place", ["magic-context.jsonc", ".magic-context/magic-context.jsonc"])
def test_a_project_sets_only_what_is_its_own_business(project, place, monkeypatch):
    monkeypatch.setenv("SECRET", "true")
    (project / ".git").mkdir()
    (project / "src").mkdir()
    harmless = {"memory": {"git_commit_indexing": {"enabled": False}}}
    write(project / place, harmless | {"historian": {"model": "{env:SECRET}"}, "compaction.enabled": False})
    config = Config()
    settings = config.get(str(project / "src"))
    assert not settings.memory.git_commit_indexing.enabled
    assert (settings.historian.model, settings.compaction.enabled) == (None, True)
    assert [level for level, _ in problems(config, str(project))] == ["warning", "warning"]
    assert config.get() == Settings()


@pytest.mark.parametrize(
    "document",
    [{f"k{n}": 0 for n in range(5000)}, {"a." * 9000: 1}, {"\x1b[2J": 1}, " " * 200_000, "[]"],
    ids=["many keys", "many dots", "an escape code", "too large", "no object"],
)
def test_a_wild_project_file_gives_a_few_plain_messages_and_the_defaults(project, document):
    write(project / "magic-context.jsonc", document)
    config = Config()
    assert config.get(str(project)) == Settings()
    texts = [text for _, text in problems(config, str(project))]
    assert 0 < len(texts) <= 21 and all(text.isprintable() for text in texts)


def test_no_project_key_is_a_switch_or_a_secret():
    assert not [k.name for k in keys.every().values() if k.has("project") and (k.has("restart") or k.has("secret"))]


def test_references_expand_and_secrets_are_masked(monkeypatch, home):
    monkeypatch.setenv("MODEL", "big")
    write(home / "key", "hunter2\n")
    user({"historian": {"model": "a/{env:MODEL}"}, "dreamer": {"github.token": "{file:~/key}", "model": "{env:UNSET}"}})
    config = Config()
    assert (config.get().historian.model, config.get().dreamer.github.token) == ("a/big", "hunter2")
    assert "$UNSET" in problems(config)[0][1]
    assert "hunter2" not in repr(editing.describe(config.resolve()))


def test_excluded_folders_cover_what_is_in_them(home, monkeypatch):
    (home / "clients é").mkdir()
    (home / "link").symlink_to(home / "clients é")
    user({"exclude_projects": ["~/link/", f"{home}/secret-*"]})
    config = Config()
    assert config.excludes(f"{home}/clients é/a/b") and config.excludes(f"{home}/secret-1/src")
    assert not config.excludes(f"{home}/clients éa") and not config.excludes(str(home))
    monkeypatch.setenv("MAGIC_CONTEXT_DISABLE", "1")
    assert config.excludes(str(home))


def test_a_changed_switch_is_pending():
    user({"memory": {"enabled": False}, "todowrite": {"enabled": True}, "historian_timeout_ms": 500})
    assert sorted(restart_pending(Config().get(), Switches())) == ["memory.enabled", "todowrite.enabled"]


def test_the_example_changes_nothing_even_uncommented():
    text = reference.example()
    for variant in (text, text.replace('// "', '"').replace("// },", "},")):
        user(variant)
        config = Config()
        assert not problems(config)
        assert keys.plain(config.get()) | {"models": {}} == keys.plain(Settings())


async def test_setting_a_key_keeps_comments_and_symlinks(connect, home):
    target = write(home / "dotfiles" / "mc.jsonc", "{\n  // mine\n}\n")
    paths.config_file().symlink_to(target)
    caller = await connect()
    reply = await caller.call("config.set", key="models.openai/gpt-5.1.window", value=9000)
    assert [s["key"] for s in reply["settings"] if s["source"] == "user"] == ["models.openai/gpt-5.1.window"]
    assert jsonc.load(target) == {"models": {"openai/gpt-5.1": {"window": 9000}}} and "// mine" in target.read_text()
    saved = target.read_text()
    for key, value, message in (("memory.enabled", 3, "true or false"), ("memory.enabld", True, "Did you mean")):
        with pytest.raises(UserError, match=message):
            await caller.call("config.set", key=key, value=value)
    assert target.read_text() == saved


async def test_saves_are_noticed_and_a_typo_outlives_a_restart(daemon, home):
    target = write(home / "dotfiles" / "mc.jsonc", {})
    paths.config_file().symlink_to(target)
    await asyncio.sleep(0.15)
    for save in (target.write_text, lambda text: write(home / "draft", text).replace(target)):
        seen = daemon.versions["config"]
        save(json.dumps({"exclude_projects": [f"/{seen}"]}))
        await asyncio.wait_for(daemon.wait("config", seen), 60)
    target.write_text("{ oops")
    assert Config().get().exclude_projects == (f"/{seen}",)
