"""Names that the launcher, the gateway and the installer must agree on."""

HOST = "ck-mc"
SERVER = "magic-context"  # one name for both, so that a launch's MCP server replaces the one from setup
TOOL_PREFIX = f"mcp__{SERVER}__"
GATEWAY_VARIABLE = "MAGIC_CONTEXT_GATEWAY"  # holds the gateway's address, for whatever the host starts


def session_key(session: str, agent: str = "") -> str:
    return f"{session}/{agent}" if agent else session
