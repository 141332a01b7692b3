"""What Responses and Chat Completions share: the outline of a request, cache marks, usage, errors and logins."""

import abc
import json
import re
from collections.abc import Iterable, Sequence
from typing import Self

from magic_context.transcript.edits import Patch, apply
from magic_context.transcript.message import Json
from magic_context_adapters.gateway.bodies import dumps, loads, shared, split
from magic_context_adapters.gateway.openai.content import INSTRUCTING, blocks, full_name, is_text
from magic_context_adapters.gateway.upstream import Headers

OPENAI_API = "https://api.openai.com/v1"
MARK = "prompt_cache_breakpoint"
_TAKES_MARKS = re.compile(r"gpt-(5\.[6-9]|[6-9])")
_SPARE_MARKS = 2  # of four, one is the provider's own at the end, and one is ours after the fixed prompt
_KEY_HEADERS = ("authorization", "api-key", "x-api-key")
_SUBSCRIPTION_HEADERS = ("chatgpt-account-id", "copilot-integration-id")
_LOGIN_TOKEN = re.compile(r"(?i:bearer) +(eyJ|gh[ou]_|tid=|sk-ant-oat)")
_OF_ONE_REQUEST = ("accept", "idempotency-key", "x-client-request-id", "x-codex-", "x-openai-", "x-stainless-")


class Request(abc.ABC):
    """A body's list has a head, which counts as the fixed prompt and is always sent, and then the history."""

    key: str  # of the list in the body
    api: str
    text_type: str  # of a block of text that is sent to the model

    def __init__(self, data: bytes, headers: Headers, recent: Iterable[Self] = ()) -> None:
        self._body, self._raw = split(data, self.key)
        self.items: list[Json] = []
        self._marks_refused = False
        if earlier := next((other for other in recent if other._raw[:1] == self._raw[:1]), None):
            self.items, self._marks_refused = earlier.items[: shared(earlier._raw, self._raw)], earlier._marks_refused
        self.items += (loads(bytes(raw)) for raw in self._raw[len(self.items) :])
        length = next((index for index, item in enumerate(self.items) if not self._is_head(item)), len(self.items))
        self._head, self.messages = self.items[:length], self._messages(self.items[length:])
        # A subscription's server is not known to take marks, and a host that places its own needs none of ours.
        takes_marks = _TAKES_MARKS.search(self._body["model"]) and side_call_headers(headers)
        self._may_mark = bool(takes_marks) and f'"{MARK}":'.encode() not in data

    @property
    @abc.abstractmethod
    def tools(self) -> list[str]: ...

    @abc.abstractmethod
    def _add_guidance(self, guidance: str) -> None: ...

    def _is_head(self, item: Json) -> bool:
        return item.get("role") in INSTRUCTING

    def _messages(self, history: list[Json]) -> list[Json]:
        return history

    def _history(self, messages: list[Json]) -> list[Json]:
        """The reverse of `_messages`, after the patches."""
        return messages

    @property
    def model(self) -> Json:
        limits = (self._body.get(name) for name in ("max_output_tokens", "max_completion_tokens", "max_tokens"))
        most = next(filter(None, limits), 0)
        return {"provider": "openai", "id": self._body["model"], "api": self.api, "max_output": most}

    @property
    def spare_marks(self) -> int:
        return _SPARE_MARKS if self._may_mark and not self._marks_refused else 0

    def mend(self, error: str) -> bool:
        """A server between us and OpenAI may not know the marks."""
        refused = bool(self.spare_marks) and MARK in error
        self._marks_refused |= refused
        return refused

    def offer(self, ours: Sequence[Json]) -> None:
        allowed = self.tools
        if guidance := "\n".join(tool["guidance"] for tool in ours if tool["guidance"] and tool["name"] in allowed):
            self._add_guidance(guidance)

    def fixed(self) -> str:
        texts = [self._body.get("instructions") or "", dumps(self._body.get("tools") or []).decode()]
        for item in self._head:
            texts += (block.get("text", "") for block in blocks(item.get("content"), self.text_type))
            texts.append(dumps(item.get("tools") or []).decode())
        return "\n".join(texts)

    def render(self, patches: Sequence[Patch], marks: Sequence[Json]) -> bytes:
        items = [*self._head, *self._history(apply(self.messages, patches))]
        if self.spare_marks:
            head_end = len(self._head) - 1 if self._head else None
            for place in (head_end, *(self._place_of(mark, items) for mark in marks[: self.spare_marks])):
                if place is not None:
                    items[place] = self._marked(items[place])
        return dumps(self._body | {self.key: items})

    def _place_of(self, mark: Json, items: Sequence[Json]) -> int | None:
        """The last output of a call, or the one message that is a text."""
        if "call" in mark:
            ids = (item.get("call_id") or item.get("tool_call_id") for item in items)
            found = [n for n, call in enumerate(ids) if call == mark["call"]]
            return found[-1] if found else None
        content = [{"type": self.text_type, "text": mark["text"]}]
        prompts = ((n, item) for n, item in enumerate(items) if item.get("role") == "user")
        found = [n for n, item in prompts if blocks(item.get("content"), self.text_type) == content]
        return found[0] if len(found) == 1 else None

    def _marked(self, item: Json) -> Json:
        key = "output" if "output" in item else "content"
        content = blocks(item.get(key), self.text_type)
        if not content or not is_text(content[-1]) or item.get("role") == "assistant":
            return item
        return item | {key: [*content[:-1], content[-1] | {MARK: {"mode": "explicit"}}]}


def names_of(tools: Iterable[Json], namespace: str = "") -> list[str]:
    """The full names of tools as they are defined on either wire."""
    names = []
    for tool in tools:
        if tool.get("type") == "namespace":
            names += names_of(tool["tools"], tool["name"])
        else:
            definition = tool.get("function") or tool.get("custom") or tool
            names.append(full_name(definition.get("name") or tool["type"], namespace))
    return names


def usage_of(prompt: int, details: Json | None, output: int | None) -> dict[str, int]:
    """OpenAI counts cached tokens within the prompt, and the daemon counts them apart."""
    read, written = ((details or {}).get(name) or 0 for name in ("cached_tokens", "cache_write_tokens"))
    return {"input": max(0, prompt - read - written), "cache_read": read, "cache_write": written, "output": output or 0}


def error_text(error: object) -> str:
    """With its code, which can be all that tells an overflow."""
    if not isinstance(error, dict):
        return str(error)
    details = ", ".join(str(error[key]) for key in ("code", "param") if error.get(key))
    return f"{error.get('message') or 'An error.'} ({details})".removesuffix(" ()")


def error_body(status: int, message: str) -> bytes:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return json.dumps({"error": {"message": message, "type": kind, "param": None, "code": None}}).encode()


def side_call_headers(headers: Headers) -> Headers:
    """The API key and the user's own extra headers. Nothing, when the request was not paid for with an API key."""
    given = {name.lower(): value for name, value in headers}
    keys = [given[name] for name in _KEY_HEADERS if given.get(name)]
    if not keys or any(map(_LOGIN_TOKEN.match, keys)) or given.keys() & _SUBSCRIPTION_HEADERS:
        return []
    return [(name, value) for name, value in headers if not name.lower().startswith(_OF_ONE_REQUEST)]
