"""Long text that a host adds to a prompt."""

from tests.unit.sessions.world import filler


async def work(host, steps):
    for n in range(steps):
        await host.step(
            ("bash", {"command": f"make part{n}"}, filler(1500)), ("write", {"path": f"{n}", "content": "x"}, "ok")
        )
    await host.step(text="Done.")


async def test_an_attachment_stays_for_its_task_and_then_leaves(world):
    host, spec = await world.host(), filler(3000)
    host.add("custom", customType="mention", display=True, content=spec)
    host.say("Build what it describes.")
    await work(host, 40)
    assert any(plan.get("rebuild") for plan in host.plans)
    assert all(spec in request.text for request in host.requests)
    host.say("Now something else.")
    await work(host, 40)
    assert spec not in host.requests[-1].text
