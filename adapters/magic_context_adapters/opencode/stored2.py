"""OpenCode 2 stores a message in one shape and hands it to plugins in another. This makes the second of the first."""

import base64
from collections.abc import Iterator

from magic_context.transcript.message import Json


def request_messages(stored: Json) -> Iterator[Json]:
    match stored["type"]:
        case "user":
            texts = [*(skill.get("text", "") for skill in stored.get("skills") or ()), stored["text"]]
            content = [*map(_text, texts), *map(_attachment, stored.get("files") or ())]
            yield {"role": "user", "content": content, "metadata": {}}
        case "assistant":
            tools = [block for block in stored["content"] if block["type"] == "tool" and not block.get("executed")]
            calls = [_call(block) if block in tools else block for block in stored["content"]]
            yield {"id": stored["id"], "role": "assistant", "content": calls}
            for tool in tools:
                if result := _result(tool["state"]):
                    block = {"type": "tool-result", "id": tool["id"], "name": tool["name"], "result": result}
                    yield {"role": "tool", "content": [block]}
        case "system":
            yield {"role": "system", "content": [_text(stored["text"])]}
        case "synthetic" | "skill":
            yield {"role": "user", "content": [_text(stored["text"])]}
        case "shell":
            output = (stored.get("output") or {}).get("output", "")
            yield {"role": "user", "content": [_text(f"The user ran: {stored['command']}\n\n{output}")]}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _attachment(file: Json) -> Json:
    if file["mime"] not in ("text/plain", "application/x-directory"):
        return {
            "type": "media",
            "media": {"source": {"type": "base64", "mediaType": file["mime"], "data": file["data"]}},
        }
    text = base64.b64decode(file["data"]).decode(errors="replace")
    return _text(f"\n\nAttached file: {file.get('name', '')}\n\n{text}") | {"metadata": {"attachment": {}}}


def _call(tool: Json) -> Json:
    return {"type": "tool-call", "id": tool["id"], "name": tool["name"], "input": tool["state"]["input"]}


def _result(state: Json) -> Json | None:
    if state["status"] == "error":
        return {"type": "error", "value": {"error": state["error"], "content": state.get("content", [])}}
    return {"type": "content", "value": state["content"]} if state["status"] == "completed" else None
