"""OpenAI Responses, as the gateway takes it."""

from functools import cached_property

from magic_context.transcript.message import Json
from magic_context_adapters.gateway import wire
from magic_context_adapters.gateway.bodies import dumps
from magic_context_adapters.gateway.openai import common, content
from magic_context_adapters.gateway.openai.responses_codec import CALLS, OUTPUTS, TEXT, ResponsesCodec, message_item

_ANNOUNCEMENTS = ("response.created", "response.queued", "response.in_progress")
_ENDS = ("response.completed", "response.incomplete", "response.failed")


class Request(common.Request):
    key, api, text_type = "input", "openai-responses", TEXT
    codec = ResponsesCodec()

    @cached_property
    def tools(self) -> list[str]:
        declared = (item["tools"] for item in self.items if item.get("type") == "additional_tools")
        names = (name for tools in (self._body.get("tools") or (), *declared) for name in common.names_of(tools))
        return list(map(content.tool_name, names))

    def _add_guidance(self, guidance: str) -> None:
        if instructions := self._body.get("instructions"):
            self._body["instructions"] = f"{instructions}\n\n{guidance}"
        else:
            self._head = [*self._head, message_item("developer", guidance)]

    def _messages(self, history: list[Json]) -> list[Json]:
        """None of them, when the server holds part of the history. We cannot manage what we do not see."""
        held = self._body.get("previous_response_id") or self._body.get("conversation")
        if held or any(item.get("type") == "item_reference" or item.keys() == {"id"} for item in history):
            return []
        return self.codec.group(history)

    def _history(self, messages: list[Json]) -> list[Json]:
        """A script can give more output many steps after its call. If the call has left by then, it comes back."""
        calls = {item["call_id"]: item for item in self.items if item.get("type") in CALLS}
        history: list[Json] = []
        for item in (item for message in messages for item in message["items"]):
            call = calls.pop(item.get("call_id"), None)
            if call and item.get("type") in OUTPUTS:
                history.append({key: value for key, value in call.items() if key != "id"})
            history.append(item)
        return history


class Reply(wire.Reply):
    def __init__(self) -> None:
        super().__init__()
        self.begun = False
        self._items: list[Json] = []

    @property
    def message(self) -> Json:
        return {"role": "assistant", "items": self._items}

    @property
    def text(self) -> str:
        messages = (item for item in self._items if item["type"] == "message")
        return "".join(block.get("text", "") for item in messages for block in item["content"])

    def _read(self, event: Json) -> None:
        kind = event.get("type") or ""
        if kind in _ENDS:
            self._end(event["response"])
        elif kind == "error":
            self.finished, self.error = True, common.error_text(event.get("error") or event)
        elif not kind:  # a whole body
            self._end(event)
        elif kind.startswith("response.") and kind not in _ANNOUNCEMENTS:
            self.begun = True
            if item := event.get("item"):
                self._take(item, is_whole=kind == "response.output_item.done")

    def _take(self, item: Json, is_whole: bool) -> None:
        if is_whole:
            self._items.append(item)
        if item["type"].endswith("_call") and item.get("call_id"):
            self.calls[item["call_id"]] = item.get("name") or item["type"]

    def _end(self, response: Json) -> None:
        self.begun = self.finished = True
        self.truncated = response.get("status") == "incomplete"
        if response.get("error"):
            self.error = common.error_text(response["error"])
        for item in () if self._items else response.get("output") or ():
            self._take(item, is_whole=True)
        if usage := response.get("usage"):
            details = usage.get("input_tokens_details")
            self.usage = common.usage_of(usage["input_tokens"], details, usage.get("output_tokens"))


def _side_call(model: str, system: str, prompt: str, max_tokens: int) -> bytes:
    items = [message_item("developer", system)] * bool(system) + [message_item("user", prompt)]
    return dumps({"model": model, "input": items, "max_output_tokens": max_tokens, "store": False})


RESPONSES = wire.Wire(
    dialect="responses",
    path="/responses",
    request=Request,
    reply=Reply,
    error_body=common.error_body,
    side_call=_side_call,
    side_call_headers=common.side_call_headers,
)
