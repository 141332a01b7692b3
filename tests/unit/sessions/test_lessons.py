"""What we learn about a model can be seen, overruled and cleared, lapses, and stops no request."""

import pytest

from magic_context.models.lessons import FIRST_LIFE, LONGEST_LIFE
from magic_context.store.tables.sessions import LessonRow
from tests.rig.request import Refusal
from tests.unit.sessions.world import filler

MODEL = "mock/claude-opus-5-5"


async def taught(world, limit=30_000, **options):
    host = await world.host(**options)
    host.say("Hello.")
    await host.prepare()
    await host.call("session.report", error=f"maximum context length is {limit} tokens")
    return host


async def window(host):
    await host.prepare()
    return host.plans[-1]["status"].split("/")[1].split()[0]


async def lessons(host):
    return [(each["fact"], each["value"], each["overruled"]) for each in (await host.call("status"))["lessons"]]


async def test_a_limit_under_the_fixed_prompt_locks_nobody_out_and_goes_once_the_server_is_mended(world):
    host = await world.host(system=filler(6000))
    host.limit = 4096
    host.say("Hello, and mind every word of this.")
    with pytest.raises(Refusal):
        await host.ask()
    assert "the provider accepts 4,096" in host.notices[0]
    assert await lessons(host) == [("window", 4096, False)]

    other = await world.host(system=host.system)
    other.say(prompt := filler(3000))
    assert prompt in (await other.ask()).text
    assert not other.plans[-1].get("refuse")
    assert await lessons(host) == []


async def test_the_config_overrules_a_lesson_even_with_the_advertised_value(world):
    host = await taught(world)
    assert await window(host) == "30k"
    assert f"{MODEL} has a window of 30,000 tokens" in await host.command("ctx-status")
    world.configure(models={"mock/*": {"window": 200_000}})
    await world.restart()
    assert await window(host) == "200k"
    assert await lessons(host) == [("window", 30_000, True)]


async def test_a_lesson_is_listed_and_cleared_for_good(world):
    host = await taught(world)
    (lesson,) = (await host.call("models.lessons"))["lessons"]
    assert (lesson["model"], lesson["until"]) == (MODEL, world.now + FIRST_LIFE)
    assert await host.call("models.forget", model="other") == {"forgotten": 0}
    assert await host.call("models.forget", model=MODEL, fact="reasoning") == {"forgotten": 0}
    assert await host.call("models.forget", model=host.model) == {"forgotten": 1}
    await world.restart()
    assert await window(host) == "200k"


async def test_a_lesson_lapses_and_lasts_longer_when_it_is_learned_again(world):
    host = await taught(world)
    world.now += FIRST_LIFE
    assert await window(host) == "200k"
    await host.call("session.report", error="maximum context length is 30000 tokens")
    world.now += 3 * FIRST_LIFE
    assert await window(host) == "30k"
    world.now += FIRST_LIFE
    assert await window(host) == "200k"


async def test_a_new_window_from_the_host_outdates_a_lesson(world):
    host = await taught(world)
    host.window = 128_000
    assert await window(host) == "128k"


async def test_the_first_releases_lessons_still_hold_and_now_lapse(world):
    body = f'{{"window":30000,"advertised":200000,"until":{world.now + 100},"reasoning":"keep"}}'
    await world.daemon.store.write(LessonRow.replace(model=MODEL, body=body).execute)
    await world.restart()
    host = await world.host()
    host.say("Hello.")
    assert await window(host) == "30k"
    assert await lessons(host) == [("window", 30_000, False), ("reasoning", "keep", False)]
    world.now += LONGEST_LIFE
    await world.restart()
    assert await lessons(host) == []
