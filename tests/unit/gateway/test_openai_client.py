"""Any harness on OpenAI's wires, as the official client is one."""

import json

import aiohttp
import openai
import pytest

from magic_context_adapters.ck_mc.launcher import AnyHarness
from magic_context_adapters.gateway.launcher import serving
from tests.conformance.support import rebuilds, tagged
from tests.rig.provider import WIRES
from tests.rig.request import Refusal
from tests.rig.script import SUMMARY, call

LOG = "a line of the log\n" * 300
SYSTEM = {"role": "system", "content": "You are an agent."}


class Agent:
    """The least that a harness does: it keeps its history, and runs `run` itself and our tools over MCP."""

    model_id = "gpt-6-sol"

    def __init__(self, start, model, stream):
        self.client = openai.AsyncOpenAI(base_url=start.env["OPENAI_BASE_URL"], api_key="sk-fake", max_retries=0)
        self.gateway, self.model, self.stream, self.history = start.gateway, model, stream, [SYSTEM]

    async def mcp(self, method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        async with aiohttp.request("POST", f"{self.gateway.url}/mcp", json=message) as response:
            return (await response.json())["result"]

    async def turn(self, text, *steps):
        listed = [{"name": "run", "inputSchema": {"type": "object"}}, *(await self.mcp("tools/list"))["tools"]]
        tools = [{"name": tool["name"], "parameters": tool["inputSchema"]} for tool in listed]
        before = len(self.model.requests)
        self.model.play(*steps)
        self.history.append({"role": "user", "content": text})
        while calls := await self.ask(tools):
            for key, name, arguments in calls:
                ours = name != "run" and await self.mcp("tools/call", name=name, arguments=json.loads(arguments))
                self.history.append(self.result(key, ours["content"][0]["text"] if ours else f"{key}\n{LOG}"))
        return self.model.requests[before:]


class OnChat(Agent):
    wire = "openai"

    async def ask(self, tools):
        asked = {"model": self.model_id, "messages": self.history}
        asked["tools"] = [{"type": "function", "function": tool} for tool in tools]
        answer = await self.client.chat.completions.create(**asked, stream=self.stream)
        said = [chunk async for chunk in answer][0].choices[0].delta if self.stream else answer.choices[0].message  # noqa: RUF015
        self.history.append(said.model_dump(exclude_none=True))
        return [(each.id, each.function.name, each.function.arguments) for each in said.tool_calls or ()]

    def result(self, key, text):
        return {"role": "tool", "tool_call_id": key, "content": text}


class OnResponses(Agent):
    wire = "responses"

    async def ask(self, tools):
        asked = {"model": self.model_id, "input": self.history, "store": False}
        asked["tools"] = [{"type": "function", **tool} for tool in tools]
        answer = await self.client.responses.create(**asked, stream=self.stream)
        output = ([event async for event in answer][-1].response if self.stream else answer).output
        self.history += [item.model_dump(exclude_none=True) for item in output]
        return [(item.call_id, item.name, item.arguments) for item in output if item.type == "function_call"]

    def result(self, key, text):
        return {"type": "function_call_output", "call_id": key, "output": text}


@pytest.fixture(params=["chat", "chat-streamed", "responses", "responses-streamed"])
async def agent(request, machine, model, monkeypatch, sandbox):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    async with serving(AnyHarness(["an-agent"])) as start:
        agent = (OnChat if "chat" in request.param else OnResponses)(start, model, "streamed" in request.param)
        async with agent.client:
            yield agent


unstreamed = pytest.mark.parametrize("agent", ["chat", "responses"], indirect=True)


async def test_a_dropped_result_comes_back_exactly(agent):
    first, second = call("run"), call("run")
    *before, after = await agent.turn(
        "Look.", [first, second], lambda request: call("ctx_reduce", drop=str(request.tag_of(first["id"])))
    )
    assert "ctx_reduce" in before[0].system
    assert not rebuilds(before)
    assert after.results[first["id"]].startswith("[dropped §")
    assert LOG in after.results[second["id"]]
    recovered = await agent.turn("And?", call("ctx_expand", tag=before[-1].tag_of(first["id"])))
    assert f"{first['id']}\n{LOG}" in recovered[-1].last_result
    assert not rebuilds([after, *recovered])


async def test_an_overflow_is_mended_unseen(agent, model):
    await agent.turn("Look.", *(call("run") for _ in range(8)))
    refused, retried = await agent.turn(
        "Sum up.", lambda request: WIRES[agent.wire].overflow(request.tokens, request.tokens - 3000)
    )
    assert retried.tokens < refused.tokens - 3000


@unstreamed
async def test_a_summary_is_made_with_the_harnesss_key(agent, model):
    await agent.turn("Look.", call("run"))
    [*_, last] = await agent.turn("The gist.", call("ctx_expand", tag=2, summarize=True, reasoning="Short."))
    assert SUMMARY in last.last_result
    assert model.side_requests[0].headers["authorization"] == "Bearer sk-fake"


@unstreamed
async def test_an_error_reaches_the_client_as_it_was(agent):
    with pytest.raises(openai.RateLimitError, match="Slow down"):
        await agent.turn("Look.", Refusal("busy", "Slow down.", 429))


@pytest.mark.parametrize("agent", ["responses"], indirect=True)
async def test_a_history_that_the_server_holds_is_left_alone(agent, model):
    asked = {"model": "gpt-6-sol", "tools": [{"type": "function", "name": "ctx_reduce"}]}
    await agent.client.responses.create(**asked, input="A prompt as a string.")
    await agent.client.responses.create(**asked, input=[{"role": "user", "content": "More."}], previous_response_id="r")
    assert [tagged(request) for request in model.requests] == [True, False]
