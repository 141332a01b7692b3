"""What the gateway answers itself: MCP for the agent's tools, and the host's hooks and status line for the user."""

import sys
from collections.abc import Awaitable, Callable

import msgspec
from aiohttp import web

from magic_context import textfile
from magic_context.errors import UserError
from magic_context.rpc import mcp
from magic_context.transcript.message import Json
from magic_context_adapters.ck_mc.gateway import Door, Gateway
from magic_context_adapters.ck_mc.link import Link
from magic_context_adapters.ck_mc.names import SERVER
from magic_context_adapters.ck_mc.relay import refusal


class HostEvent(msgspec.Struct):
    """What Claude Code gives a hook, or the status line's command."""

    session_id: str
    hook_event_name: str = ""
    command_name: str = ""
    command_args: str = ""


class Notices:
    """Warnings for the user. While the host draws on the terminal, they are held for it to show."""

    def __init__(self, held: bool) -> None:
        self._held = held
        self._waiting: list[str] = []

    def tell(self, text: str) -> None:
        self._waiting.append(text if text.startswith("Magic Context") else f"Magic Context: {text}")
        if not self._held:
            self.flush()

    def take(self) -> str:
        text, self._waiting = "\n".join(dict.fromkeys(self._waiting)), []
        return text

    def flush(self) -> None:
        if text := self.take():
            print(text, file=sys.stderr, flush=True)


class Doors:
    """Also the backend of the MCP server."""

    def __init__(self, link: Link, gateway: Gateway, notices: Notices) -> None:
        self._link, self._gateway, self._notices = link, gateway, notices
        self._warned = False

    def by_path(self) -> dict[str, Door]:
        return {"/mcp": self._mcp, "/hook": _for_events(self._hook), "/status": _for_events(self._status)}

    async def _mcp(self, client: web.Request, body: bytes) -> web.Response:
        if client.method != "POST":
            return web.Response(status=405, headers={"Allow": "POST"})
        text = await mcp.answer(body.decode(errors="replace"), self)
        return web.Response(text=text, content_type="application/json") if text else web.Response(status=202)

    async def start(self, client_name: str) -> str:
        return ""  # guidance goes in the system prompt, where it can follow each agent's own tools

    async def tools(self) -> list[Json]:
        return list(self._link.welcome["tools"])

    async def call(self, name: str, arguments: Json, meta: Json) -> Json:
        call, session = self._gateway.calls.claim(str(meta.get("claudecode/toolUseId", "")), name)
        params = {"name": name, "arguments": arguments, "session": session, "call_id": call}
        reply: Json = await self._link.call("tool.call", params, patient=True)
        return reply

    async def _status(self, event: HostEvent) -> web.Response:
        await self._gateway.settle()
        try:
            line = (await self._link.call("session.status", {"session": event.session_id}))["status"]
        except UserError:
            line = "ctx offline · run magic-context doctor"
        return web.Response(text=line)

    async def _hook(self, event: HostEvent) -> web.Response:
        session, name = event.session_id, event.command_name.removeprefix(f"{SERVER}:")
        answer: Json = {}
        if any(command["name"] == name for command in self._link.welcome["commands"]):
            await self._gateway.settle()
            params = {"name": name, "arguments": event.command_args, "session": session}
            try:
                text = (await self._link.call("command.run", params, patient=True))["text"]
            except UserError as error:
                text = str(error)
            answer = {"decision": "block", "reason": text}  # shown to the user, and kept from the model
            answer["hookSpecificOutput"] = {"hookEventName": "UserPromptExpansion", "suppressOriginalPrompt": True}
        if event.hook_event_name == "Stop" and not (self._gateway.knows(session) or self._warned):
            # Settings that an organisation pushes are in no file that we can read at launch.
            self._warned = True
            self._notices.tell("This session is not managed: a setting sends its requests around the gateway.")
        if notices := self._notices.take():
            answer["systemMessage"] = notices
        return web.json_response(answer)


def _for_events(handler: Callable[[HostEvent], Awaitable[web.Response]]) -> Door:
    async def door(_: web.Request, body: bytes) -> web.Response:
        try:
            event = msgspec.convert(textfile.parse_json(body.decode(errors="replace")), HostEvent)
        except (ValueError, msgspec.ValidationError) as error:
            return refusal(400, f"this is not what Claude Code gives a hook: {error}")
        return await handler(event)

    return door
