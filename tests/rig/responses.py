"""The OpenAI Responses wire, with nothing stored on the server: what it refuses, and how it answers."""

import json

from tests.rig import openai
from tests.rig.request import Refusal, Request, as_blocks

overflow, error = openai.overflow, openai.error


def _blocks(content):
    return [
        {"type": "text", "text": block["text"]} if "text" in block else {"type": "image", "url": block["image_url"]}
        for block in as_blocks(content)
    ]


def _message(item):
    match item.get("type", "message"):
        case "reasoning":
            role, block = "assistant", {"type": "thinking", "thinking": item["encrypted_content"]}
        case "function_call":
            call = {"id": item["call_id"], "name": item["name"], "input": json.loads(item["arguments"])}
            role, block = "assistant", {"type": "tool_use", **call}
        case "function_call_output":
            result = {"tool_use_id": item["call_id"], "content": _blocks(item["output"])}
            role, block = "user", {"type": "tool_result", **result}
        case _:
            return {"role": item["role"], "content": _blocks(item["content"])}
    return {"role": role, "content": [block]}


def parse(body, headers):
    messages = [_message(item) for item in body["input"]]
    prompted = messages[0]["role"] in openai.INSTRUCTING
    translated = {
        "model": body["model"],
        "system": messages[0]["content"] if prompted else body.get("instructions"),
        "tools": [openai.definition(tool) for tool in body.get("tools") or []],
        "messages": messages[prompted:],
        "cache_control": {"type": "ephemeral"},  # this provider caches without being asked
        "original": body,
    }
    return Request(translated, headers)


def validate(request, system_messages=False):
    items = request.body["original"]["input"]
    ids = [item["id"] for item in items if item.get("id")]
    if len(set(ids)) < len(ids):
        raise Refusal("duplicate_id", "Duplicate item found. Remove duplicate items from your input and try again.")
    for item, following in zip(items, [*items[1:], {}], strict=True):
        is_output = following.get("type") == "function_call" or following.get("role") == "assistant"
        if item.get("type") == "reasoning" and not is_output:
            reason = f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."
            raise Refusal("reasoning", reason)
        # The id of an output that came of reasoning ends with that reasoning's id.
        if (source := item.get("id", "").partition("_of_")[2]) and source not in ids:
            raise Refusal("reasoning", f"Item '{item['id']}' was provided without its required 'reasoning' item.")
    calls = {item["call_id"] for item in items if item.get("type") == "function_call"}
    for call in calls ^ set(request.results):
        if call in calls:
            raise Refusal("missing_result", f"No tool output found for function call {call}.")
        raise Refusal("orphan_result", f"No tool call found for function call output with call_id {call}.")


def response(request, serial):
    source = f"_of_rs_{serial}" * any(block["type"] == "thinking" for block in request.reply)

    def item(index, block):
        if block["type"] == "thinking":
            return {"type": "reasoning", "id": f"rs_{serial}", "summary": [], "encrypted_content": block["thinking"]}
        if block["type"] == "tool_use":
            call = {"call_id": block["id"], "name": block["name"], "arguments": json.dumps(block["input"])}
            return {"type": "function_call", "id": f"fc_{serial}_{index}{source}", "status": "completed", **call}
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
            "input_tokens_details": {"cached_tokens": request.usage.read},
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
