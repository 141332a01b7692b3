"""Reads a Claude Code transcript or a Codex rollout as Pi messages. The host's own summaries are left out.

Their tools become Pi's, so that the recording can be replayed through Pi. The adapters' readers keep each host's own.
"""

import json
import re
import shlex

NOT_CONVERSATION = ("isSidechain", "isMeta", "isCompactSummary")
LINE_NUMBER = re.compile(r"^ *\d+[→\t]", re.MULTILINE)
REMINDER = re.compile(r"\s*<system-reminder>.*?</system-reminder>\s*", re.DOTALL)
HEADER_FIELDS = "Chunk ID|Wall time|Original token count|Total output lines|Exit code|Process "
EXEC_HEADER = re.compile(rf"\A(?:(?:{HEADER_FIELDS})[^\n]*\n)+Output:\n")
FAILED = re.compile(r"^(?:Process exited with code|Exit code:) [1-9]", re.MULTILINE)
PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n", re.MULTILINE)


def _text(content):
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content or [])


def _said(role, text, **more):
    return {"role": role, "content": [{"type": "text", "text": text}], **more}


def _result(ident, text, failed):
    return _said("toolResult", text.strip() or "(no output)", toolCallId=ident, isError=failed)


def _call(ident, name, arguments):
    return {"type": "toolCall", "id": ident, "name": name, "arguments": arguments}


def _claude_call(name, given):
    match name, given:
        case "Read", {"file_path": path}:
            return "read", {"path": path, **{k: given[k] for k in ("offset", "limit") if isinstance(given.get(k), int)}}
        case "Write", {"file_path": path, "content": content}:
            return "write", {"path": path, "content": content}
        case "Edit", {"file_path": path, "old_string": old, "new_string": new}:
            return "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}
        case "Bash", {"command": command}:
            return "bash", {"command": command}
        case "Grep" | "Glob", {"pattern": pattern}:
            return "bash", {"command": shlex.join(["rg" if name == "Grep" else "fd", pattern, given.get("path", ".")])}
    return name, given


def from_claude_code(rows):
    messages = []
    replies = {}
    tools = {}
    for row in rows:
        if row.get("type") not in ("user", "assistant") or any(map(row.get, NOT_CONVERSATION)):
            continue
        content = row["message"]["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            kind = block["type"]
            if row["type"] == "assistant":
                if (reply := replies.get(row["message"]["id"])) is None:
                    reply = replies[row["message"]["id"]] = {"role": "assistant", "content": []}
                    messages.append(reply)
                if kind in ("text", "thinking"):
                    reply["content"].append({"type": kind, kind: block[kind]})
                elif kind == "tool_use" and block["id"] not in tools:
                    reply["content"].append(_call(block["id"], *_claude_call(block["name"], block["input"])))
                    tools[block["id"]] = block["name"]
            elif kind == "text":
                messages.append(_said("user", block["text"]))
            elif kind == "tool_result" and (tool := tools.get(block["tool_use_id"])):
                text = REMINDER.sub("", _text(block.get("content")))
                text = LINE_NUMBER.sub("", text) if tool == "Read" else text
                messages.append(_result(block["tool_use_id"], text, bool(block.get("is_error"))))
    return messages


def _side(hunk, signs):
    return "\n".join(line[1:] for line in hunk.splitlines() if line[:1] in signs)


def _patch_calls(patch):
    """One call for each file of an apply_patch."""
    calls, pieces = [], PATCHED_FILE.split(patch.removesuffix("\n").removesuffix("*** End Patch"))[1:]
    for action, path, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        hunks = [hunk for hunk in re.split(r"^@@.*\n", body, flags=re.MULTILINE) if _side(hunk, " -")]
        if action == "Add":
            calls.append(("write", {"path": path, "content": _side(body, "+")}))
        elif hunks:
            edits = [{"oldText": _side(hunk, " -"), "newText": _side(hunk, " +")} for hunk in hunks]
            calls.append(("edit", {"path": path, "edits": edits}))
    return calls


def _codex_calls(item):
    if item["type"] == "custom_tool_call":
        return _patch_calls(item["input"]) or [(item["name"], {"input": item["input"]})]
    try:
        given = json.loads(item["arguments"])
    except ValueError:
        given = {"input": item["arguments"]}
    if item["name"] == "write_stdin":
        return [("bash", {"command": f"wait {given.get('session_id')}"})]
    command = given.get("cmd") or given.get("command")
    return [("bash", {"command": command})] if isinstance(command, str) else [(item["name"], given)]


def from_codex(rows):
    messages = []
    parts = {}

    def reply():
        if not messages or messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": []})
        return messages[-1]["content"]

    for item in (row["payload"] for row in rows if row.get("type") == "response_item"):
        match item["type"], item.get("role"):
            case "message", "user":
                messages.append(_said("user", _text(item["content"])))
            case "message", "assistant":
                reply().append({"type": "text", "text": _text(item["content"])})
            case "function_call" | "custom_tool_call", _:
                calls = _codex_calls(item)
                parts[item["call_id"]] = len(calls)
                reply().extend(_call(f"{item['call_id']}-{n}", *call) for n, call in enumerate(calls))
            case "function_call_output" | "custom_tool_call_output", _:
                text = _text(item["output"])
                output, failed = EXEC_HEADER.sub("", text), bool(FAILED.search(text[:200]))
                for n in range(parts.get(item["call_id"], 0)):
                    messages.append(_result(f"{item['call_id']}-{n}", output, failed))
    return messages
