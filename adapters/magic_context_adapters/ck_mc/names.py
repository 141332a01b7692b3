"""Names that the launcher, the gateway and the installer must agree on."""

HOST = "ck-mc"
PROGRAM = "claude"
SERVER = "magic-context"  # one name for both, so that a launch's MCP server replaces the one from setup
TOOL_PREFIX = f"mcp__{SERVER}__"


def session_key(session: str, agent: str = "") -> str:
    return f"{session}/{agent}" if agent else session
