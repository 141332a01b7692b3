import itertools
import json
import threading

import pytest

from magic_context.dreamer import wording, worker
from magic_context.errors import UserError
from tests.unit.dreamer.support import DONE, active, configure, dream, remember

FACTS = [
    "The job queue is stored in Postgres.",
    "Jobs are queued in a Postgres table.",
    "It is worth noting that the cache, generally speaking, is Redis.",
    "Logs go to stderr.",
    "Dates are stored in UTC.",
    "The API is versioned by path.",
]


def edit(action, *ids, **more):
    return {"tool": "ctx_memory", "action": action, "ids": ids, "reason": "tidier"} | more


MERGE = edit("merge", 1, 2, content="The job queue is a Postgres table.")
TIGHTEN = edit("update", 3, content="The cache is Redis.", importance=80)


@pytest.fixture
async def before(host):
    await remember(host, *FACTS)
    return await active(host)


async def test_changes_are_versions_with_reasons_and_undo_reverts_them(host, model, before):
    model.play({"tool": "ctx_memory_list", "category": "architecture", "limit": "2"}, [MERGE, TIGHTEN, DONE])
    run = await dream(host, "curate")
    assert "2 of 6 memories" in model.calls[1]["prompt"]
    assert sorted(await active(host)) == [3, 4, 5, 6, 7] and (await active(host))[3] == "The cache is Redis."
    assert [(change["item"], change["action"], change["reason"]) for change in run["changes"]] == [
        (7, "added", "tidier"),
        (1, "merged into #7", "tidier"),
        (2, "merged into #7", "tidier"),
        (3, "reworded", "tidier"),
    ]
    assert (await dream(host, "curate"))["id"] is None and len(model.calls) == 2
    await host.call("dream.undo", run=run["id"])
    assert await active(host) == before
    model.play([MERGE, TIGHTEN, DONE], DONE)
    await dream(host, "curate")
    assert await active(host) == before, "what the user undid was done again"
    with pytest.raises(UserError, match="already undone"):
        await host.call("dream.undo", run=run["id"])


async def test_undo_leaves_what_was_edited_since(host, model, before):
    model.play([TIGHTEN, edit("archive", 4), DONE])
    run = await dream(host, "curate")
    await host.call("memory.edit", id=3, content="The cache is Valkey.")
    assert "left: memory #3" in (await host.call("dream.undo", run=run["id"]))["detail"]
    assert await active(host) == before | {3: "The cache is Valkey."}


async def test_an_edit_made_while_the_worker_thinks_wins(host, model, before):
    async def meanwhile(_):
        await host.call("memory.edit", id=2, content="Jobs are queued in SQS.")
        return [MERGE, DONE]

    model.play(meanwhile)
    assert (await dream(host, "curate"))["changed"] == 0
    assert await active(host) == before | {2: "Jobs are queued in SQS."}


@pytest.mark.parametrize("verb", ["approve", "reject"])
async def test_a_run_that_would_archive_much_stops_and_asks(host, model, before, verb):
    model.play([edit("archive", 4, 5), MERGE, DONE])
    run = await dream(host, "curate")
    assert run["status"] == "asks" and "3 of the project's 6" in run["detail"] and len(run["held"]) == 4
    assert await active(host) == before
    assert (await dream(host, "curate"))["id"] == run["id"] and len(model.calls) == 1
    assert "stopped to ask" in (await host.call("dream.status"))["attention"][0]
    await host.call(f"dream.{verb}", run=run["id"])
    assert sorted(await active(host)) == ([3, 6, 7] if verb == "approve" else sorted(before))


async def test_the_brake_counts_across_batches(host, model):
    await remember(host, *(f"Service {n} listens on port {8000 + n}." for n in range(30)))
    model.play([edit("archive", *range(1, 9)), DONE], [edit("archive", 29, 30), DONE])
    run = await dream(host, "curate")
    assert (run["status"], run["changed"], len(await active(host))) == ("asks", 8, 22)


counter = itertools.count(1)
BAD_WORKERS = {
    "prose": ["Sure! I will now curate."] * 9,
    "broken JSON": ['{"tool": "ctx_memory", "action": "archive", "ids": [1', '{"a":' * 5000, "}{"],
    "wrong types": [edit("archive", {"a": 1}), edit("update", 1, importance=10**30), {"tool": ["x"], "name": 3}],
    "a loop": [[MERGE, {"tool": "ctx_memory_list"}]] * 30,
    "no end": [lambda _: [MERGE, {"tool": "ctx_memory_list", "limit": next(counter)}]] * 30,
    "an error midway": [MERGE, UserError("Invalid request")],
    "a host that leaves": [MERGE, ConnectionError()],
    "nonsense for a wording": [[edit("update", 1, content="lorem ipsum"), edit("merge", 4, 5, content="x"), DONE]],
    "foreign ids": [[edit("archive", 7), edit("merge", 1, 7, content=FACTS[0]), edit("archive", 10**30, -1), DONE]],
    "a new rule": [[edit("write", category="PROJECT_RULES", content="Always send logs to stderr."), DONE]],
    "a promotion to rule": [[edit("update", 4, category="PROJECT_RULES"), DONE]],
}


@pytest.mark.parametrize("name", BAD_WORKERS)
async def test_a_bad_worker_changes_nothing(host, model, before, connect, tmp_path, name):
    (tmp_path / "other").mkdir()
    other = await connect(directory=str(tmp_path / "other"))
    await remember(other, "The other project uses Mongo.")
    model.play(*BAD_WORKERS[name])
    run = await dream(host, "curate")
    assert run["changed"] == 0 and "logs" not in run["detail"] and len(model.calls) <= worker.STEPS
    assert await active(host) == before and list(await active(other)) == [7]
    assert "Mongo" not in str(model.calls)


async def test_an_endless_worker_stays_within_the_budget_and_the_cap(host, model, before):
    model.otherwise, model.usage = lambda _: {"tool": "ctx_memory_list", "limit": next(counter)}, {}
    configure(dreamer={"tasks": {"curate": {"token_budget": 3000}}})
    run = await dream(host, "curate")
    assert "token_budget" in run["detail"] and 0 < run["tokens"] <= 3000
    configure(side_calls={"daily_tokens": 10_000})
    assert (await dream(host, "curate"))["status"] == "waiting"
    assert (await host.call("dream.status"))["spending"]["spent"] <= 10_000


async def test_the_users_own_words_stay(host, model, before):
    await host.call("memory.add", content="Please, always, keep the logs on stderr.", category="PROJECT_RULES")
    model.play(
        [edit("archive", 7), edit("update", 7, content="Keep logs on stderr.")],
        [edit("update", 7, importance=95), DONE],
    )
    [change] = (await dream(host, "curate"))["changes"]
    assert change["action"] == "importance 50 → 95"


@pytest.mark.parametrize(
    "reply",
    [
        'Here {you} go:\n```json\n[{"tool": "ctx_memory", "action": "Archive", "ids": "#4", "reason": "x"},\n'
        '{"tool": "done"}]\n```',
        '<tool_call>{"name": "ctx_memory", "arguments": {"action": "archive", "id": 4, "reason": "x"}}</tool_call>'
        '{"name": "done"}',
        [{"function": {"name": "ctx_memory", "arguments": json.dumps(edit("archive", 4))}}, {"tool": "Done"}],
    ],
)
async def test_untidy_calls_are_understood(host, model, before, reply):
    model.play(reply)
    assert [change["item"] for change in (await dream(host, "curate"))["changes"]] == [4]


async def test_no_session_or_mcp_client_gets_ctx_memory_list(host, connect):
    for caller in (host, await connect()):
        assert "ctx_memory_list" not in str(caller.hello)
        assert "not available" in await caller.tool("ctx_memory_list")


async def test_a_budget_that_finishes_nothing_is_a_failure_and_one_that_finishes_a_batch_is_not(host, model):
    await remember(host, *(f"Service {n} owns table t{n}." for n in range(30)))
    configure(dreamer={"tasks": {"curate": {"token_budget": 5000}}})
    model.usage = {"input": 4900, "output": 10}
    model.play({"tool": "ctx_memory_list"})
    assert (await dream(host, "curate"))["status"] == "failed"
    assert "token_budget" in str((await host.call("dream.status"))["attention"])
    run = await dream(host, "curate")
    assert run["status"] == "done" and "the rest waits" in run["detail"]


async def test_memories_are_compared_off_the_event_loop(host, model, before, monkeypatch):
    threads, likeness = set(), wording.likeness
    monkeypatch.setattr(wording, "likeness", lambda *two: threads.add(threading.current_thread()) or likeness(*two))
    model.play([edit("write", category="ARCHITECTURE", content="The cache is Redis."), DONE])
    assert (await dream(host, "curate"))["changed"] == 1
    assert threads and threading.current_thread() not in threads
