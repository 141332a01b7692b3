"""Anthropic messages and responses, shaped as Claude Code and its provider shape them."""

import json

from aiohttp import web

KEY = "sk-ant-api03-not-a-real-key"
MARK = {"type": "ephemeral"}
OURS = "mcp__magic-context__"
INSTRUCTIONS = "<system-reminder>\nCodebase and user instructions are shown below.\nBe terse.\n</system-reminder>"


def reminder(words):
    return f"<system-reminder>\n{words}\n</system-reminder>"


def queued(prompt):
    """A prompt that was typed while the agent worked."""
    return f"The user sent a new message while you were working:\n{prompt}\n\nThis is how Claude Code surfaces them."


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def thinking():
    return {"type": "thinking", "thinking": "", "signature": "signed"}


def use(call_id, name="Bash", **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def result(call_id, content, **fields):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **fields}


def _message(role):
    return lambda *content: {"role": role, "content": [text(c) if isinstance(c, str) else c for c in content]}


user, assistant, system = _message("user"), _message("assistant"), _message("system")


def step(call_id, output):
    return [assistant(thinking(), use(call_id, command=f"cat {call_id}")), user(result(call_id, output))]


def body(messages, **fields):
    names = ("Bash", f"{OURS}ctx_reduce", f"{OURS}ctx_expand")
    return {
        "model": "claude-opus-5-6",
        "max_tokens": 8000,
        "stream": True,
        "system": [text("You are an agent.", cache_control=MARK), text("Work well.", cache_control=MARK)],
        "tools": [{"name": name, "input_schema": {"type": "object"}} for name in names],
        "messages": messages,
    } | fields


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def events(*content):
    yield event("message_start", message={"usage": {"input_tokens": 70, "cache_read_input_tokens": 500}})
    for index, block in enumerate(content):
        yield event("content_block_start", index=index, content_block=text("") if isinstance(block, str) else block)
        if isinstance(block, str):
            yield event("content_block_delta", index=index, delta={"type": "text_delta", "text": block})
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta={}, usage={"output_tokens": 9})
    yield event("message_stop")


async def opened(request, **headers):
    response = web.StreamResponse(headers={"content-type": "text/event-stream", **headers})
    await response.prepare(request)
    return response


def answer(*content):
    async def handler(request):
        return web.Response(body=b"".join(events(*content)), content_type="text/event-stream")

    return handler


def failure(status, message, **headers):
    async def handler(request):
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
        return web.json_response(error, status=status, headers=headers)

    return handler
