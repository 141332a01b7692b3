"""Passes an upstream response to the client as it arrives."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

import aiohttp
from aiohttp import web

from magic_context_adapters.gateway import events
from magic_context_adapters.gateway.upstream import end_to_end
from magic_context_adapters.gateway.wire import Reply, Wire

_Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse[bool]


def refusal(wire: Wire, status: int, message: str) -> web.Response:
    body = wire.error_body(status, f"Magic Context: {message}")
    return web.Response(status=status, body=body, content_type="application/json")


async def untouched(client: web.Request, response: aiohttp.ClientResponse) -> web.StreamResponse:
    """For an endpoint whose format we do not know."""
    out = web.StreamResponse(status=response.status, headers=end_to_end(response.headers.items()))
    with contextlib.suppress(ConnectionError):  # the client left
        await out.prepare(client)
        async for chunk in _chunks(response):
            await out.write(chunk)
        _break_like(response, client)
    return out


async def websocket(client: web.Request, upstream: aiohttp.ClientWebSocketResponse[bool]) -> web.WebSocketResponse:
    """Passes messages both ways, as they are, until either side closes."""
    ours = web.WebSocketResponse(protocols=[upstream.protocol] if upstream.protocol else (), max_msg_size=0)

    async def pass_on(source: _Socket, sink: _Socket) -> None:
        with contextlib.suppress(ConnectionError):
            async for message in source:
                if message.type == aiohttp.WSMsgType.TEXT:
                    await sink.send_str(message.data)
                elif message.type == aiohttp.WSMsgType.BINARY:
                    await sink.send_bytes(message.data)
        broke = source.close_code in (None, 0, aiohttp.WSCloseCode.ABNORMAL_CLOSURE)  # that code cannot be sent
        await sink.close(code=aiohttp.WSCloseCode.INTERNAL_ERROR if broke else source.close_code or 0)

    async with upstream:
        await ours.prepare(client)
        await asyncio.gather(pass_on(ours, upstream), pass_on(upstream, ours))
    return ours


class Answer:
    """What the client gets for one request on a wire, from one attempt upstream or from two.

    An error that comes before any of the reply is withheld, so that the request can be mended and sent again.
    """

    def __init__(self, client: web.Request, wire: Wire) -> None:
        self._client, self._wire = client, wire
        self._stream = web.StreamResponse()
        self._unsent: web.Response | None = None

    @property
    def is_withheld(self) -> bool:
        return self._unsent is not None

    def hold(self, response: web.Response) -> None:
        """An open stream cannot take a whole body, so it keeps the error event that it was going to end with."""
        if not self._stream.prepared:
            self._unsent = response

    async def take(self, response: aiohttp.ClientResponse, reply: Reply, before_sending: Callable[[], None]) -> None:
        """`before_sending` runs when `reply` has taken in some events, and the client has not yet seen them."""
        reply.status = response.status
        if response.content_type == "text/event-stream" and response.status == 200:
            with contextlib.suppress(ConnectionError):  # the client left
                await self._take_events(response, reply, before_sending)
            return
        body = await response.read()
        reply.read(body)
        if response.status >= 400 and not reply.error:
            reply.error = body[:2000].decode(errors="replace") or f"HTTP {response.status}"
        self.hold(web.Response(status=response.status, headers=end_to_end(response.headers.items()), body=body))

    async def finish(self) -> web.StreamResponse:
        if self._unsent is not None and not self._stream.prepared:
            return self._unsent
        if self._unsent is not None and isinstance(self._unsent.body, bytes):
            with contextlib.suppress(ConnectionError):
                await self._stream.write_eof(self._unsent.body)
        return self._stream

    async def _take_events(
        self, response: aiohttp.ClientResponse, reply: Reply, before_sending: Callable[[], None]
    ) -> None:
        headers, splitter = end_to_end(response.headers.items()), events.Splitter()
        announced, committed = self._stream.prepared, False
        if not announced:
            self._stream = web.StreamResponse(headers=headers)
            self._stream.headers.update(self._wire.reply_headers)
        self._unsent = None
        async for chunk in _chunks(response):
            batch = []
            for event in splitter.feed(chunk):
                reply.read(events.data(event))
                if reply.begun or reply.error or not announced:
                    batch.append(event)
            if reply.error and not committed:
                self._unsent = web.Response(headers=headers, body=b"".join(batch))
                return
            if batch:
                before_sending()
                committed = reply.begun
                await self._stream.prepare(self._client)
                await self._stream.write(b"".join(batch))
        reply.read(events.data(bytes(splitter.rest)))  # some servers leave out the last blank line
        before_sending()
        await self._stream.prepare(self._client)
        if self._wire.broken_off and not reply.finished:
            await self._stream.write(self._wire.broken_off)
        else:
            await self._stream.write(bytes(splitter.rest))
            if not reply.finished:
                _break_like(response, self._client)


async def _chunks(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    with contextlib.suppress(aiohttp.ClientError, OSError):
        async for chunk in response.content.iter_any():
            yield chunk


def _break_like(response: aiohttp.ClientResponse, client: web.Request) -> None:
    """A body that was cut off must not reach the client as a whole one."""
    if response.content.exception() and client.transport:
        client.transport.close()
