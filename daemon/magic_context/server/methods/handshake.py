import msgspec

from magic_context import __version__, adapter
from magic_context.config.settings import Switches
from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.rpc.table import PROTOCOL, method
from magic_context.server.commands import COMMANDS
from magic_context.sessions.results import extensions
from magic_context.tools.base import offered, overhead
from magic_context.transcript.message import Json


class Hello(msgspec.Struct):
    directory: str
    protocol: int = PROTOCOL
    name: str = ""
    host: str = ""
    dialect: str = ""
    version: str = ""
    pid: int = 0
    switches: Switches | None = None
    side_calls: bool = False
    lists_models: bool = False


def codec_for(host: adapter.Adapter, dialect: str) -> adapter.Codec:
    if dialect not in host.codecs:
        raise UserError(f"{host.name} has no dialect {dialect!r}. Choose one of: {', '.join(host.codecs)}.")
    return host.codecs[dialect]


@method("initialize")
async def initialize(daemon: Daemon, client: Client, params: Hello) -> Json:
    """Say who is calling, and learn the tools. Present the returned `switches` on every later connection."""
    if params.protocol != PROTOCOL:
        raise UserError(f"This daemon speaks protocol {PROTOCOL}, not {params.protocol}. Run `magic-context setup`.")
    if host := adapter.load(params.host) if params.host else None:
        client.dialect = params.dialect or next(iter(host.codecs))
        codec_for(host, client.dialect)  # refuses one that the host does not have
    client.name, client.host = params.name or params.host, params.host
    client.version, client.pid, client.directory = params.version, params.pid, params.directory
    client.switches = params.switches or Switches.of(daemon.config.get())
    client.side_calls, client.initialized = params.side_calls, True
    client.lists_models = params.lists_models
    client.overhead = overhead(client)
    daemon.changed("clients")
    enabled = not daemon.config.excludes(params.directory)
    tools = [
        {
            "name": name,
            "description": tool.description,
            "parameters": {"type": "object", "properties": tool.properties}
            | ({"required": tool.required} if tool.required else {}),
            "guidance": tool.guidance,
        }
        for name, tool in offered(client).items()
    ]
    return {
        "protocol": PROTOCOL,
        "version": __version__,
        "enabled": enabled,
        "switches": client.switches,
        "tools": tools if enabled else [],
        "extend": extensions(host, list(host.tools)) if host and client.switches.context_tool else {},
        "commands": [{"name": name, "description": c.description} for name, c in COMMANDS.items() if enabled],
    }
