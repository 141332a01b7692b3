"""The OpenAI Responses wire, with nothing stored on the server: what it refuses, and how it answers."""

import itertools
import json
import re

from tests.rig import openai
from tests.rig.request import Refusal, Request, as_blocks

overflow, error = openai.overflow, openai.error
CALLS = ("function_call", "custom_tool_call")
MARK = "prompt_cache_breakpoint"
TAKES_MARKS = re.compile(r"gpt-(5\.[6-9]|[6-9])")  # these also charge for writing, and keep it for half an hour


def _block(given):
    text = given.get("text", given.get("encrypted_content"))
    block = {"type": "image", "url": given["image_url"]} if text is None else {"type": "text", "text": text}
    return block | {"cache_control": {"type": "ephemeral"}} if MARK in given else block


def _blocks(content):
    return list(map(_block, as_blocks(content)))


def _name(name, namespace):
    return name if namespace in (None, "functions") else f"{namespace}__{name}"


def _content(item):
    """The role of an item, and its blocks."""
    match kind := item.get("type", "message"):
        case "message":
            return item["role"], _blocks(item["content"])
        case "reasoning":
            return "assistant", [{"type": "thinking", "thinking": item["encrypted_content"]}]
        case "function_call" | "custom_tool_call":
            given = json.loads(item["arguments"]) if kind == "function_call" else {"input": item["input"]}
            name = _name(item["name"], item.get("namespace"))
            return "assistant", [{"type": "tool_use", "id": item["call_id"], "name": name, "input": given}]
        case "function_call_output" | "custom_tool_call_output":
            return "user", [{"type": "tool_result", "tool_use_id": item["call_id"], "content": _blocks(item["output"])}]
        case "agent_message":
            return "user", _blocks(item["content"])
        case "compaction":
            return "user", _blocks([item])
        case "tool_search_call":
            return "assistant", _blocks(json.dumps(item["arguments"]))
        case "additional_tools" | "tool_search_output" | "configuration_update" | "compaction_trigger":
            return "developer", _blocks(json.dumps(item.get("tools") or item.get("reasoning") or kind))
    raise ValueError(f"unknown type of item: {kind}")


def _definitions(tools, namespace=None):
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _definitions(tool["tools"], tool["name"])
        else:
            named = tool | {"name": _name(tool.get("name", tool["type"]), namespace)}
            special = {"namespace": namespace, "kind": tool["type"] != "function" and tool["type"]}
            yield openai.definition(named) | {key: value for key, value in special.items() if value}


def _tools(body):
    """Those that hold at the end of the history. Codex adds and withdraws some on the way."""
    tools = {tool["name"]: tool for tool in _definitions(body.get("tools") or [])}
    for item in body["input"]:
        if item.get("type") == "additional_tools":
            tools |= {tool["name"]: tool for tool in _definitions(item["tools"])}
        for block in as_blocks(item.get("content")) if item.get("role") == "developer" else ():
            if "no longer available" in block["text"]:
                for namespace, name in re.findall(r"(?m)^- (\w+)\.?(\w*)$", block["text"]):
                    gone = _name(name, namespace)
                    tools = {key: tool for key, tool in tools.items() if key != gone and (name or gone not in key)}
    return list(tools.values())


def parse(body, headers):
    items = body["input"]
    head = list(itertools.takewhile(lambda item: item.get("role") in openai.INSTRUCTING, items))
    messages = []
    for role, blocks in map(_content, items[len(head) :]):
        if messages and role == messages[-1]["role"] == "assistant":
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
    prompt = [block for item in head for block in _blocks(item.get("content"))]
    translated = {
        "model": body["model"],
        "system": [*as_blocks(body.get("instructions")), *prompt],
        "tools": _tools(body),
        "messages": messages,
        "cache_control": {"type": "ephemeral"},  # this provider caches without being asked
        "original": body,
    }
    return Request(translated | ({"cache_life": 1800} if TAKES_MARKS.search(body["model"]) else {}), headers)


def validate(request, system_messages=False):
    items = request.body["original"]["input"]
    ids = [item["id"] for item in items if item.get("id")]
    if len(set(ids)) < len(ids):
        raise Refusal("duplicate_id", "Duplicate item found. Remove duplicate items from your input and try again.")
    for item, following in zip(items, [*items[1:], {}], strict=True):
        is_output = following.get("type", "").endswith("_call") or following.get("role") == "assistant"
        if item.get("type") == "reasoning" and not is_output:
            reason = f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."
            raise Refusal("reasoning", reason)
        # The id of an output that came of reasoning ends with that reasoning's id.
        if (source := item.get("id", "").partition("_of_")[2]) and source not in ids:
            raise Refusal("reasoning", f"Item '{item['id']}' was provided without its required 'reasoning' item.")
    marks = sum(part.marks for part in request.parts)
    if marks and (not TAKES_MARKS.search(request.model) or "chatgpt-account-id" in request.headers):
        raise Refusal("marks", f"Unknown parameter: '{MARK}'.")
    searches = [item["call_id"] for item in items if item.get("type", "").startswith("tool_search_")]
    if any(searches.count(call) != 2 for call in searches):
        raise Refusal("missing_result", "A tool search and its output must both be there.")
    calls = {item["call_id"] for item in items if item.get("type") in CALLS}
    for call in calls ^ set(request.results):
        if call in calls:
            raise Refusal("missing_result", f"No tool output found for function call {call}.")
        raise Refusal("orphan_result", f"No tool call found for function call output with call_id {call}.")


def _call(block, request):
    tool = next((tool for tool in request.body["tools"] if tool["name"] == block["name"]), {})
    call = {"call_id": block["id"], "name": block["name"]}
    if tool.get("namespace") not in (None, "functions"):
        call |= {"namespace": tool["namespace"], "name": block["name"].removeprefix(f"{tool['namespace']}__")}
    if tool.get("kind") == "tool_search":
        return {"type": "tool_search_call", "call_id": block["id"], "execution": "client", "arguments": block["input"]}
    if tool.get("kind") == "custom":
        return {"type": "custom_tool_call", **call, "input": block["input"]["input"]}
    return {"type": "function_call", **call, "arguments": json.dumps(block["input"])}


def response(request, serial):
    source = f"_of_rs_{serial}" * any(block["type"] == "thinking" for block in request.reply)
    written = {"cache_write_tokens": request.usage.written} if TAKES_MARKS.search(request.model) else {}

    def item(index, block):
        if block["type"] == "thinking":
            return {"type": "reasoning", "id": f"rs_{serial}", "summary": [], "encrypted_content": block["thinking"]}
        if block["type"] == "tool_use":
            return _call(block, request) | {"id": f"fc_{serial}_{index}{source}", "status": "completed"}
        if request.body["original"]["input"][-1].get("type") == "compaction_trigger":
            return {"type": "compaction", "id": f"cmp_{serial}", "encrypted_content": block["text"]}
        text = {"type": "output_text", "text": block["text"], "annotations": []}
        return {"type": "message", "id": f"msg_{serial}_{index}{source}", "role": "assistant", "content": [text]}

    return {
        "id": f"resp_{serial}",
        "object": "response",
        "created_at": 0,
        "model": request.model,
        "status": "completed",
        "output": [item(index, block) for index, block in enumerate(request.reply)],
        "usage": {
            "input_tokens": request.tokens,
            "input_tokens_details": {"cached_tokens": request.usage.read} | written,
            "output_tokens": request.usage.output,
            "total_tokens": request.tokens + request.usage.output,
        },
    }


def _events(whole):
    yield "created", {"response": whole | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(whole["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
        yield "output_item.added", place | {"item": item | empty}
        if item["type"] == "message":
            (text,) = item["content"]
            yield "content_part.added", place | {"content_index": 0, "part": text | {"text": ""}}
            yield "output_text.delta", place | {"content_index": 0, "delta": text["text"]}
        elif item["type"] == "function_call":
            yield "function_call_arguments.delta", place | {"delta": item["arguments"]}
        yield "output_item.done", place | {"item": item}
    yield "completed", {"response": whole}


def stream(whole):
    events = ({"type": f"response.{kind}", **fields} for kind, fields in _events(whole))
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
