"""The OpenAI Chat Completions wire: what it and its strictest imitators refuse, and how it answers."""

import json

from tests.rig.request import Refusal, Request, as_blocks

INSTRUCTING = ("system", "developer")


def _blocks(content):
    return [{"type": "image", **block["image_url"]} if "image_url" in block else block for block in as_blocks(content)]


def _message(message):
    content = _blocks(message.get("content") or None)
    if message["role"] == "tool":
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content}
        return {"role": "user", "content": [result]}
    if reasoning := message.get("reasoning_content"):
        content.insert(0, {"type": "thinking", "thinking": reasoning})
    for call in message.get("tool_calls") or []:
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        content.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return {"role": message["role"], "content": content}


def definition(tool):
    return {"name": tool["name"], "description": tool.get("description", ""), "input_schema": tool.get("parameters")}


def parse(body, headers):
    messages = body["messages"]
    prompted = messages[0]["role"] in INSTRUCTING
    translated = {
        "model": body["model"],
        "system": messages[0]["content"] if prompted else None,
        "tools": [definition(tool["function"]) for tool in body.get("tools") or []],
        "messages": [_message(message) for message in messages[prompted:]],
        "cache_control": {"type": "ephemeral"},  # this provider caches without being asked
        "original": body,
    }
    return Request(translated, headers)


def validate(request, system_messages=False):
    messages = request.body["original"]["messages"]
    seen, pending = set(), set()
    for index, message in enumerate(messages):
        role, calls = message["role"], message.get("tool_calls")
        if role == "tool":
            if message["tool_call_id"] not in pending:
                raise Refusal(
                    "orphan_result",
                    "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'",
                )
            pending.remove(message["tool_call_id"])
            continue
        if pending:
            break
        if role in INSTRUCTING and index and not system_messages:
            raise Refusal("bad_role", "System message must be at the beginning.")
        if calls == []:
            raise Refusal("empty_message", f"Invalid 'messages[{index}].tool_calls': empty array.")
        if not calls and not message.get("content"):
            raise Refusal("empty_message", f"the message at position {index} with role '{role}' must not be empty")
        pending = {call["id"] for call in calls or []}
        if pending & seen:
            raise Refusal("duplicate_id", f"Duplicate value for 'tool_call_id' in messages[{index}]")
        seen |= pending
    if pending:
        raise Refusal(
            "missing_result",
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
            f"'tool_call_id'. The following did not have response messages: {', '.join(sorted(pending))}",
        )
    if messages[-1]["role"] == "assistant":
        raise Refusal("trailing_assistant", "The last message must have role 'user' or 'tool'.")


def overflow(tokens, limit):
    return Refusal(
        "overflow",
        f"This model's maximum context length is {limit} tokens. However, your messages resulted in {tokens} tokens.",
    )


def error(refusal):
    kind = "invalid_request_error" if refusal.status < 500 else "server_error"
    code = "context_length_exceeded" if refusal.kind == "overflow" else None
    return {"error": {"message": str(refusal), "type": kind, "param": None, "code": code}}


def response(request, serial):
    def joined(kind):
        return "".join(block[kind] for block in request.reply if block["type"] == kind) or None

    calls = [
        {
            "id": call["id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": json.dumps(call["input"])},
        }
        for call in request.reply
        if call["type"] == "tool_use"
    ]
    message = {"role": "assistant", "content": joined("text"), "reasoning_content": joined("thinking")}
    if calls:
        message["tool_calls"] = [{"index": index, **call} for index, call in enumerate(calls)]
    return {
        "id": f"chatcmpl-{serial}",
        "object": "chat.completion",
        "created": 0,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {
            "prompt_tokens": request.tokens,
            "completion_tokens": request.usage.output,
            "total_tokens": request.tokens + request.usage.output,
            "prompt_tokens_details": {"cached_tokens": request.usage.read},
        },
    }


def stream(completion):
    [choice] = completion["choices"]
    chunk = completion | {"object": "chat.completion.chunk"}
    chunks = [
        chunk | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}], "usage": None},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
    ]
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
