"""The Gemini wire: what it refuses, and how it answers."""

import base64
import json

from tests.rig.request import Refusal, Request


def _having(turn, kind):
    return [part for part in turn.get("parts", ()) if kind in part]


def _call_ids(turn):
    """This wire need not carry ids, so they travel in the signature, which is on a turn's first call."""
    calls = _having(turn, "functionCall")
    if calls and "thoughtSignature" not in calls[0]:
        raise Refusal("reasoning", "Function call is missing a thought_signature in functionCall parts.")
    return iter(json.loads(base64.b64decode(calls[0]["thoughtSignature"])) if calls else ())


def _message(turn, before):
    content, ids = [], _call_ids(turn if turn["role"] == "model" else before)
    for part in turn["parts"]:
        if call := part.get("functionCall"):
            content.append({"type": "tool_use", "id": next(ids), "name": call["name"], "input": call["args"]})
        elif result := part.get("functionResponse"):
            text = "".join(result["response"].values())
            content.append({"type": "tool_result", "tool_use_id": next(ids, None), "content": text})
        elif "text" in part:
            kind = "thinking" if part.get("thought") else "text"
            content.append({"type": kind, kind: part["text"]})
        else:
            content.append({"type": "image", **part["inlineData"]})
    return {"role": "assistant" if turn["role"] == "model" else "user", "content": content}


def _definition(tool):
    schema = tool.get("parametersJsonSchema") or tool["parameters"]
    return {"name": tool["name"], "description": tool["description"], "input_schema": schema}


def parse(body, headers):
    turns = body["contents"]
    functions = [function for tool in body.get("tools") or [] for function in tool["functionDeclarations"]]
    translated = {
        "model": "main",
        "system": [{"type": "text", **part} for part in _having(body.get("systemInstruction", {}), "text")],
        "tools": [_definition(tool) for tool in functions],
        "messages": [_message(turn, before) for before, turn in zip([{}, *turns], turns, strict=False)],
        "cache_control": {"type": "ephemeral"},  # this provider caches without being asked
        "original": body | {"stream": True},
    }
    return Request(translated, headers)


def validate(request, system_messages=False):
    turns = request.body["original"]["contents"]
    for before, turn in zip([{}, *turns], turns, strict=False):
        answers = _having(turn, "functionResponse")
        if not turn["parts"]:
            raise Refusal("empty_message", "contents.parts must not be empty.")
        if len(answers) != len(_having(before, "functionCall")):
            raise Refusal("missing_result", "The function response parts must be as many as the function call parts.")
        if _having(turn, "functionCall") and before.get("role") != "user":
            raise Refusal("misplaced", "A function call turn must come after a user turn or a function response turn.")
        if answers and _having(turn, "text"):  # as Vertex does
            raise Refusal("misplaced", "Requests ending with a model turn are not supported.")
    if turns[-1]["role"] == "model":
        raise Refusal("trailing_assistant", "Requests ending with a model turn are not supported.")


def overflow(tokens, limit):
    return Refusal(
        "overflow", f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({limit})."
    )


def error(refusal):
    return {"error": {"code": refusal.status, "message": str(refusal), "status": "INVALID_ARGUMENT"}}


def response(request, serial):
    ids = [block["id"] for block in request.reply if block["type"] == "tool_use"]

    def part(block):
        if block["type"] != "tool_use":
            return {"text": block[block["type"]], "thought": block["type"] == "thinking"}
        signed = {"thoughtSignature": base64.b64encode(json.dumps(ids).encode()).decode()}
        call = {"functionCall": {"name": block["name"], "args": block["input"]}}
        return call | signed if block["id"] == ids[0] else call

    return {
        "responseId": str(serial),
        "candidates": [{"content": {"role": "model", "parts": list(map(part, request.reply))}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": request.tokens,
            "cachedContentTokenCount": request.usage.read,
            "candidatesTokenCount": request.usage.output,
            "totalTokenCount": request.tokens + request.usage.output,
        },
    }


def stream(whole):
    return f"data: {json.dumps(whole)}\n\n"
