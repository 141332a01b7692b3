"""Passes an upstream response to the client as it arrives."""

import contextlib
from collections.abc import Callable

import aiohttp
from aiohttp import web

from magic_context_adapters.ck_mc import events
from magic_context_adapters.ck_mc.anthropic.reply import Reply, error_body, error_event
from magic_context_adapters.ck_mc.upstream import end_to_end


def refusal(status: int, message: str) -> web.Response:
    return web.Response(status=status, body=error_body(status, message), content_type="application/json")


async def whole(response: aiohttp.ClientResponse, reply: Reply) -> web.Response:
    body = await response.read()
    reply.read(body)
    if response.status >= 400 and not reply.error:
        reply.error = body[:2000].decode(errors="replace") or f"HTTP {response.status}"
    return web.Response(status=response.status, headers=end_to_end(response.headers.items()), body=body)


async def stream(
    client: web.Request, response: aiohttp.ClientResponse, reply: Reply, before_sending: Callable[[], None]
) -> web.StreamResponse:
    """`before_sending` runs when `reply` has taken in some events, and the client has not yet seen them.

    A stream that opens with an error is returned unsent, like any other error, so that it can be retried.
    """
    headers, splitter = end_to_end(response.headers.items()), events.Splitter()
    out = web.StreamResponse(headers=headers)
    with contextlib.suppress(ConnectionError):  # the client left
        while chunk := await _next_chunk(response):
            if complete := splitter.feed(chunk):
                for event in complete:
                    reply.read(events.data(event))
                if reply.error and not out.prepared:
                    return web.Response(headers=headers, body=b"".join(complete))
                before_sending()
                await out.prepare(client)
                await out.write(b"".join(complete))
        reply.read(events.data(bytes(splitter.rest)))  # some servers leave out the last blank line
        before_sending()
        broken = error_event("the model's server broke off in the middle of its answer. Try again.")
        await out.prepare(client)
        await out.write_eof(bytes(splitter.rest) if reply.finished else broken)
    return out


async def _next_chunk(response: aiohttp.ClientResponse) -> bytes:
    try:
        return await response.content.readany()
    except (aiohttp.ClientError, OSError):
        return b""
