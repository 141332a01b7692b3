"""One request to an OpenAI-compatible or Anthropic server."""

import json
import re
from typing import Any

from magic_context.config.background import Endpoint
from magic_context.models.attempts import Completion, Miss, hint_in_headers, hint_in_text
from magic_context.transcript.message import Json, Usage
from magic_context.transcript.text import shorten

_LIMIT_REFUSED = re.compile(r"HTTP 4(?:00|13|22): .*(?:token|context|length)", re.IGNORECASE)
_REMEDIES = {
    401: " Check side_calls.endpoint.api_key.",
    403: " Check side_calls.endpoint.api_key.",
    404: " Check side_calls.endpoint.url and model.",
}


async def complete(
    endpoint: Endpoint, model: str, system: str, prompt: str, limits: tuple[int, int], now: float
) -> Completion:
    """`limits` are on the output, with room for reasoning and without. A small model or window refuses the first."""
    try:
        return await _ask(endpoint, model, system, prompt, limits[0], now)
    except Miss as miss:
        if not _LIMIT_REFUSED.match(str(miss)):
            raise
    return await _ask(endpoint, model, system, prompt, limits[1], now)


async def _ask(endpoint: Endpoint, model: str, system: str, prompt: str, max_tokens: int, now: float) -> Completion:
    body: Json = {"model": model, "max_tokens": max_tokens, "messages": [{"role": "user", "content": prompt}]}
    if endpoint.api == "anthropic":
        body |= {"system": system} if system else {}
    elif system:
        body["messages"].insert(0, {"role": "system", "content": system})
    try:
        reply = await _post(endpoint, body, now)
    except Miss as miss:
        if "max_completion_tokens" not in str(miss):
            raise
        # OpenAI's reasoning models insist on this name, which many other servers silently ignore.
        body["max_completion_tokens"] = body.pop("max_tokens")
        reply = await _post(endpoint, body, now)
    try:
        return (_anthropic if endpoint.api == "anthropic" else _openai)(json.loads(reply), model)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        why = f"The answer is not in the {endpoint.api} format. Check side_calls.endpoint.url and api."
        raise Miss(why, billed=True) from error


def address(endpoint: Endpoint) -> str:
    """People give the server, the server with /v1, or the whole address."""
    path = "/messages" if endpoint.api == "anthropic" else "/chat/completions"
    base, mark, query = (endpoint.url or "").partition("?")  # Azure takes its API version there
    base = base.rstrip("/").removesuffix(path)
    versioned = base.endswith("/v1") or (endpoint.api == "openai" and base.count("/") > 2)
    return base + ("" if versioned else "/v1") + path + mark + query


def _headers(endpoint: Endpoint, key: str) -> dict[str, str]:
    if endpoint.api == "anthropic":
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})
    return {"Authorization": f"Bearer {key}"} if key else {}


async def _post(endpoint: Endpoint, body: Json, now: float) -> str:
    import aiohttp

    key = (endpoint.api_key or "").strip()
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as http,  # the caller sets the deadline
            http.post(address(endpoint), json=body, headers=_headers(endpoint, key), allow_redirects=False) as response,
        ):
            text = await response.text("utf-8", "replace")
    except (aiohttp.ClientConnectorError, ValueError) as error:
        raise Miss("The server cannot be reached. Start it, or check side_calls.endpoint.url.", passing=True) from error
    except aiohttp.ClientError as error:
        raise Miss("The server broke off its answer.", passing=True, billed=True) from error
    if response.status == 200:
        return text
    said = _complaint(text.replace(key, "…") if key else text)
    wait = hint_in_headers(response.headers, now)
    raise Miss(
        f"HTTP {response.status}: {said}{_REMEDIES.get(response.status, '')}",
        passing=response.status in (408, 409, 429) or response.status >= 500,
        wait=hint_in_text(said) if wait is None else wait,
    )


def _complaint(text: str) -> str:
    try:
        return shorten(json.loads(text)["error"]["message"], 300)
    except (ValueError, LookupError, TypeError, AttributeError):
        return shorten(text, 300)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content or () if block.get("type") == "text")


def _count(usage: Json | None, name: str) -> int:
    return max(0, int((usage or {}).get(name) or 0))


def _openai(reply: Json, model: str) -> Completion:
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    prompt = _count(usage, "prompt_tokens")
    cached = min(prompt, _count(usage.get("prompt_tokens_details"), "cached_tokens"))
    used = Usage(prompt - cached, cached, 0, _count(usage, "completion_tokens"))
    return Completion(_text(choice["message"].get("content")), model, used, choice.get("finish_reason") == "length")


def _anthropic(reply: Json, model: str) -> Completion:
    names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
    used = Usage(*(_count(reply.get("usage"), name) for name in names))
    return Completion(_text(reply["content"]), model, used, reply.get("stop_reason") == "max_tokens")
