"""What the agent and the user are told when a memory is saved."""

from tests.unit.memory.support import TOKEN

RULE = "Releases are cut from the marzipan branch."
WRITE = ("ctx_memory", {"action": "write", "category": "CONSTRAINTS", "content": RULE})


async def started(world):
    host = await world.host()
    host.say("Remember how we release.")
    return host


async def test_the_user_is_told_once_and_the_agent_not_at_all(world):
    host = await started(world)
    await host.step(WRITE)
    await world.restart()
    await host.step(WRITE)
    await host.step(("ctx_memory", {"action": "archive", "ids": [1]}))
    assert "memory-updates" not in (await host.ask()).text
    assert host.notices == [f'Remembered: #1 "{RULE}"']


async def test_what_others_do_to_it_is_still_told(world):
    host = await started(world)
    await host.step(WRITE)
    await host.call("memory.add", content="Saved meanwhile.", category="NAMING")
    await host.step(("bash", {"command": "ls"}, "a"))
    assert "[NAMING] Saved meanwhile." in host.requests[-1].text and "[CONSTRAINTS]" not in host.requests[-1].text
    await host.call("memory.archive", id=1)
    assert "No longer listed: #1" in (await host.ask()).text


async def test_it_is_never_out_of_view_once_its_call_has_left(world):
    host = await started(world)
    await host.step(WRITE)
    await host.work(70)
    assert host.rebuilds and all(RULE in request.text for request in host.requests[1:])


async def test_it_is_told_on_a_branch_that_lacks_the_call(world):
    host = await started(world)
    await host.step(WRITE)
    await host.step()
    del host.messages[1:]
    await host.step(("bash", {"command": "ls"}, "a"))
    assert RULE in (await host.ask()).text


async def test_ctx_remember_saves_the_users_words(world):
    host = await started(world)
    await host.step()

    async def remember(text):
        return (await host.call("command.run", name="ctx-remember", arguments=text))["text"]

    assert await remember(RULE) == f'Remembered: #1 "{RULE}"'
    assert await remember(RULE) == "Memory #1 already says this."
    assert "credential" in await remember(TOKEN) and "Say what" in await remember(" ")
    host.say("Go on.")
    assert f"#1 [PROJECT_RULES] {RULE}" in (await host.ask()).text


async def test_the_line_can_be_switched_off(world):
    world.configure(memory={"announce": False})
    host = await started(world)
    await host.step(WRITE)
    assert not host.notices
