"""A Messages request: what the daemon is told about it, and the body that goes out in its place."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from magic_context.transcript.edits import Patch, apply
from magic_context.transcript.message import Json
from magic_context_adapters.ck_mc.anthropic.codec import blocks, text_block
from magic_context_adapters.ck_mc.anthropic.grouping import regroup, rejoin
from magic_context_adapters.ck_mc.anthropic.marks import MARK, MAX_MARKS, place_marks
from magic_context_adapters.ck_mc.names import TOOL_PREFIX
from magic_context_adapters.gateway.bodies import dumps, loads, shared, split

_BILLING = "x-anthropic-billing-header:"  # a system block that changes by itself, and is not part of the prompt
_SUBSCRIPTION = re.compile(r"sk-ant-oat|\boauth-\d")  # its token, and the beta flag that goes with it
_HOST_HEADERS = ("x-claude-", "x-stainless-", "x-app", "anthropic-beta", "user-agent")


class _Parsed(NamedTuple):
    message: Json
    marks: dict[int, Json]  # the cache marks that were taken out, by the id() of their block


class Request:
    """`messages` has no cache marks and only lists for content, so that it is the same from one request to the next."""

    def __init__(self, data: bytes, recent: Iterable["Request"] = ()) -> None:
        """Most of a request is the same as in one of the `recent` ones, and is not parsed again."""
        self._body, self._raw = split(data, "messages")
        self._parsed: list[_Parsed] = []
        if earlier := next((other for other in recent if other._raw[:1] == self._raw[:1]), None):
            self._parsed = earlier._parsed[: shared(earlier._raw, self._raw)]
        self._parsed += map(_parse, self._raw[len(self._parsed) :])
        self.messages = regroup(parsed.message for parsed in self._parsed)
        marks = {block: mark for parsed in self._parsed for block, mark in parsed.marks.items()}
        self._host_marks = [
            Patch("set", (index, "content", position, MARK), marks[id(block)])
            for index, message in enumerate(self.messages)
            for position, block in enumerate(message["content"])
            if id(block) in marks
        ]
        self._system = blocks(self._body.get("system"))
        self._tools: list[Json] = self._body.get("tools") or []

    @property
    def tools(self) -> list[str]:
        return [tool.get("name", "").removeprefix(TOOL_PREFIX) for tool in self._tools]

    @property
    def model(self) -> Json:
        hour = any(mark.value.get("ttl") == "1h" for mark in self._host_marks)
        return {
            "provider": "anthropic",
            "id": self._body["model"],
            "api": "anthropic-messages",
            "max_output": self._body.get("max_tokens", 0),
            "cache_ttl": 3600 if hour else 0,
        }

    def offer(self, ours: Sequence[Json]) -> None:
        """Bring those of our tools that the agent has up to date, and add their guidance.

        Claude Code keeps the definitions that a conversation began with, whatever the MCP server says after a restart.
        """
        kept = {tool["name"]: tool for tool in self._tools if _is_ours(tool)}
        current = [
            {key: value for key, value in kept[name].items() if key != "defer_loading"}
            | {"description": tool["description"], "input_schema": tool["parameters"]}
            for tool in ours
            if (name := TOOL_PREFIX + tool["name"]) in kept
        ]
        if kept:
            # Where the host lists a deferred tool among the others depends on where it lists ours.
            tools = [*(tool for tool in self._tools if not _is_ours(tool)), *current]
            tools.sort(key=lambda tool: tool["name"] if tool.get("defer_loading") else "")
            self._body["tools"] = self._tools = tools
        allowed = self.tools
        if guidance := "\n".join(tool["guidance"] for tool in ours if tool["guidance"] and tool["name"] in allowed):
            self._body["system"] = self._system = [*self._system, text_block(guidance)]

    def fixed(self) -> str:
        """All that comes before the messages. A deferred tool does not: it is loaded where a message names it."""
        tools = [{k: v for k, v in tool.items() if k != MARK} for tool in self._tools if not tool.get("defer_loading")]
        system = [block["text"] for block in self._system if not block["text"].startswith(_BILLING)]
        return "\n".join([*system, dumps(tools).decode()])

    @property
    def spare_marks(self) -> int:
        """How many cache marks we can add. Of the host's marks before the messages, only the last one is needed."""
        if not self._host_marks:  # the host has caching off, or leaves it to the provider
            return 0
        head = any(item.get(MARK) for item in (*self._tools, *self._system))
        taken = len(self._host_marks) + head + bool(self._body.get(MARK))
        return max(0, MAX_MARKS - taken)

    def render(self, patches: Sequence[Patch], marks: Sequence[Json]) -> bytes:
        messages = rejoin(apply(self.messages, [*patches, *self._host_marks]))
        if patches:
            messages = _seat_system_messages(messages)
        body = self._body | {"messages": messages}
        return dumps(place_marks(body, marks) if self._host_marks else body)

    def mend(self, error: str) -> bool:
        return False


def _is_ours(tool: object) -> bool:
    return isinstance(tool, dict) and tool.get("name", "").startswith(TOOL_PREFIX)


def _parse(raw: msgspec.Raw) -> _Parsed:
    message, marks = loads(bytes(raw)), {}
    content: list[Json] = []
    for block in blocks(message["content"]):
        mark = block.pop(MARK, None)
        if block["type"] == "tool_result" and isinstance(block.get("content"), list):
            for inner in block["content"]:
                mark = inner.pop(MARK, None) or mark
        if not _is_ours(block.get("tool")):  # it adds or removes a tool, which `offer` has done in the list itself
            content.append(block)
        if mark and content:
            marks[id(content[-1])] = mark
    return _Parsed(message | {"content": content}, marks)


def _seat_system_messages(messages: Sequence[Json]) -> list[Json]:
    """A system message must follow a user message, and be last or precede a reply. Cuts and inserts can strand it."""
    seated: list[Json] = []
    waiting: list[Json] = []

    def seat() -> None:
        content = [block for message in waiting for block in message["content"]]
        if seated and seated[-1]["role"] == "user":
            seated.append({k: v for message in waiting for k, v in message.items()} | {"content": content})
        elif texts := [block for block in content if block["type"] == "text"]:
            wrapped = [block | {"text": f"<system-reminder>\n{block['text']}\n</system-reminder>"} for block in texts]
            seated.append({"role": "user", "content": wrapped})
        waiting.clear()

    for message in messages:
        if message["role"] == "assistant" and waiting:
            seat()
        (waiting if message["role"] == "system" else seated).append(message)
    if waiting:
        seat()
    return seated


def asked_window(headers: Sequence[tuple[str, str]]) -> int:
    """The window that a request opts in to, or zero for the model's usual one."""
    return (
        1_000_000 if any(name.lower() == "anthropic-beta" and "context-1m" in value for name, value in headers) else 0
    )


def side_call(model: str, system: str, prompt: str, max_tokens: int) -> bytes:
    body = {"model": model, "max_tokens": max_tokens, "messages": [{"role": "user", "content": prompt}]}
    return dumps(body | ({"system": system} if system else {}))


def side_call_headers(headers: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The API key and the user's own extra headers. Nothing, when the request was not paid for with an API key."""
    key = next((value for name, value in headers if name.lower() == "x-api-key"), "")
    if not key or any(_SUBSCRIPTION.search(value) for _, value in headers):
        return []
    return [(name, value) for name, value in headers if not name.lower().startswith(_HOST_HEADERS)]
