from dataclasses import replace

import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.projects import Projects
from magic_context.rpc.table import method
from magic_context.sessions.registry import Address, Sessions
from magic_context.sessions.sight import sight_of
from magic_context.tools.base import Call, Reply, Tool, all_tools, offered
from magic_context.transcript.message import Json


class ToolCall(msgspec.Struct):
    name: str
    arguments: Json = {}
    session: str = ""
    call_id: str = ""
    directory: str = ""


async def _answer(tool: Tool, call: Call) -> Reply:
    try:
        reply = await tool.run(call)
    except UserError as error:
        return Reply(str(error), error=True)
    return Reply(reply) if isinstance(reply, str) else reply


@method("tool.call")
async def call_tool(daemon: Daemon, client: Client, params: ToolCall) -> Reply:
    """Run one of the tools that `initialize` listed. A refusal is a reply with `error`, meant for the model."""
    directory = params.directory or client.directory
    if params.name not in offered(client) or daemon.config.excludes(directory):
        return Reply(f"{params.name} is not available here. Carry on without it.", error=True)
    tool, project = all_tools()[params.name], await daemon.get(Projects).at(directory)
    call = Call(daemon, client, project, daemon.config.get(directory), params.arguments, id=params.call_id)
    if client.host and params.session:
        async with daemon.get(Sessions).use(Address(client.host, params.session)) as session:
            call = replace(call, sight=sight_of(session) if session else None)
            if tool.holds_session:
                return await _answer(tool, replace(call, session=session))
    return await _answer(tool, call)
