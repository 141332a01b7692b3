"""The Anthropic Messages wire: what it refuses, and how it answers."""

import itertools
import json
import re

from tests.rig.request import Refusal, Request, count_tokens

MAX_MARKS = 4


def _check_block(part):
    block = part.block
    inner = block["content"] if block.get("type") == "tool_result" else [block]
    for text in (b["text"] for b in inner if b.get("type") == "text"):
        if not text.strip():
            wanted = "contain non-whitespace text" if text else "be non-empty"
            raise Refusal("empty_text", f"{part.path}: text content blocks must {wanted}")
    if block.get("is_error") and not count_tokens(block):
        raise Refusal("empty_text", f"{part.path}: content cannot be empty if `is_error` is true")
    if block.get("type") == "tool_use" and not re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]):
        raise Refusal("bad_id", f"{part.path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")


def _check_pairs(parts):
    seen = set()
    pending = []
    for role, group in itertools.groupby(parts, lambda part: part.role):  # same-role messages merge
        turn = list(group)
        calls = []
        answered = []
        for part in turn:
            kind = part.block.get("type")
            if kind == "tool_use":
                if role != "assistant":
                    raise Refusal("misplaced", f"{part.path}: `tool_use` blocks can only be in `assistant` messages")
                if part.block["id"] in seen:
                    raise Refusal("duplicate_id", f"{part.path}: `tool_use` ids must be unique")
                seen.add(part.block["id"])
                calls.append(part.block["id"])
            elif kind == "tool_result":
                call = part.block["tool_use_id"]
                if role != "user":
                    raise Refusal("misplaced", f"{part.path}: `tool_result` blocks can only be in `user` messages")
                if call in answered:
                    raise Refusal("duplicate_id", f"{part.path}: each tool_use must have a single result: {call}")
                if call not in pending:
                    raise Refusal(
                        "orphan_result", f"{part.path}: unexpected `tool_use_id` found in `tool_result` blocks: {call}"
                    )
                answered.append(call)
        if missing := [call for call in pending if call not in answered]:
            raise Refusal(
                "missing_result",
                f"{turn[0].path}: `tool_use` ids were found without `tool_result` blocks immediately after: "
                + ", ".join(missing),
            )
        if any(part.block["type"] != "tool_result" for part in turn[: len(pending)]):
            raise Refusal(
                "misplaced",
                f"{turn[0].path}: Did not find {len(pending)} `tool_result` block(s) at the beginning of this message",
            )
        pending = calls


def _check_roles(messages, system_messages):
    if not messages or messages[0]["role"] != "user":
        raise Refusal("first_not_user", 'messages: first message must use the "user" role')
    for index, message in enumerate(messages):
        if message["role"] == "system" and system_messages:
            following = next((later["role"] for later in messages[index:] if later["role"] != "system"), None)
            if messages[index - 1]["role"] == "assistant" or following == "user":
                raise Refusal(
                    "misplaced",
                    f"messages.{index}: role 'system' must follow a 'user' message, "
                    "and precede an 'assistant' message or end the array",
                )
        elif message["role"] not in ("user", "assistant"):
            raise Refusal("bad_role", f"messages.{index}: role '{message['role']}' is not supported on this model")
        elif not message["content"]:
            raise Refusal("empty_message", f"messages.{index}: all messages must have non-empty content")
    if messages[-1]["role"] == "assistant":
        raise Refusal(
            "trailing_assistant",
            "This model does not support assistant message prefill. The conversation must end with a user message.",
        )


def parse(body, headers):
    return Request(body, headers)


def validate(request, system_messages=False):
    """Raise the Refusal that the real service would answer with, if any."""
    _check_roles(request.body["messages"], system_messages)
    for part in request.parts:
        _check_block(part)
    _check_pairs(request.parts)
    marks = sum(part.marks for part in request.parts) + bool(request.body.get("cache_control"))
    if marks > MAX_MARKS:
        raise Refusal(
            "cache_marks", f"A maximum of {MAX_MARKS} blocks with cache_control may be provided. Found {marks}."
        )


def overflow(tokens, limit):
    return Refusal("overflow", f"prompt is too long: {tokens} tokens > {limit} maximum")


def error(refusal):
    kinds = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}
    kind = kinds.get(refusal.status, "api_error" if refusal.status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": str(refusal)}}


def response(request, serial):
    return {
        "id": f"msg_{serial}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": request.reply,
        "stop_reason": "tool_use" if any(block["type"] == "tool_use" for block in request.reply) else "end_turn",
        "usage": {
            "input_tokens": request.usage.uncached,
            "cache_creation_input_tokens": request.usage.written,
            "cache_read_input_tokens": request.usage.read,
            "output_tokens": request.usage.output,
        },
    }


def _events(message):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            start = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            fields = ("thinking", "signature") if block["type"] == "thinking" else ("text",)
            start = {**block, **dict.fromkeys(fields, "")}
            deltas = [{"type": f"{name}_delta", name: block[name]} for name in fields]
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_stop"}


def stream(message):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
