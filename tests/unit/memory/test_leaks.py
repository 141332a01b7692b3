"""What must not reach another session or project, however it is cut or asked for."""

import base64
import json
import random

import pytest

PASSWORD = "zK9!vq27Lm"


async def test_a_neighbour_never_sees_a_facts_earlier_value(agent, neighbour, connect):
    await agent.call("workspace.create", name="shop", directories=[agent.client.directory, neighbour.client.directory])
    fact = {"subject": "gateway", "predicate": "port", "category": "CONSTRAINTS"}
    await agent.call("memory.add", **fact, object="zebra")
    new = await (await connect(name="other")).call("memory.add", **fact, object="okapi")

    async def seen(caller):
        answers = [
            await caller.tool("get_context", query="gateway port", include_history=True),
            await caller.tool("get_context"),
            await caller.call("memory.get", id=new["id"]),
            await caller.call("memory.list"),
            await caller.call("memory.conflicts"),
        ]
        return [json.dumps(answer) for answer in answers]

    assert all("zebra" in answer for answer in await seen(agent))
    answers = await seen(neighbour)
    assert not any("zebra" in answer for answer in answers) and all("okapi" in answer for answer in answers[:4])


def long_key():
    body = base64.encodebytes(random.Random(0).randbytes(9000)).decode()
    return f"-----BEGIN PGP PRIVATE KEY BLOCK-----\n{body}-----END PGP PRIVATE KEY BLOCK-----", body[-30:-10]


def output(text):
    call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "show"}}
    return [{"role": "assistant", "content": [call]}, {"role": "toolResult", "toolCallId": "c", "content": text}]


def login():
    arguments = {"host": "wombat", "password": PASSWORD}
    return [
        {"role": "assistant", "content": [{"type": "toolCall", "id": "c", "name": "login", "arguments": arguments}]}
    ]


@pytest.mark.parametrize(
    ("messages", "secret"),
    [
        (output(f"{'words ' * 300}password={PASSWORD} wombat {'words ' * 300}"), PASSWORD[-5:]),
        (output(long_key()[0] + " wombat"), long_key()[1]),
        (login(), PASSWORD),
    ],
    ids=["at an excerpt's edge", "the end of a long key", "named only by an argument"],
)
async def test_a_secret_in_another_session_is_masked_at_any_width(connect, agent, messages, secret):
    await (await connect(host="pi")).call("session.record", session="other", messages=messages)
    answers = [await agent.tool("ctx_search", query="wombat"), await agent.tool("get_context", query="wombat")]
    for width in (40, 48, 60, 200):
        answers.append(json.dumps(await agent.call("search.query", query="wombat", width=width)))
    assert all("wombat" in answer and secret not in answer for answer in answers)
