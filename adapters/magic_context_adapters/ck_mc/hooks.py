"""Answers Claude Code's hooks and its status line."""

from collections.abc import Awaitable, Callable

import msgspec
from aiohttp import web

from magic_context import textfile
from magic_context.transcript.message import Json
from magic_context_adapters.ck_mc.names import SERVER
from magic_context_adapters.gateway import doors
from magic_context_adapters.gateway.notices import Notices
from magic_context_adapters.gateway.server import Door, Gateway


class HostEvent(msgspec.Struct):
    """What Claude Code gives a hook, or the status line's command."""

    session_id: str
    hook_event_name: str = ""
    command_name: str = ""
    command_args: str = ""


class Hooks:
    def __init__(self, gateway: Gateway, notices: Notices) -> None:
        self._gateway, self._notices = gateway, notices
        self._warned = False

    def by_path(self) -> dict[str, Door]:
        return {"/hook": self._door(self._hook), "/status": self._door(self._status)}

    async def _status(self, event: HostEvent) -> web.Response:
        return web.Response(text=await doors.status_line(self._gateway, event.session_id))

    async def _hook(self, event: HostEvent) -> web.Response:
        session, name = event.session_id, event.command_name.removeprefix(f"{SERVER}:")
        answer: Json = {}
        if (text := await doors.run_command(self._gateway, session, name, event.command_args)) is not None:
            answer = {"decision": "block", "reason": text}  # shown to the user, and kept from the model
            answer["hookSpecificOutput"] = {"hookEventName": "UserPromptExpansion", "suppressOriginalPrompt": True}
        if event.hook_event_name == "Stop" and not (self._gateway.knows(session) or self._warned):
            # Settings that an organisation pushes are in no file that we can read at launch.
            self._warned = True
            self._notices.tell("This session is not managed: a setting sends its requests around the gateway.")
        if notices := self._notices.take():
            answer["systemMessage"] = notices
        return web.json_response(answer)

    def _door(self, handler: Callable[[HostEvent], Awaitable[web.Response]]) -> Door:
        async def door(_: web.Request, body: bytes) -> web.Response:
            try:
                event = msgspec.convert(textfile.parse_json(body.decode(errors="replace")), HostEvent)
            except (ValueError, msgspec.ValidationError) as error:
                return self._gateway.refusal(400, f"this is not what Claude Code gives a hook: {error}")
            return await handler(event)

        return door
