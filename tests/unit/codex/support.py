"""Responses items and rollouts, shaped as Codex shapes them."""

import json
from datetime import UTC, datetime, timedelta

from tests.rig.sandbox import write

NOTES = "internal_chat_message_metadata_passthrough"
OURS = "mcp__magic_context"
START = datetime(2026, 5, 1, tzinfo=UTC)


def message(role, *texts, kinds=None):
    kind = "output_text" if role == "assistant" else "input_text"
    item = {"type": "message", "role": role, "content": [{"type": kind, "text": text} for text in texts]}
    return item | ({NOTES: {"content_item_kinds": kinds}} if kinds else {})


def user(*texts, **notes):
    return message("user", *texts, **notes)


def developer(*texts, **notes):
    return message("developer", *texts, **notes)


def assistant(text):
    return message("assistant", text)


def reasoning(name):
    return {"type": "reasoning", "id": f"rs_{name}", "summary": [], "encrypted_content": f"sealed-{name}"}


def call(name, tool="exec_command", **arguments):
    item = {"type": "function_call", "id": f"fc_{name}", "call_id": name, "name": tool}
    return item | {"arguments": json.dumps(arguments)} | ({"namespace": OURS} if tool.startswith("ctx_") else {})


def script(name, source):
    return {"type": "custom_tool_call", "id": f"ctc_{name}", "call_id": name, "name": "exec", "input": source}


def output(name, *texts, kind="function_call_output"):
    content = texts[0] if len(texts) == 1 else [{"type": "input_text", "text": text} for text in texts]
    return {"type": kind, "call_id": name, "output": content}


def step(name, text):
    return [reasoning(name), call(name, cmd=f"make {name}"), output(name, text)]


def tools(*names, namespace=OURS):
    inner = [{"type": "function", "name": name, "parameters": {"type": "object"}} for name in names]
    listed = [{"type": "namespace", "name": namespace, "tools": inner}]
    return {"type": "additional_tools", "role": "developer", "tools": listed}


def opening(directory=""):
    where = f"<environment_context>\n<cwd>{directory}</cwd>\n</environment_context>"
    return [
        tools("ctx_reduce", "ctx_expand"),
        developer("You are Codex."),
        user("# AGENTS.md instructions for /app\n\nBe terse.", where),
    ]


def rollout(home, thread, rows, *, when=START, first=0, **meta):
    """A row is an item, or a pair of a type and a payload. Each comes a second after the last."""
    pairs = [
        ("session_meta", {"id": thread} | meta),
        *(r if isinstance(r, tuple) else ("response_item", r) for r in rows),
    ]
    lines = (
        {"timestamp": (when + timedelta(seconds=n)).isoformat(), "ordinal": first + n, "type": kind, "payload": payload}
        for n, (kind, payload) in enumerate(pairs)
    )
    path = home / f".codex/sessions/{when:%Y/%m/%d}/rollout-{when:%Y-%m-%dT%H-%M-%S}-{thread}.jsonl"
    return write(path, "".join(json.dumps(line) + "\n" for line in lines))
