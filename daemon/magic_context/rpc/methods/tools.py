import msgspec

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.projects import Projects
from magic_context.rpc.table import method
from magic_context.tools.base import Call, Reply, all_tools, offered
from magic_context.transcript.message import Json


class ToolCall(msgspec.Struct):
    name: str
    arguments: Json = {}
    session: str = ""
    call_id: str = ""
    directory: str = ""


@method("tool.call")
async def call_tool(daemon: Daemon, client: Client, params: ToolCall) -> Reply:
    """Run one of the tools that `initialize` listed. A refusal is a reply with `error`, meant for the model."""
    directory = params.directory or client.directory
    try:
        if params.name not in offered(client):
            raise UserError(f"{params.name} is not available here.")
        project = await daemon.get(Projects).at(directory)
        call = Call(daemon, client, project, daemon.config.get(directory), params.arguments, None, params.call_id)
        reply = await all_tools()[params.name].run(call)
    except UserError as error:
        return Reply(str(error), error=True)
    return Reply(reply) if isinstance(reply, str) else reply
