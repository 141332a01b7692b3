"""Answers the user in the model's place: our commands, and our warnings, which Codex has no other way to show."""

import json
import re
import uuid
from collections.abc import Mapping

from aiohttp import web

from magic_context.transcript.message import Json
from magic_context_adapters.codex import typed
from magic_context_adapters.codex.request import Request, about
from magic_context_adapters.gateway import doors, wire
from magic_context_adapters.gateway.notices import Notices
from magic_context_adapters.gateway.server import Gateway

_SLASH = re.compile(r"(?<![\w./])/(?=ctx-[a-z])")  # where an answer names a command, it must be one that Codex takes


class Commands:
    def __init__(self, gateway: Gateway, notices: Notices) -> None:
        self._gateway, self._notices = gateway, notices
        self._turns: dict[str, object] = {}  # the latest of each thread

    async def answer(self, headers: Mapping[str, str], request: wire.Request, route: wire.Route) -> web.Response | None:
        """None for a request that is for the model."""
        if not (route.advances and isinstance(request, Request)):
            return None
        turn, commands = about(headers).get("turn_id"), request.commands
        in_mid_turn, self._turns[route.session] = turn and self._turns.get(route.session) == turn, turn
        if commands and about(headers).get("thread_source") == "subagent":  # its prompts are written by a model
            return _reply("Only the user can run a command.", ends_turn=True)
        texts = [await doors.run_command(self._gateway, route.session, *command) or "Done." for command in commands]
        if not route.parent and (notices := self._notices.take()):
            texts.append(notices.replace("Magic Context: ", ""))
        if not texts:
            return None
        # A command that is typed while the agent works must not stop it.
        awaits_model = bool(request.messages) and request.messages[-1]["role"] != "assistant"
        text = _SLASH.sub("", "\n\n".join(texts))
        return _reply(text, ends_turn=bool(commands) and not (in_mid_turn and awaits_model))


def _reply(text: str, ends_turn: bool) -> web.Response:
    """It reports no usage, so Codex keeps its own count of the window."""
    key = uuid.uuid4().hex
    item = {"type": "message", "id": f"msg_{key}", "role": "assistant"}
    item["phase"] = "final_answer"  # or Codex folds it away with the steps of the turn
    said = {"type": "output_text", "text": typed.HEADING + text}
    events: list[Json] = [
        {"type": "response.created", "response": {"id": f"resp_{key}"}},
        {"type": "response.output_item.done", "item": item | {"content": [said]}},
        {"type": "response.completed", "response": {"id": f"resp_{key}", "end_turn": ends_turn}},
    ]
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return web.Response(text=body, content_type="text/event-stream")
