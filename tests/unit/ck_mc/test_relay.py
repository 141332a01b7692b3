"""The gateway as a pipe: what passes unchanged, and what is refused."""

import asyncio
import gzip
import json
import socket

import aiohttp
import pytest
from aiohttp import web

from magic_context.errors import UserError
from magic_context_adapters.gateway import server
from magic_context_adapters.gateway.upstream import Upstream
from tests.rig.provider import zstd
from tests.unit.ck_mc.support import KEY, body, event, events, failure, opened, user

HELLO = [user("Hello.")]


async def message_of(response):
    return (await response.json())["error"]["message"]


async def test_events_pass_unchanged_as_they_arrive(bench):
    seen = asyncio.Event()
    first, *rest = [*events("Hi"), b": bye\n\n"]
    rest.insert(0, event("ping") + event("safeguard_results", verdict={"new": [1]}))

    async def slowly(request):
        response = await opened(request, **{"anthropic-ratelimit-unified-status": "allowed"})
        await response.write(first)
        await seen.wait()
        await response.write_eof(b"".join(rest))
        return response

    bench.model.script.append(slowly)
    async with await bench.post(HELLO, headers={"anthropic-beta": "a,b", "x-new": "1"}, safeguards=[7]) as response:
        assert await response.content.readuntil(b"\n\n") == first
        seen.set()
        assert await response.content.read() == b"".join(rest)
        assert response.headers["anthropic-ratelimit-unified-status"] == "allowed"
    [request] = bench.model.requests
    assert request.path_qs == "/base/v1/messages?beta=true"
    assert [request.headers[name] for name in ("x-api-key", "anthropic-beta", "x-new")] == [KEY, "a,b", "1"]
    assert bench.model.last["safeguards"] == [7]


async def test_an_error_keeps_its_status_wording_and_retry_hints(bench):
    bench.model.script.append(failure(429, "Too many tokens.", **{"retry-after": "7", "x-should-retry": "true"}))
    response = await bench.post(HELLO)
    assert (response.status, await message_of(response)) == (429, "Too many tokens.")
    assert (response.headers["retry-after"], response.headers["x-should-retry"]) == ("7", "true")
    assert len(bench.model.requests) == 1


@pytest.mark.parametrize("before", [b"", event("ping")])
async def test_an_error_inside_a_stream_passes_as_it_is(bench, before):
    sent = before + event("error", error={"type": "overloaded_error", "message": "Overloaded"})

    async def overloaded(request):
        return web.Response(body=sent, content_type="text/event-stream")

    bench.model.script.append(overloaded)
    response = await bench.post(HELLO)
    assert (response.status, response.content_type, await response.read()) == (200, "text/event-stream", sent)


async def test_compressed_and_unstreamed_bodies_pass(bench):
    whole = {"type": "message", "content": [{"type": "text", "text": "Hi"}], "usage": {"input_tokens": 5}, "new": 1}

    async def zipped(request):
        headers = {"content-encoding": "gzip", "content-type": "application/json"}
        return web.Response(body=gzip.compress(json.dumps(whole).encode()), headers=headers)

    bench.model.script.append(zipped)
    data = gzip.compress(json.dumps(body(HELLO, stream=False)).encode())
    assert await (await bench.post(data, headers={"content-encoding": "gzip"})).json() == whole
    assert "§1§ Hello." in bench.model.raw[-1].decode()


async def test_a_large_body_in_zstd_is_read(bench):
    data = b" " * 40_000_000
    await bench.http.post(f"{bench.gateway.url}/v1/x", data=zstd.compress(data), headers={"content-encoding": "zstd"})
    assert bench.model.raw == [data]


async def test_leaving_cancels_the_request_upstream(bench):
    cancelled = asyncio.Event()

    async def endless(request):
        response = await opened(request)
        await response.write(event("ping"))
        try:
            await asyncio.Future()
        finally:
            cancelled.set()

    bench.model.script.append(endless)
    response = await bench.post(HELLO)
    await response.content.readany()
    response.close()
    await asyncio.wait_for(cancelled.wait(), 30)


async def test_eight_streams_are_open_at_once(bench):
    barrier = asyncio.Barrier(8)

    async def together(request):
        response = await opened(request)
        await barrier.wait()
        await response.write_eof(b"".join(events("Hi")))
        return response

    bench.model.script.extend([together] * 8)
    async with asyncio.timeout(60):
        await asyncio.gather(*(bench.send(HELLO, agent=f"a{n}", kind="subagent") for n in range(8)))


@pytest.mark.parametrize("ending", ["abort", "close"])
async def test_a_broken_stream_ends_with_a_whole_error_event(bench, ending):
    first, second, *_ = events("Hi")
    seen = asyncio.Event()

    async def broken(request):
        response = await opened(request)
        await response.write(first + second[:40])
        await seen.wait()
        if ending == "abort":
            request.transport.abort()
        return response

    bench.model.script.append(broken)
    response = await bench.post(HELLO)
    assert await response.content.readuntil(b"\n\n") == first
    seen.set()
    name, data = (await response.content.read()).decode().removesuffix("\n\n").split("\n")
    assert name == "event: error"
    assert "broke off" in json.loads(data.removeprefix("data: "))["error"]["message"]


@pytest.mark.parametrize("path", ["/v1/complete", "/v1/sessions/s1/events", "/direct/v1/messages"])
async def test_a_stream_on_another_endpoint_passes_byte_for_byte(bench, path):
    sent = b'event: completion\ndata: {"completion": "Hi"}\n\ndata: no blank line after this'

    async def other(request):
        return web.Response(body=sent, content_type="text/event-stream")

    bench.model.script.append(other)
    assert await (await bench.http.post(bench.gateway.url + path, data=b"{}")).read() == sent


async def test_a_body_that_breaks_on_another_endpoint_breaks_for_the_client(bench):
    seen = asyncio.Event()

    async def broken(request):
        response = await opened(request)
        await response.write(b"data: half")
        await seen.wait()
        request.transport.abort()
        return response

    bench.model.script.append(broken)
    response = await bench.http.get(f"{bench.gateway.url}/v1/files/f1/content")
    assert await response.content.readexactly(10) == b"data: half"
    seen.set()
    with pytest.raises(aiohttp.ClientPayloadError):
        await response.read()


async def test_a_websocket_is_relayed_both_ways_and_follows_no_redirect(bench):
    async def shout(request):
        socket = web.WebSocketResponse(protocols=["realtime"])
        await socket.prepare(request)
        await socket.send_bytes((await socket.receive_str()).upper().encode())
        await socket.close(code=4001)
        return socket

    bench.model.script.extend([shout, failure(401, "Who?"), failure(307, "Moved.", location=f"{bench.model.url}/x")])
    url = f"{bench.gateway.url}/v1/realtime"
    async with bench.http.ws_connect(url, protocols=["old", "realtime"], headers={"x-api-key": KEY}) as client:
        await client.send_str("hello")
        assert (client.protocol, await client.receive_bytes()) == ("realtime", b"HELLO")
        assert (await client.receive()).data == 4001
    assert bench.model.requests[0].headers["x-api-key"] == KEY
    for status in ("401", "502"):
        with pytest.raises(aiohttp.WSServerHandshakeError, match=status):
            await bench.http.ws_connect(url)
    assert len(bench.model.requests) == 3


async def test_an_upstream_that_is_down_is_named(bench):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unused.getsockname()[1]}"
        upstream = Upstream(address.replace("//", "//me:secret@"), {}, "BASE_URL")
        async with bench.new_gateway(upstream) as bench.gateway:
            response = await bench.post(HELLO)
        await upstream.close()
    assert response.status == 502
    assert f"no answer from {address}:" in await message_of(response)


async def test_a_redirect_is_not_followed(bench):
    bench.model.script.append(failure(307, "Moved.", location=f"{bench.model.url}/elsewhere"))
    response = await bench.http.post(f"{bench.gateway.url}/v1/messages", data=b"{}", allow_redirects=False)
    assert (response.status, len(bench.model.requests)) == (307, 1)


async def test_strangers_are_refused_and_nothing_is_forwarded(bench):
    url = bench.gateway.url
    root = url.rpartition("/")[0]
    for target, headers, status, words in [
        (f"{root}/v1/messages", {}, 404, "no gateway at this path"),
        (f"{url[:-1]}x/v1/messages", {}, 404, "no gateway at this path"),
        (f"{url}x/v1/messages", {}, 404, "no gateway at this path"),
        (f"{url}/v1/messages", {"Host": "foreign.example"}, 403, "this machine only"),
        (f"{url}/mcp", {"Origin": "https://foreign.example"}, 403, "no web page"),
    ]:
        response = await bench.http.post(target, json=body(HELLO), headers=headers)
        assert response.status == status
        assert words in await message_of(response)
    assert not bench.model.requests


async def test_an_oversized_body_is_refused_whether_or_not_it_says_so(bench, monkeypatch):
    async def chunks():
        yield b" " * 2**21

    monkeypatch.setattr(server, "MAX_BODY", 2**20)
    async with bench.new_gateway() as small:
        for data in (aiohttp.BytesPayload(b" " * (2**20 + 1)), chunks()):
            response = await bench.http.post(f"{small.url}/v1/messages", data=data)
            assert response.status == 413
            assert "over 1 MB" in await message_of(response)
    assert not bench.model.requests


async def test_what_is_not_a_conversation_goes_out_byte_for_byte(bench):
    odd = [b"not json", b"[]", b'{"messages": [7]}', b'{"messages": []}', b"[" * 100_000]
    for data in odd:
        await bench.post(data)
    other_program = json.dumps(body(HELLO), indent=1).encode()
    await bench.post(other_program, session="", kind="")
    title = json.dumps(body(HELLO, tools=[]), indent=1).encode()
    await bench.post(title, kind="auxiliary")
    for path in ("/v1/messages/count_tokens", "/direct/v1/messages"):
        await bench.http.post(bench.gateway.url + path, data=other_program, headers={"x-claude-code-session-id": "s"})
    assert bench.model.raw == [*odd, other_program, title, other_program, other_program]
    assert [request.path for request in bench.model.requests[-2:]] == [
        "/base/v1/messages/count_tokens",
        "/base/v1/messages",
    ]


async def test_the_hosts_proxy_is_used_unless_the_upstream_is_exempt(model):
    for exempt, target in (("other.example", f"{model.url}/x"), ("other.example 127.0.0.1", "/x")):
        upstream = Upstream(model.url, {"HTTPS_PROXY": model.url, "NO_PROXY": exempt}, "BASE_URL")
        (await upstream.send("GET", "/x", [], b"")).close()
        await upstream.close()
        assert model.requests[-1].raw_path == target


@pytest.mark.parametrize("address", ["localhost:4000", "ftp://127.0.0.1", "http://[", "http://"])
def test_a_base_url_that_is_no_address_is_explained(address):
    with pytest.raises(UserError, match="ANTHROPIC_BASE_URL"):
        Upstream(address, {}, "ANTHROPIC_BASE_URL")
