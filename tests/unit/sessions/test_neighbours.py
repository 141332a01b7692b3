"""While one session's work is held still, another is served. tests/benchmarks/neighbours.py measures the waits."""

import asyncio
import pkgutil
import threading

import pytest


async def ask(host):
    await host.run("Some output.")
    await host.ask()


def peek(host):
    return host.call("session.peek", messages=host.messages)


def expand(host):
    return host.tool("ctx_expand", tag=2)


@pytest.mark.parametrize(
    ("work", "start"),
    [
        ("session.place", ask),
        ("tree.number", ask),
        ("workdir.log_results", ask),
        ("request.plan", ask),
        ("request.edits", ask),
        ("peek.place", peek),
        ("originals.in_full", expand),
    ],
)
async def test_work_that_grows_with_a_session_holds_up_no_other(world, monkeypatch, work, start):
    busy, other = await world.host(), await world.host()
    busy.say("Work.")
    other.say("Work on something else.")
    await ask(busy)
    reached, go_on, real = threading.Event(), threading.Event(), pkgutil.resolve_name(f"magic_context.sessions.{work}")

    def held(*arguments, **keywords):
        if not reached.is_set():
            reached.set()
            assert threading.current_thread() is not threading.main_thread(), "this would stop the event loop"
            go_on.wait()
        return real(*arguments, **keywords)

    monkeypatch.setattr(f"magic_context.sessions.{work}", held)
    task = asyncio.create_task(start(busy))
    try:
        assert await asyncio.to_thread(reached.wait, 60)
        await ask(other)
        assert not task.done()
    finally:
        go_on.set()
        await task
