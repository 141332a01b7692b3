"""The gateway as a shim, with the real daemon behind it."""

import asyncio
import json

import pytest
from aiohttp import web

from magic_context.errors import UserError
from magic_context.models.attempts import hint_in_text
from magic_context.rpc import table
from magic_context_adapters.ck_mc.anthropic.request import Request
from tests.unit.ck_mc.support import (
    KEY,
    OURS,
    answer,
    assistant,
    event,
    failure,
    queued,
    reminder,
    result,
    step,
    thinking,
    use,
    user,
)

LOG = "a line of the log\n" * 200
HISTORY = [user("Look."), *step("log", LOG)]
NO_SIDE_CALLS = {"x-api-key": ""}  # or the historian's request may be taken for the agent's
BOUND = "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation."


def shown(sent, call_id):
    blocks = (block for message in sent["messages"] for block in message["content"])
    return next(block["content"] for block in blocks if block.get("tool_use_id") == call_id)


def dropping(call_id):
    return use(call_id, f"{OURS}ctx_reduce", drop="2")


async def dropped(bench, log=LOG, left=""):
    """A history whose log the agent has dropped."""
    bench.model.script.append(answer(dropping("drop")))
    history = [user("Look."), *step("log", log)]
    assert shown(await bench.send(history), "log") == f"§2§ {log}"
    reply = await bench.tool("ctx_reduce", "drop", drop="2")
    history += [assistant(thinking(), dropping("drop")), user(result("drop", reply))]
    assert shown(await bench.send(history), "log") == f"[dropped §2§]{left}"
    return history


@pytest.fixture
def heard(monkeypatch):
    """The session calls that reach the daemon."""
    calls = []

    def listen(name, method):
        async def handler(daemon, client, params):
            calls.append((name, params))
            return await method.handler(daemon, client, params)

        return table.Method(handler, method.params)

    for name, method in table.METHODS.items():
        if name.startswith("session."):
            monkeypatch.setitem(table.METHODS, name, listen(name.removeprefix("session."), method))
    return calls


async def test_only_unseen_messages_are_sent_and_the_last_reply_is_recorded(bench, heard):
    first = await bench.send(HISTORY)
    second = await bench.send([*HISTORY, assistant("Done."), user("More.")])
    assert [name for name, _ in heard] == ["prepare", "report", "record"] * 2
    assert heard[1][1].usage.prompt == 570
    assert (heard[2][1].messages, heard[3][1].messages) == ([assistant("Done.")], [user("More.")])
    assert second["messages"][:3] == first["messages"]
    assert "ctx_reduce" in second["system"][-1]["text"]


@pytest.mark.parametrize("added", [["[Request interrupted by user]\n", "Stop."], ["After an error."]])
async def test_a_prompt_that_joins_the_last_results_keeps_the_view(bench, added):
    async def interrupted(request):
        return web.Response(body=event("ping"), content_type="text/event-stream")

    bench.model.script.append(answer(dropping("drop")))
    await bench.send(HISTORY)
    done = result("drop", await bench.tool("ctx_reduce", "drop", drop="2"))
    history = [*HISTORY, assistant(thinking(), dropping("drop"))]
    bench.model.script.append(interrupted)
    before = (await bench.send([*history, user(done)]))["messages"]
    after = await bench.send([*history, user(done, *added)])
    assert shown(after, "log") == "[dropped §2§]"
    assert after["messages"][:-1] == before[:-1]
    assert after["messages"][-1] == user(*before[-1]["content"], *added[:-1], f"§4§ {added[-1]}")


@pytest.mark.parametrize("bench", [{"window": 20_000}], indirect=True)
@pytest.mark.parametrize("words", ["Plan mode is active. Use tabs.", "Contents of /app/sub/CLAUDE.md:\n\nUse tabs."])
async def test_instructions_inside_a_result_outlast_it_and_stay_inside(bench, words):
    history = [user("Look."), *step("log", f"{LOG}\n\n{reminder(words)}\n\n{reminder('9 tokens left')}")]
    for n in range(30):
        history += step(f"c{n}", LOG * 2)
    sent = await bench.send(history, headers=NO_SIDE_CALLS)
    assert '"c0"' not in json.dumps(sent), "its neighbour was not folded"
    assert shown(sent, "log").startswith("[dropped §2§]")
    assert shown(sent, "log").endswith(f"\n\n{reminder(words)}")
    assert json.dumps(sent).count("Use tabs.") == 1


@pytest.mark.parametrize("words", [queued("Use tabs."), "## Exited Plan Mode", "Contents of /app/CLAUDE.md:\n\nTabs."])
async def test_what_the_host_put_into_a_result_outlasts_the_agents_drop(bench, words):
    await dropped(bench, f"{LOG}\n\n{reminder(words)}", left=f"\n\n{reminder(words)}")


async def test_side_requests_see_the_view_and_advance_nothing(bench, heard):
    history = await dropped(bench)
    heard.clear()
    aside = await bench.send([*history, assistant("Done."), user("By the way?")], kind="auxiliary", agent="aside")
    compaction = await bench.send(
        [*HISTORY, assistant(thinking(), dropping("drop")), history[-1], user("Summarise.")], kind="compaction"
    )
    assert shown(aside, "log") == shown(compaction, "log") == "[dropped §2§]"
    shorter = await bench.send([*HISTORY, assistant("Hm."), user("Summarise.")], kind="compaction")
    assert shown(shorter, "log").startswith(("§2§", "[dropped §2§]"))
    assert {name for name, _ in heard} == {"peek"}


async def test_a_tool_call_acts_on_the_conversation_that_made_it(bench):
    lanes = {"s1": {}, "sub": {"agent": "a1", "kind": "subagent"}, "s2": {"session": "s2"}}
    for name, lane in lanes.items():
        bench.model.script.append(answer(use(f"call-{name}", f"{OURS}ctx_expand")))
        await bench.send([user(f"Look, {name}."), *step(name, f"the log of {name}")], **lane)
    assert "the log of" not in await bench.tool("ctx_expand", "", tag=2)  # it could be any of them
    assert "the log of" not in await bench.tool("ctx_expand", "never-seen", tag=2)
    for name in ("sub", "s2"):
        assert f"the log of {name}" in await bench.tool("ctx_expand", f"call-{name}", tag=2)
    assert "the log of s1" in await bench.tool("ctx_expand", "", tag=2)  # the only one left


@pytest.mark.parametrize("bench", [{"any_client": True}], indirect=True)
async def test_another_harness_is_known_by_its_first_message(bench, heard):
    for messages in (HISTORY[:1], HISTORY, [user("Something else.")]):
        await bench.send(messages, session="", kind="")
    await bench.send(HISTORY, session="", kind="", headers={"x-magic-context-session-id": "named"})
    first, second, other, named = [params.session for name, params in heard if name == "prepare"]
    assert first == second != other
    assert named == "named"


async def test_a_thinking_error_is_mended_unseen_and_only_once(bench):
    await bench.send(HISTORY[:1])
    bench.model.script.append(failure(400, BOUND))
    sent = await bench.send(HISTORY)
    assert b"signed" in bench.model.raw[1]
    assert "signed" not in json.dumps(sent)

    bench.model.script.extend([failure(400, BOUND)] * 3)
    response = await bench.post([user("Again."), *step("other", LOG)], session="s2")
    assert (response.status, (await response.json())["error"]["message"]) == (400, BOUND)
    assert len(bench.model.script) == 1


@pytest.mark.parametrize("in_stream", [False, True])
async def test_an_overflow_is_mended_unseen(bench, in_stream):
    async def streamed(request):
        return web.Response(body=event("error", error={"message": error}), content_type="text/event-stream")

    error = "prompt is too long: 44000 tokens > 30000 maximum"
    history = [user("Look."), *(message for n in range(12) for message in step(f"c{n}", LOG * 3))]
    bench.model.script.append(streamed if in_stream else failure(400, error))
    await bench.send(history, headers=NO_SIDE_CALLS)
    assert len(bench.model.raw[1]) < 0.8 * len(bench.model.raw[0])


async def test_the_window_is_the_one_that_the_request_opts_in_to(bench, heard):
    async with bench.new_gateway() as bench.gateway:
        for beta in ("effort-2025-11-24", "effort-2025-11-24,context-1m-2025-08-07"):
            await bench.send(HISTORY, model="claude-sonnet-4-6", headers={"anthropic-beta": beta})
    assert [params.model.window for name, params in heard if name == "prepare"] == [0, 1_000_000]


async def test_a_prompt_that_cannot_fit_gets_one_clear_error(bench):
    response = await bench.post(HISTORY, system="word " * 300_000)
    assert response.status == 400
    assert "window" in (await response.json())["error"]["message"]
    assert not bench.model.requests


async def test_a_failing_daemon_leaves_the_last_view_else_the_request_itself(bench, monkeypatch):
    history = await dropped(bench)
    good = bench.model.last
    with monkeypatch.context() as patch:
        patch.delitem(table.METHODS, "session.prepare")
        later = await bench.send([*history, *step("next", "more")])
        assert (later["messages"][:-2], later["system"]) == (good["messages"], good["system"])
        assert bench.notices.take().startswith("Magic Context: ")
        assert (await bench.send([user("Rewound.")]))["messages"] == [user("Rewound.")]
        assert not bench.notices.take()
    assert shown(await bench.send([*history, *step("next", "more")]), "log") == "[dropped §2§]"


async def test_a_resumed_session_gets_its_stored_view_from_a_daemon_that_cannot_plan(bench, monkeypatch):
    history = await dropped(bench)
    monkeypatch.delitem(table.METHODS, "session.prepare")
    async with bench.new_gateway() as bench.gateway:
        assert shown(await bench.send([*history, assistant("Done."), user("More.")]), "log") == "[dropped §2§]"


async def test_reasoning_is_stripped_after_a_plan_that_was_stored_and_never_sent(bench, monkeypatch):
    prepare = table.METHODS["session.prepare"]

    async def lost(*arguments):
        await prepare.handler(*arguments)
        raise UserError("The answer was lost.")

    bench.model.script.append(answer(dropping("drop")))
    await bench.send(HISTORY)
    reply = await bench.tool("ctx_reduce", "drop", drop="2")
    history = [*HISTORY, assistant(thinking(), dropping("drop")), user(result("drop", reply))]
    with monkeypatch.context() as patch:
        patch.setitem(table.METHODS, "session.prepare", table.Method(lost, prepare.params))
        assert shown(await bench.send(history), "log") == f"§2§ {LOG}"
    sent = await bench.send([*history, *step("next", "more")])  # this reasoning is bound to the whole log
    assert shown(sent, "log") == "[dropped §2§]"
    assert "signed" not in json.dumps(sent)


async def test_a_fault_of_our_own_does_not_stop_the_request(bench, monkeypatch):
    await bench.send(HISTORY)
    monkeypatch.setattr(Request, "render", None)
    assert (await bench.send(HISTORY))["messages"] == HISTORY


async def test_side_calls_use_the_api_key_and_never_a_subscription(bench):
    async def summary(request):
        return web.json_response({"type": "message", "content": [{"type": "text", "text": "Gist."}], "usage": {}})

    [client] = bench.daemon.clients
    ask = {"model": None, "session": "s1", "system": "Be brief.", "prompt": "Sum up.", "max_tokens": 50}
    assert not client.side_calls
    await bench.send(HISTORY)
    assert client.side_calls
    bench.model.script.append(summary)
    done = await client.peer.request("model.complete", ask | {"reasoning_tokens": 6000})
    assert (done["text"], done["model"]) == ("Gist.", "anthropic/claude-opus-5-6")
    assert json.loads(bench.model.raw[-1])["max_tokens"] == 6050
    assert bench.model.requests[-1].headers["x-api-key"] == KEY

    await bench.send(HISTORY, headers={"x-api-key": "", "authorization": "Bearer sk-ant-oat01-login"})
    assert not client.side_calls
    with pytest.raises(UserError, match="subscription"):
        await client.peer.request("model.complete", ask)
    assert len(bench.model.requests) == 3


async def test_a_side_call_tells_of_a_cut_answer_a_wait_and_a_broken_connection(bench):
    async def cut(request):
        return web.json_response({"type": "message", "content": [], "stop_reason": "max_tokens"})

    async def broken(request):
        request.transport.abort()
        return web.Response()

    await bench.send(HISTORY)
    [client] = bench.daemon.clients
    ask = {"system": "", "prompt": "Sum up.", "max_tokens": 50}
    bench.model.script.extend([cut, failure(429, "Slow down.", **{"retry-after": "40"}), broken])
    assert (await client.peer.request("model.complete", ask))["truncated"]
    with pytest.raises(UserError) as refused:
        await client.peer.request("model.complete", ask)
    assert hint_in_text(str(refused.value)) == 40
    with pytest.raises(UserError, match=f"no answer from {bench.model.url}"):
        await client.peer.request("model.complete", ask)


async def test_the_hook_answers_our_commands_and_carries_notices(bench):
    async def hook(**event):
        return await (await bench.http.post(f"{bench.gateway.url}/hook", json={"session_id": "s1", **event})).json()

    assert "around the gateway" in (await hook(hook_event_name="Stop"))["systemMessage"]
    await bench.send(HISTORY)
    status = await hook(command_name="magic-context:ctx-status")
    assert status["decision"] == "block"
    assert "%" in status["reason"]
    assert await hook(command_name="review") == {}
    bench.daemon.tell("The disk is full.")
    async with asyncio.timeout(30):
        while not (stop := await hook()):
            pass
    assert stop == {"systemMessage": "Magic Context: The disk is full."}
