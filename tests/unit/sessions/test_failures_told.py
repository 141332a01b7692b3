"""A failing historian, and a model name that no host knows, reach the log, `status`, `doctor` and `config check`."""

import time

import pytest
from click.testing import CliRunner

from magic_context.cli.main import cli
from magic_context.errors import UserError
from tests.conftest import Caller


def config_check(*options):
    return CliRunner().invoke(cli, ["config", "check", *options])


async def until_a_summary_is_tried(world, summariser):
    world.now = time.time()  # the command line reads the real clock
    host = await world.host(window=32_000, summariser=summariser)
    host.say("Work.")
    while not host.side_calls:
        await host.work(1)
    return host


def failing(text):
    def summariser(params):
        raise UserError(text)

    return summariser


@pytest.mark.parametrize(
    ("said", "cause", "remedy"),
    [
        ("The host has no model named mock/typo.", "unknown model", "Correct `historian.model`"),
        ("401 bad key for my private words", "login refused (HTTP 401)", "Log in"),
        ("400 my private words", "unexplained refusal (HTTP 400)", "choose another model with `historian.model`"),
    ],
)
async def test_a_call_that_fails_is_told_until_the_setting_changes(world, caplog, said, cause, remedy):
    world.configure(historian={"model": "mock/typo"})
    host = await until_a_summary_is_tried(world, failing(said))
    assert f"side call failed session=1 purpose=historian route='mock/typo through pi' cause='{cause}" in caplog.text
    await world.restart()
    (attention,) = (await host.call("status"))["attention"]
    checked = config_check()
    for told in (attention, checked.output):
        assert all(words in told for words in ("mock/typo", "session 1", cause, remedy)), told
    assert "private" not in caplog.text + attention
    assert "is fine" not in checked.output
    assert (checked.exit_code, config_check("--strict").exit_code) == (0, 1)
    world.configure(historian={"model": "mock/side"})
    assert "is fine" in config_check().output


async def test_a_first_choice_that_fails_is_told_although_a_fallback_works(world):
    def only_the_fallback(params):
        return "The agent worked." if params["model"] == "mock/side" else failing("404 not found")(params)

    world.configure(historian={"model": "mock/typo", "fallback_models": ["mock/side"]})
    host = await until_a_summary_is_tried(world, only_the_fallback)
    (failure,) = (await host.call("status"))["failures"]
    assert (failure["model"], failure["setting"]) == ("mock/typo", "historian.model")


async def test_an_answer_that_is_no_summary_is_told_until_one_is(world):
    host = await until_a_summary_is_tried(world, lambda params: params["prompt"])
    assert "The historian wrote no summary for session 1" in (await host.call("status"))["attention"][0]
    host.summariser, calls = "prose", len(host.side_calls)
    world.now += 60
    while len(host.side_calls) == calls:
        await host.work(1)
    assert (await host.call("status"))["attention"] == []


async def test_a_name_that_no_open_host_lists_is_told_before_any_call(world, caplog):
    class Lister:
        async def request(self, method, params):
            return ["mock/main", "mock/side"]

    world.configure(historian={"model": "mock/sied", "fallback_models": ["mock/main"]})
    caller = Caller(world.daemon, Lister())
    await caller.call("initialize", directory=str(world.project), host="pi", lists_models=True)
    (failure,) = (await caller.call("models.check"))["failures"]
    assert failure["remedy"].startswith("Did you mean mock/side?")
    assert "setting=historian.model model=mock/sied" in caplog.text
    assert "no open host (pi) lists" in config_check().output


async def test_a_name_without_its_provider_is_told_with_no_host(world):
    world.configure(dreamer={"model": "haiku"})
    assert "`dreamer.model` names haiku, without its provider" in config_check().output
