"""A host resumes a session whose originals retention has deleted."""

import re

from magic_context.upkeep.retention import DAY, GRACE, Retention


async def test_a_pruned_session_goes_on_and_its_summary_leads_to_no_wrong_message(world):
    host = await world.host(window=40_000)
    for part in ("parser", "printer", "checker", "docs"):
        host.say(f"Build the {part}.")
        await host.work(12)
        await host.step()
    await host.command("ctx-flush")
    host.say("Now check it.")
    await host.step()
    summary = (await host.compact("overflow"))["summary"]
    start, end = map(int, re.search(r"## (\d+)-(\d+)", summary).groups())
    host.say("Go on.")
    await host.work(1)
    world.configure(retention={"days": 30})
    world.now += 31 * DAY
    await world.daemon.get(Retention).prune()
    assert "will delete" in host.notices.pop()
    world.now += GRACE
    await world.daemon.get(Retention).prune()

    await host.work(30)
    assert not host.refusals
    (notice,) = host.notices
    assert re.search(r"pruned on 2027-02-\d+, under the setting retention.days", notice)
    assert await host.tool("ctx_expand", message=start) == notice
    assert await host.tool("ctx_expand", start=start, end=end) == notice


async def test_a_range_with_no_end_can_be_followed_past_its_cut(world):
    host = await world.host()
    for _ in range(60):
        host.say("many words " * 130)
    await host.ask()
    host.session = "another"
    cut = re.search(r"start=(\d+), end=(\d+)", await host.tool("ctx_expand", session=1, start=1))
    assert (await host.tool("ctx_expand", session=1, start=cut[1], end=cut[2])).startswith(f"[{cut[1]}]")
