"""A long session is stored, forked and deleted in many transactions. Stopping between two of them must do no harm."""

import pytest

from magic_context.errors import UserError
from magic_context.sessions import forks, records
from magic_context.store import inspection


@pytest.fixture
async def host(world, monkeypatch):
    """Its session has summaries and a drop, and takes many transactions."""
    for module, name, size in ((forks, "_COPIED", 7), (records, "_DELETED", 7), (records, "_WRITTEN", 20_000)):
        monkeypatch.setattr(module, name, size)
    host = await world.host(window=24_000)
    host.say("Work.")
    await host.work(30, tokens=900)
    await host.step(("ctx_reduce", {"drop": "30"}))
    host.before = await host.ask()
    assert "The agent worked." in host.before.text
    return host


def fail_at(monkeypatch, module, name, number):
    """That call of a store's function fails, as on a full disk."""
    calls, real = iter(range(1, 10**6)), getattr(module, name)

    def work(*arguments):
        if next(calls) == number:
            raise UserError("The disk is full.")
        return real(*arguments)

    monkeypatch.setattr(module, name, work)


async def test_a_fork_that_was_interrupted_is_made_again_with_the_same_view(host, monkeypatch):
    host.fork()
    fail_at(monkeypatch, forks, "_copy_some", 4)
    with pytest.raises(UserError, match="disk is full"):
        await host.prepare()
    assert (await host.prepare()).body == host.before.body
    assert inspection.row_counts()["message"] == 2 * len(host.messages)


async def test_a_fork_of_a_session_that_is_deleted_meanwhile_loses_nothing(host, monkeypatch):
    def copy_some(source, to, ordinals, real=forks._copy_some):
        while ordinals[0] > 20 and records.delete_some(source):
            pass
        return real(source, to, ordinals)

    monkeypatch.setattr(forks, "_copy_some", copy_some)
    host.fork()
    await host.ask()
    for ordinal in (3, 41):
        assert host.messages[ordinal - 1]["content"][0]["text"] in await host.tool("ctx_expand", message=ordinal)


async def test_a_first_request_that_was_stored_in_part_is_completed(host, monkeypatch):
    host.session, host.messages[0] = "another", host.messages[0] | {"content": "Work otherwise."}
    fail_at(monkeypatch, records, "add_messages", 3)
    with pytest.raises(UserError, match="disk is full"):
        await host.prepare()
    assert len(host.messages) < inspection.row_counts()["message"] < 2 * len(host.messages)
    assert (await host.prepare()).tokens < host.window
    assert inspection.row_counts()["message"] == 2 * len(host.messages)


@pytest.mark.parametrize("stop", [2, 7, 12, 17])
async def test_a_session_whose_deletion_was_interrupted_can_be_resumed_or_deleted(host, monkeypatch, stop):
    fail_at(monkeypatch, records, "delete_some", stop)
    with pytest.raises(UserError, match="disk is full"):
        await host.call("session.delete")
    await host.ask()
    assert host.messages[-3]["content"][0]["text"] in await host.tool("ctx_expand", message=len(host.messages) - 2)
    await host.call("session.delete")
    assert inspection.row_counts()["message"] == 0
