"""A connection over a real socket pair, with the daemon in this process."""

import asyncio
import json
import socket

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from magic_context.errors import UserError
from magic_context.rpc import frames, table
from magic_context.server import channel


class Anything(msgspec.Struct):
    value: object = None


class Wire:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    def send(self, **message):
        self.writer.write(frames.encode(message))

    def raw(self, body):
        self.writer.write(b"content-length: %d\r\n\r\n%b" % (len(body), body))

    async def receive(self):
        body = await asyncio.wait_for(frames.read(self.reader), 60)
        return body and json.loads(body)


@pytest.fixture
async def wire(daemon, monkeypatch):
    async def echo(daemon, client, params):
        return params.value

    async def ask(daemon, client, params):
        try:
            return await client.peer.request("question", {})
        except (UserError, ConnectionError) as error:
            return type(error).__name__

    for handler in (echo, ask):
        monkeypatch.setitem(table.METHODS, handler.__name__, table.Method(handler, Anything))
    ours, theirs = socket.socketpair()
    daemon.spawn(channel.Channel(daemon, *await asyncio.open_unix_connection(sock=theirs)).serve(), "channel")
    wire = Wire(*await asyncio.open_unix_connection(sock=ours))
    yield wire
    wire.writer.close()


async def test_values_pass_unchanged_and_in_order(wire):
    values = [{"jsonrpc": "2.0", "id": 1, "from": None, "a-b": "é😀"}, None, "x" * 300_000]
    wire.send(method="echo")  # a notification gets no answer
    for number, value in enumerate(values):
        wire.send(id=number, method="echo", params={"value": value})
    assert [(await wire.receive())["result"] for _ in values] == values


@pytest.mark.parametrize("padding", ["", "x" * 100_000], ids=["small", "large"])
async def test_a_lone_surrogate_is_replaced(wire, padding):
    wire.send(id=1, method="echo", params={"value": padding + "a\ud83d 😀 \ud83d😀 \ude00 \\ud83d \\\ud83d"})
    assert (await wire.receive())["result"] == padding + "a\ufffd 😀 \ufffd😀 \ufffd \\ud83d \\\ufffd"


async def test_a_bad_message_is_refused_and_the_next_is_served(wire, monkeypatch):
    monkeypatch.setattr(frames, "MAX_BYTES", 500_000)
    start = b'{"jsonrpc":"2.0","id":7,"method":"echo","params":'
    for body, key, code in (
        (b"{nope", None, -32700),
        (b"", None, -32700),
        (b"[1]", None, -32600),
        (b'{"id":[],"method":"echo"}', None, -32600),
        (b'{"id":7}', 7, -32600),
        (b'{"id":7,"method":"nothing"}', 7, -32601),
        (start + b"[1]}", 7, -32602),
        (start + b"[" * 200_000, 7, -32700),
        (start + b" " * 600_000, 7, -32600),
    ):
        wire.raw(body)
        reply = await wire.receive()
        assert (reply["id"], reply["error"]["code"]) == (key, code)
    wire.send(id=8, method="echo")
    assert (await wire.receive())["id"] == 8


async def test_a_missing_header_is_explained_instead_of_stalling(wire):
    wire.writer.write(b'{"jsonrpc":"2.0","id":1,"method":"status"}\n')
    assert "Content-Length" in (await wire.receive())["error"]["message"]
    assert await wire.receive() is None


async def test_too_many_open_requests_are_refused(wire, monkeypatch):
    monkeypatch.setattr(channel, "MAX_IN_FLIGHT", 1)
    wire.send(id=1, method="ask")
    await wire.receive()
    wire.send(id=2, method="echo")
    assert "Wait for some answers" in (await wire.receive())["error"]["message"]


async def test_the_daemon_asks_back(wire):
    for answer, result in (({"result": 5}, 5), ({"error": {"code": 1, "message": "no"}}, "UserError")):
        wire.send(id=1, method="ask")
        wire.send(id=(await wire.receive())["id"], **answer)
        assert (await wire.receive())["result"] == result


async def test_a_cancel_travels_on_to_the_client(wire):
    wire.send(id=1, method="ask")
    question = await wire.receive()
    wire.send(method="$/cancelRequest", params={"id": 1})
    assert (await wire.receive())["params"] == {"id": question["id"]}
    assert (await wire.receive())["error"]["code"] == -32800


async def test_a_client_that_leaves_fails_its_questions_and_still_gets_its_answers(wire, daemon):
    wire.send(id=1, method="ask")
    await wire.receive()
    assert len(daemon.clients) == 1
    wire.writer.write_eof()
    assert (await wire.receive())["result"] == "ConnectionError"
    assert await wire.receive() is None
    assert not daemon.clients


pieces = st.sampled_from([b"Content-Length: ", b"2", b"9" * 12, b"-1", b"\r\n", b"\n", b"{}", b"\xff", b"X: y"])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.binary(max_size=8), max_size=3), st.lists(pieces, max_size=10))
def test_whole_frames_are_read_whatever_follows_them(bodies, noise):
    async def read_all():
        reader, found = asyncio.StreamReader(), []
        reader.feed_data(b"".join([*(b"Content-Length: %d\r\n\r\n%b" % (len(b), b) for b in bodies), *noise]))
        reader.feed_eof()
        try:
            while (body := await frames.read(reader)) is not None:
                found.append(body)
        except frames.BadFrame:
            pass
        return found

    loop = asyncio.new_event_loop()
    try:
        assert loop.run_until_complete(read_all())[: len(bodies)] == bodies
    finally:
        loop.close()
