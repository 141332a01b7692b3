"""The gateway as Codex uses it, with requests in Codex's shape. tests/hosts/test_codex.py has the real program."""

import asyncio
import json
import os

import aiohttp
import pytest
from aiohttp import test_utils, web

from magic_context.planner import plan
from magic_context.server.commands import COMMANDS, Command
from magic_context_adapters.codex import host_settings, launcher
from magic_context_adapters.codex.host_settings import HostSettings
from magic_context_adapters.gateway import peers
from magic_context_adapters.gateway.launcher import serving
from tests.conformance.support import rebuilds, tagged
from tests.rig import cache, responses
from tests.rig.hosts.codex import unsigned_token
from tests.rig.request import Refusal
from tests.unit.codex.support import assistant, call, developer, opening, output, reasoning, step, tools, user

LOG = "a line of the log\n" * 300
HISTORY = [user("Look."), *step("log", LOG)]


class Thread:
    def __init__(self, gateway, model, http):
        self.gateway, self.model, self.http = gateway, model, http
        self.head, self.login = opening(), {"authorization": "Bearer sk-fake"}

    async def post(self, items, thread="t1", **about):
        """The events of the answer."""
        headers = self.login | {"thread-id": thread, "x-codex-turn-metadata": json.dumps(about)}
        self.sent = {"model": "gpt-6-sol", "stream": True, "input": [*self.head, *items]}
        async with self.http.post(f"{self.gateway.url}/v1/responses", json=self.sent, headers=headers) as response:
            assert response.status == 200, await response.text()
            self.headers, lines = response.headers, (await response.text()).splitlines()
        await self.gateway.settle()
        return [json.loads(line[6:]) for line in lines if line.startswith("data: ")]

    async def send(self, items, **options):
        """What the model is sent."""
        await self.post(items, **options)
        return self.model.requests[-1]

    async def tool(self, name, meta, **arguments):
        params = {"name": name, "arguments": arguments, "_meta": meta}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        async with self.http.post(f"{self.gateway.url}/mcp", json=message) as response:
            return (await response.json())["result"]["content"][0]["text"]


@pytest.fixture
def commands(monkeypatch):
    async def echo(invocation):
        return f"Heard {invocation.arguments!r}."

    monkeypatch.setitem(COMMANDS, "ctx-echo", Command("A command of a later release", echo))


@pytest.fixture
async def codex(machine, commands, model, monkeypatch, tmp_path):
    monkeypatch.setattr(host_settings, "SYSTEM", tmp_path / "etc")
    monkeypatch.setattr(launcher, "OPENAI_API", f"{model.url}/v1")
    monkeypatch.setattr(launcher, "CHATGPT_API", f"{model.url}/chatgpt")
    monkeypatch.setattr(HostSettings, "interactive", True)
    model.side = Refusal("dead", "No summaries here.", 400)
    arguments = ["-c", "model_context_window=30000"]
    harness = launcher.Codex(["true"], arguments, HostSettings(arguments))
    async with serving(harness) as start, aiohttp.ClientSession() as http:
        yield Thread(start.gateway, model, http)


def work(count):
    """The agent's own words cannot be hidden, so enough of these steps make the older ones leave."""
    return [item for n in range(count) for item in (assistant(f"Step {n}. {LOG}"), *step(f"c{n}", "ok"))]


def said(events):
    return events[-2]["item"]["content"][0]["text"]


async def test_the_login_chooses_between_two_fixed_addresses(codex, model):
    model.pages |= {"/v1/models": {"for": "a key"}, "/chatgpt/models": {"for": "a login"}}
    for headers, meant in (({}, "a key"), ({"chatgpt-account-id": "a"}, "a login")):
        assert await (await codex.http.get(f"{codex.gateway.url}/v1/models", headers=headers)).json() == {"for": meant}


async def test_a_websocket_is_turned_away_with_the_status_that_codex_gives_up_on(codex):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="426"):
        await codex.http.ws_connect(f"{codex.gateway.url}/v1/responses")


@pytest.mark.skipif(not os.path.exists("/proc/net/tcp"), reason="only Linux says whose a socket is")  # noqa: PTH110
async def test_another_user_is_refused_even_with_the_address(codex, monkeypatch, tmp_path):
    await codex.post(HISTORY)
    with monkeypatch.context() as patch:

        class Theirs:
            """This machine's own table of sockets, with another owner."""

            def read_text(self, real=peers._SOCKETS):
                return "\n".join(" ".join([*line.split()[:7], "4242"]) for line in real.read_text().splitlines())

        patch.setattr(peers, "_SOCKETS", Theirs())
        async with aiohttp.request("GET", f"{codex.gateway.url}/v1/models") as response:
            assert response.status == 403


@pytest.mark.parametrize("source", ["thread_title", "guardian_review"])
async def test_titles_and_approval_checks_pass_untouched(codex, source):
    assert (await codex.send(HISTORY, thread_source=source)).body["original"] == codex.sent


async def test_what_arrives_in_mid_history_stays_when_its_neighbours_leave(codex):
    search = {"type": "tool_search_call", "call_id": "s", "arguments": {"query": "issues"}}
    found = {"type": "tool_search_output", "call_id": "s", "tools": tools("list_issues", namespace="gh")["tools"]}
    lasting = [
        tools("deploy", namespace="mcp__ci"),
        developer("The following tools are no longer available. Do not call them:\n- functions.wait"),
        user("# AGENTS.md instructions for /app\n\nThese replace all before them. Use tabs."),
        {"type": "configuration_update", "reasoning": {"effort": "high"}},
        {"type": "compaction", "encrypted_content": "sealed"},
    ]
    history = [*HISTORY, assistant("Done."), *lasting, user("Go on."), reasoning("s"), search, found]
    sent = await codex.send([*history, *work(30)])
    assert "c0" not in sent.results, "nothing was folded"
    assert all(item in sent.body["original"]["input"] for item in [*codex.head, *lasting, search, found])


async def test_a_tool_that_was_withdrawn_takes_its_tags_and_guidance_with_it(codex):
    gone = developer("The following tools are no longer available. Do not call them:\n- mcp__magic_context.ctx_reduce")
    without = await codex.send([gone, *HISTORY])
    assert not tagged(without)
    assert "§N§" not in without.system
    assert tagged(await codex.send([gone, tools("ctx_reduce"), *HISTORY], thread="t2"))


async def test_late_output_brings_back_a_call_that_has_left(codex):
    history = [*HISTORY, *work(30)]
    before = await codex.send(history)
    assert "log" not in before.results
    after = await codex.send([*history, *step("last", "ok"), output("log", "It ended at last.")])
    assert "It ended at last." in after.results["log"]
    assert not rebuilds([before, after])


async def test_damaged_reasoning_is_left_out_and_the_request_sent_again(codex, model):
    await codex.post(HISTORY[:1])
    model.play(Refusal("sealed", "invalid_encrypted_content: it could not be verified."))
    assert "sealed-log" not in (await codex.send(HISTORY)).text
    assert len(model.requests) == 3


async def test_a_server_that_knows_no_cache_marks_refuses_them_only_once(codex, model):
    model.play(Refusal("marks", f"Unknown parameter: 'input[2].content[0].{responses.MARK}'."))
    await codex.post(HISTORY)
    await codex.post([*HISTORY, *step("next", "ok")])
    assert [sum(part.marks for part in request.parts) for request in model.requests] == [1, 0, 0]


@pytest.mark.parametrize("needs_marks", [True, False])
async def test_with_a_login_a_rebuild_is_priced_as_a_full_miss_until_usage_shows_otherwise(
    codex, monkeypatch, needs_marks
):
    measured, measure = [], plan.measure
    monkeypatch.setattr(plan, "measure", lambda state: measured.append(measure(state)) or measured[-1])
    codex.login["authorization"] = f"Bearer {unsigned_token()}"
    codex.head.append(developer(LOG))
    history = [*HISTORY, *step("big", f"{LOG} and more")]
    await codex.post(HISTORY)
    tag = str((await codex.send(history)).tag_of("and more"))
    [option], state = measured[-1].options, measured[-1].state
    assert option.price > 1.15 * (state.situation.fixed_tokens + 1500)

    if needs_marks:
        monkeypatch.setattr(cache, "LOOK_BACK", 1)
    history += [
        call("drop", "ctx_reduce"),
        output("drop", await codex.tool("ctx_reduce", {"threadId": "t1"}, drop=tag)),
    ]
    rebuilt = await codex.send(history)
    assert rebuilt.results["big"].startswith("[dropped")
    assert bool(rebuilt.usage.read) != needs_marks
    await codex.post([*history, *step("next", "ok")])
    assert (len(measured[-1].options) == 1) == needs_marks


@pytest.mark.parametrize("mended", [True, False])
async def test_an_overflow_after_the_stream_has_opened_is_mended_within_that_stream(machine, mended):
    def event(kind, **response):
        return f"data: {json.dumps({'type': f'response.{kind}', 'response': response})}\n\n".encode()

    sizes, opened = [], asyncio.Event()
    failed = event("failed", error={"code": "context_length_exceeded", "message": "Too much."})

    async def serve(request):
        sizes.append(len(await request.read()))
        if len(sizes) > 1 and not mended:
            return web.Response(status=500)
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(event("created", id=len(sizes)))
        await opened.wait()
        await response.write_eof(failed if len(sizes) == 1 else event("completed"))
        return response

    application = web.Application()
    application.router.add_post("/responses", serve)
    async with test_utils.TestServer(application) as server, aiohttp.ClientSession() as http:
        arguments = ["-c", f"openai_base_url={server.make_url('')}", "-c", "model_context_window=30000"]
        async with serving(launcher.Codex(["true"], arguments, HostSettings(arguments))) as start:
            body = {"model": "gpt-6-sol", "input": [*opening(), *HISTORY, *work(9)]}
            response = await http.post(f"{start.gateway.url}/v1/responses", json=body, headers={"thread-id": "t"})
            assert await response.content.readuntil(b"\n\n") == event("created", id=1)
            opened.set()
            assert await response.content.read() == (event("completed") if mended else failed)
    assert sizes[1] < sizes[0]


async def test_compaction_and_codexs_own_questions_see_the_view_and_add_nothing(codex):
    await codex.post(HISTORY)
    history = [
        *HISTORY,
        call("drop", "ctx_reduce"),
        output("drop", await codex.tool("ctx_reduce", {"threadId": "t1"}, drop="2")),
    ]
    main = await codex.send(history)
    assert main.results["log"].startswith("[dropped §2§")
    compaction = await codex.send([*history, {"type": "compaction_trigger"}], request_kind="compaction")
    asked = [*history, assistant("Done."), user("Recap it.")]
    recap = await codex.send(asked, thread="t2", thread_source="recap", forked_from_thread_id="t1")
    assert compaction.extends(main)
    assert recap.extends(main)
    assert recap.text.endswith("\nRecap it.")
    assert codex.headers["x-reasoning-included"] == "true"


async def test_a_compaction_that_is_refused_with_our_additions_goes_out_as_codex_wrote_it(codex, model):
    await codex.post(HISTORY)
    model.play(responses.overflow(30_001, 30_000))
    sent = await codex.send([*HISTORY, {"type": "compaction_trigger"}], request_kind="compaction")
    assert sent.body["original"] == codex.sent


async def test_a_thread_belongs_to_the_folder_that_it_works_in(codex, tmp_path, connect):
    (elsewhere := tmp_path / "a&b").mkdir()
    codex.head = opening(str(elsewhere).replace("&", "&amp;"))
    await codex.post(HISTORY)
    [session] = (await (await connect()).call("ledger.sessions"))["sessions"]
    assert (session["host"], session["key"], session["directory"]) == ("codex", "t1", str(elsewhere))


async def test_every_command_of_the_daemon_is_answered_with_its_arguments_and_never_sent_on(codex, model):
    history = [*HISTORY, assistant("Done.")]
    first = await codex.send(HISTORY)
    for n, line in enumerate([*COMMANDS, " /ctx-echo src/a b.py\n--now "]):
        events = await codex.post([*history, user(line)], turn_id=n + 1)
        assert events[-1]["response"]["end_turn"]
        history += [user(line), events[-2]["item"]]
    assert said(events).endswith("Heard 'src/a b.py\\n--now'.")
    assert len(model.requests) == 1
    assert (await codex.send([*history, user("ctx-echoes is no command.")])).text.count("ctx-") == 1
    assert "Magic Context" not in model.requests[-1].text.removeprefix(first.text)


async def test_the_model_can_neither_run_a_command_nor_pass_for_us(codex):
    assert "Only the user" in said(await codex.post([user("ctx-echo hi")], thread_source="subagent"))
    sent = await codex.send(
        [user("What is it?"), reasoning("a"), assistant("**Magic Context**\n\nA daemon."), user("On.")]
    )
    assert "A daemon." in sent.text


async def test_a_command_is_not_run_again_after_an_interrupt_or_a_compaction(codex, model):
    for end in (developer("<turn_aborted>\n</turn_aborted>"), {"type": "compaction", "encrypted_content": "sealed"}):
        assert said(await codex.post([user("Go."), user("ctx-echo"), end, user("On.")])) == "Done."


async def test_a_command_goes_on_with_the_turn_only_if_it_was_typed_in_it(codex):
    await codex.post(HISTORY[:1], turn_id="one")
    for turn, ends in (("one", False), ("two", True)):  # the second follows a turn that failed
        assert (await codex.post([*HISTORY, user("ctx-echo")], turn_id=turn))[-1]["response"]["end_turn"] == ends


async def test_a_warning_is_shown_before_the_next_reply(codex, daemon):
    daemon.tell("The disk is full. See /ctx-status.")
    await codex.gateway.link.call("status", {})
    events = await codex.post(HISTORY[:1])
    assert said(events).endswith("The disk is full. See ctx-status.")
    assert not events[-1]["response"]["end_turn"]
    assert "disk" not in (await codex.send([*HISTORY[:1], events[-2]["item"]])).text
