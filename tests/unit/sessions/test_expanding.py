"""ctx_expand on steps and results that are out of the ordinary, and on another session's secrets."""

import re

import pytest

from magic_context.base import secrets
from tests.conftest import Caller
from tests.unit.sessions.world import filler

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
KEY = "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n" * 900 + "-----END PRIVATE KEY-----"


async def outsider(world):
    caller = Caller(world.daemon)
    await caller.call("initialize", directory=str(world.project), name="editor")
    return caller


async def test_each_of_many_parallel_calls_has_its_output(world):
    host = await world.host()
    host.say("Run them all.")
    await host.step(*(("bash", {"command": f"job-{n}."}, f"output-{n}.") for n in range(250)))
    await host.ask()
    for n in (0, 249):  # the results come in the opposite order
        reply = await host.tool("ctx_expand", tag=n + 2)
        assert f"job-{n}." in reply
        assert f"output-{n}." in reply
    assert len(re.findall(r"output-\d+", await host.tool("ctx_expand", message=2))) == 250


@pytest.mark.parametrize("verbose", [False, True])
async def test_a_range_from_another_session_is_masked_wherever_its_lines_are_cut(world, verbose):
    host = await world.host()
    host.say("Deploy.")
    for indent in range(60, 200, 9):
        text = f"{'-' * indent} {TOKEN}\nDB_PASSWORD=hunter2x\nthe password is swordfish\n{TOKEN}"
        await host.step(("bash", {"command": text}, text))
    await host.ask()
    reply = await (await outsider(world)).tool("ctx_expand", session=1, start=1, end=99, verbose=verbose)
    assert "[masked GitHub token]" in reply
    assert not re.search(r"ghp_|hunt|\bswo", reply)


async def test_a_sessions_title_holds_no_part_of_a_key(world):
    host = await world.host()
    host.say(f"{'Please deploy. ' * 5}{TOKEN}")
    await host.ask()
    assert "ghp_" not in str(await (await outsider(world)).call("ledger.sessions"))


@pytest.mark.parametrize("secret", [TOKEN, KEY], ids=["token", "private key"])
def test_a_long_text_is_masked_across_the_stretches_in_which_it_is_searched(secret):
    for before in (secrets._STRETCH - 40, secrets._STRETCH - 10, secrets._STRETCH + secrets._MOST_OVERLAP - 36):
        start, end = "é" * before + " ", " é" * 20_000
        assert secrets.mask(start + secret + end) == start + secrets.mask(secret) + end


async def test_the_pages_of_a_large_result_make_up_the_whole(world):
    host, output = await world.host(window=20_000), f"{filler(300)} 日本語 😀\n" * 120
    host.say("Run it.")
    await host.run(output)
    await host.ask()
    pages, offset = [], 0
    while not pages or offset:
        reply = await host.tool("ctx_expand", tag=2, offset=offset)
        page, *more = re.split(r"\n\[\d+ of \d+ characters. Repeat with offset=(\d+).\]$", reply)
        pages.append(page)
        offset = int(more[0]) if more else 0
    assert len(pages) > 3
    assert "".join(pages).endswith(f":\n{output}")
