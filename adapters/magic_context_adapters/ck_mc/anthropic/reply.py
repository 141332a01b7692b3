"""Reads a Messages response as it passes. Nothing here changes it, so what we do not understand is harmless."""

import contextlib
import json

from magic_context.transcript.message import Json
from magic_context_adapters.ck_mc.anthropic.request import loads

_USAGE = {
    "input_tokens": "input",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
    "output_tokens": "output",
}
_DELTAS = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}
_ERROR_TYPES = {400: "invalid_request_error", 403: "permission_error", 404: "not_found_error", 413: "request_too_large"}
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def error_body(status: int, message: str) -> bytes:
    error = {"type": _ERROR_TYPES.get(status, "api_error"), "message": f"Magic Context: {message}"}
    return json.dumps({"type": "error", "error": error}).encode()


def error_event(message: str) -> bytes:
    return b"event: error\ndata: " + error_body(502, message) + b"\n\n"


class Reply:
    def __init__(self) -> None:
        self.usage: dict[str, int] = {}
        self.error = ""
        self.calls: dict[str, str] = {}  # tool names, by tool-use id
        self.finished = False
        self.truncated = False  # known only of a whole body
        self._blocks: dict[int, Json] = {}

    @property
    def message(self) -> Json:
        """The assistant's message. Streamed arguments are not put together: only replies without calls are kept."""
        return {"role": "assistant", "content": list(self._blocks.values())}

    @property
    def text(self) -> str:
        return "".join(block.get("text", "") for block in self._blocks.values())

    def read(self, data: bytes) -> None:
        """Take in one event's data, or a whole body."""
        with contextlib.suppress(*_MISSHAPEN):
            self._read(loads(data))

    def _read(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"]["usage"])
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "content_block_delta" if key := _DELTAS.get(event["delta"]["type"]):
                block = self._blocks[event["index"]]
                block[key] = block.get(key, "") + event["delta"][key]
            case "message_delta":
                self._count(event["usage"])
            case "message_stop":
                self.finished = True
            case "message":
                self.finished, self.truncated = True, event.get("stop_reason") == "max_tokens"
                for index, block in enumerate(event["content"]):
                    self._start(index, block)
                self._count(event["usage"])
            case "error":
                self.finished = True
                self.error = json.dumps(event, ensure_ascii=False)
                self.error = str(event["error"]["message"])

    def _start(self, index: int, block: Json) -> None:
        if block["type"] == "tool_use":
            self.calls[str(block["id"])] = str(block["name"])
        self._blocks[index] = block

    def _count(self, usage: Json) -> None:
        self.usage |= {ours: usage[theirs] for theirs, ours in _USAGE.items() if isinstance(usage.get(theirs), int)}
