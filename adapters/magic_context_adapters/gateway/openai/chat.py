"""OpenAI Chat Completions, as the gateway takes it."""

import re

from magic_context.transcript.edits import apply
from magic_context.transcript.message import Json
from magic_context_adapters.gateway import wire
from magic_context_adapters.gateway.bodies import dumps
from magic_context_adapters.gateway.openai import common, content


class Request(common.Request):
    key, api, text_type = "messages", "openai-completions", "text"

    @property
    def tools(self) -> list[str]:
        return list(map(content.tool_name, common.names_of(self._body.get("tools") or ())))

    def _add_guidance(self, guidance: str) -> None:
        """Some servers refuse a second system message."""
        if not self._head:
            self._head = [{"role": "system", "content": guidance}]
            return
        last = len(self._head) - 1
        patches = content.surround(self._head[last].get("content"), (last, "content"), "", f"\n\n{guidance}", "text")
        self._head = apply(self._head, list(patches))


class Reply(wire.Reply):
    def __init__(self) -> None:
        super().__init__()
        self._texts: list[str] = []
        self._stopped = False

    @property
    def message(self) -> Json:
        return {"role": "assistant", "content": self.text}

    @property
    def text(self) -> str:
        return "".join(self._texts)

    def read(self, data: bytes) -> None:
        self.finished |= data.strip() == b"[DONE]"
        super().read(data)

    def _read(self, event: Json) -> None:
        if event.get("error"):
            self.finished, self.error = True, common.error_text(event["error"])
        for choice in (each for each in event.get("choices") or () if not each.get("index")):
            said = choice.get("delta") or choice.get("message") or {}
            if isinstance(said.get("content"), str):
                self._texts.append(said["content"])
            for call in (each for each in said.get("tool_calls") or () if each.get("id")):
                self.calls[call["id"]] = (call.get("function") or call.get("custom") or {}).get("name") or ""
            self.finished |= "delta" not in choice
            self._stopped |= bool(choice.get("finish_reason"))
            self.truncated |= choice.get("finish_reason") == "length"
        if usage := event.get("usage"):
            details = usage.get("prompt_tokens_details") or {"cached_tokens": usage.get("prompt_cache_hit_tokens")}
            self.usage = common.usage_of(usage["prompt_tokens"], details, usage.get("completion_tokens"))
            self.finished |= self._stopped  # not every server sends [DONE]


def _side_call(model: str, system: str, prompt: str, max_tokens: int) -> bytes:
    messages = [{"role": "system", "content": system}] * bool(system) + [{"role": "user", "content": prompt}]
    # OpenAI's reasoning models insist on the newer name, which other servers ignore or refuse.
    limit = "max_completion_tokens" if re.match(r"gpt-|o\d", model) else "max_tokens"
    return dumps({"model": model, "messages": messages, limit: max_tokens})


CHAT = wire.Wire(
    dialect="chat",
    path="/chat/completions",
    request=Request,
    reply=Reply,
    error_body=common.error_body,
    side_call=_side_call,
    side_call_headers=common.side_call_headers,
)
