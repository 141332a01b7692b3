"""The daemon's own model calls, made with the API key that the host itself is sending."""

import time
from dataclasses import dataclass

from magic_context.errors import UserError
from magic_context.models.attempts import hint_in_headers
from magic_context.transcript.message import Json
from magic_context_adapters.gateway.upstream import NO_ANSWER, Headers, Upstream
from magic_context_adapters.gateway.wire import Wire


@dataclass(frozen=True)
class Login:
    """How a conversation reaches its model. It is kept in memory only."""

    wire: Wire
    upstream: Upstream
    target: str  # with its query, where Azure takes the version of its API
    model: Json
    key: Headers  # empty for a subscription


async def complete(login: Login, params: Json) -> Json:
    """Answers `model.complete`."""
    if not login.key:
        raise UserError("This host has no API key, and a subscription login is never used for side calls.")
    wire, upstream, own = login.wire, login.upstream, login.model["provider"]
    provider, _, model = (params.get("model") or f"{own}/{login.model['id']}").partition("/")
    if provider != own:
        raise UserError(f"This host cannot call {provider}/{model}. Name an {own}/ model, or an endpoint.")
    # Providers count reasoning as output. What the host itself asks for is known to be allowed.
    limit = params["max_tokens"] + params.get("reasoning_tokens", 0)
    body = wire.side_call(model, params["system"], params["prompt"], min(limit, login.model["max_output"] or limit))
    reply = wire.reply()
    try:
        async with await upstream.send("POST", login.target, login.key, body) as response:
            reply.read(await response.read())
    except NO_ANSWER as error:
        raise UserError(f"502: {upstream.explain(error)}") from error
    if response.status != 200 or reply.error:
        wait = hint_in_headers(response.headers, time.time())
        hint = "" if wait is None else f" (retry in {wait:.0f}s)"
        raise UserError(f"{upstream.name} answered {response.status}{hint}: {reply.error or response.reason}")
    return {"text": reply.text, "model": f"{own}/{model}", "usage": reply.usage, "truncated": reply.truncated}
