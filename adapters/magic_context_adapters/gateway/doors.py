"""What the gateway answers itself, on any host: MCP for the agent's tools, and slash commands for the user."""

from aiohttp import web

from magic_context.errors import UserError
from magic_context.rpc import mcp
from magic_context.transcript.message import Json
from magic_context_adapters.gateway.server import Gateway


class Tools:
    """The backend of the MCP server."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._link = gateway, gateway.link

    async def door(self, client: web.Request, body: bytes) -> web.Response:
        if client.method != "POST":
            return web.Response(status=405, headers={"Allow": "POST"})
        text = await mcp.answer(body.decode(errors="replace"), self)
        return web.Response(text=text, content_type="application/json") if text else web.Response(status=202)

    async def start(self, client_name: str) -> str:
        return ""  # guidance goes in the system prompt, where it can follow each agent's own tools

    async def tools(self) -> list[Json]:
        return list(self._link.welcome["tools"])

    async def call(self, name: str, arguments: Json, meta: Json) -> Json:
        # Codex names the thread. Its id for a call from a script is not one that the model gave.
        call, session = self._gateway.calls.claim(str(meta.get("claudecode/toolUseId") or meta.get("callId", "")), name)
        if not session and (thread := meta.get("threadId")):
            call, session = "", str(thread)
        params = {"name": name, "arguments": arguments, "session": session, "call_id": call}
        params["directory"] = self._gateway.directory_of(session)
        reply: Json = await self._link.call("tool.call", params, patient=True)
        return reply


async def run_command(gateway: Gateway, session: str, name: str, arguments: str) -> str | None:
    """What the user is shown, or None if the command is not ours."""
    if not any(command["name"] == name for command in gateway.link.welcome["commands"]):
        return None
    await gateway.settle()
    params = {"name": name, "arguments": arguments, "session": session, "directory": gateway.directory_of(session)}
    try:
        return str((await gateway.link.call("command.run", params, patient=True))["text"])
    except UserError as error:
        return str(error)


async def status_line(gateway: Gateway, session: str) -> str:
    await gateway.settle()
    try:
        return str((await gateway.link.call("session.status", {"session": session}))["status"])
    except UserError:
        return "ctx offline · run magic-context doctor"
