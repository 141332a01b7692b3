"""A Responses request as Codex sends it, and which of its threads it belongs to."""

import html
import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Self

from magic_context.transcript.message import Json
from magic_context_adapters.codex import typed
from magic_context_adapters.codex.codec import CodexCodec
from magic_context_adapters.codex.names import COMPACTS_AT, NOT_AGENTS
from magic_context_adapters.gateway.openai import common, content, responses
from magic_context_adapters.gateway.openai.responses_codec import TEXT
from magic_context_adapters.gateway.upstream import Headers
from magic_context_adapters.gateway.wire import Route

_THREADS = ("user", "subagent", "tui_side_chat")
_DIRECTORY = re.compile(r"<cwd>([^<]+)</cwd>")
_WITHDRAWN = re.compile(r"The following (tools|namespaces) are no longer available")


class Request(responses.Request):
    codec = CodexCodec()

    def __init__(
        self,
        data: bytes,
        headers: Headers,
        recent: Iterable[Self],
        commands: Collection[str],
        window_of: Callable[[str], int],
    ) -> None:
        self._commands = commands
        super().__init__(data, headers, recent)
        self.window = window_of(self._body["model"])

    @property
    def model(self) -> Json:
        """Codex's window is for the prompt alone. We leave free what it does, or it would compact before we act."""
        return super().model | {"max_output": round(self.window * (1 - COMPACTS_AT))}

    @cached_property
    def tools(self) -> list[str]:
        """As they are after every change that the history announces."""
        names = common.names_of(self._body.get("tools") or ())
        for item in (each for each in self.items if each.get("role") == "developer"):
            names += common.names_of(item.get("tools") or ())
            for text in filter(_WITHDRAWN.search, _texts(item)):
                gone = set(re.findall(r"(?m)^- (\S+)$", text))  # namespaces, or tools within them
                names = [name for name in names if gone.isdisjoint((name, name.partition(".")[0]))]
        return list(dict.fromkeys(map(content.tool_name, names)))

    @property
    def directory(self) -> str:
        """Where the thread works now. With -C, a worktree or a resume, that is not where Codex was started."""
        for item in (each for each in reversed(self.items) if each.get("role") == "user"):
            for label, text in zip(self.codec.labels(item), _texts(item), strict=True):
                if label == "environment_context" and (found := _DIRECTORY.search(text)):
                    return html.unescape(found[1])
        return ""

    @property
    def commands(self) -> list[typed.Command]:
        """Those that the user has just typed."""
        found = []
        for item in reversed(self.items):
            ends_turn = {"compaction", "summary", "turn_aborted"}.intersection(self.codec.labels(item))
            if ends_turn or self.codec.speaker(item) == "assistant":
                break
            found.append(typed.command_in(item, self._commands))
        return [command for command in reversed(found) if command]

    def _is_head(self, item: Json) -> bool:
        return self.codec.is_opening(item)

    def _messages(self, history: list[Json]) -> list[Json]:
        return super()._messages(typed.without_ours(history, self._commands))


def _texts(item: Json) -> list[str]:
    return [block.get("text", "") for block in content.blocks(item.get("content"), TEXT)]


def about(headers: Mapping[str, str]) -> Json:
    """What Codex says of a request's thread and turn."""
    described: Json = json.loads(headers.get("x-codex-turn-metadata") or "{}")
    return described


def route(headers: Mapping[str, str], request: Request) -> Route | None:
    described, thread = about(headers), headers.get("thread-id")
    source = described.get("thread_source") or "user"
    if not thread or source in NOT_AGENTS or not (request.messages or request.commands):
        return None
    parent, forked_from = described.get("parent_thread_id") or "", described.get("forked_from_thread_id") or ""
    advances = described.get("request_kind", "turn") == "turn"
    if source == "tui_side_chat":
        parent = forked_from
    elif source not in _THREADS and forked_from:  # Codex asks something of its own about the thread, such as a recap
        thread, advances = forked_from, False
    return Route(thread, advances, parent, request.window, request.directory)
