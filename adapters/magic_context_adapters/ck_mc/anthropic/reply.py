"""Reads a Messages response as it passes."""

import json

from magic_context.transcript.message import Json
from magic_context_adapters.gateway import wire

_USAGE = {
    "input_tokens": "input",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
    "output_tokens": "output",
}
_DELTAS = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


class Reply(wire.Reply):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, Json] = {}

    @property
    def message(self) -> Json:
        """The assistant's message. Streamed arguments are not put together: only replies without calls are kept."""
        return {"role": "assistant", "content": list(self._blocks.values())}

    @property
    def text(self) -> str:
        return "".join(block.get("text", "") for block in self._blocks.values())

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
        match usage.get("cache_creation"):
            case {"ephemeral_1h_input_tokens": int(long_lived)}:
                self.usage["cache_write_long"] = long_lived
