"""What one launch adds to Claude Code: settings, an MCP server and slash commands.

They hold the gateway's address, so they go in owner-only files and not on a command line that other users can read.
"""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from magic_context import paths
from magic_context.transcript.message import Json
from magic_context_adapters.ck_mc.host_settings import HostSettings
from magic_context_adapters.ck_mc.names import SERVER

_SECRET = re.compile("KEY|TOKEN|SECRET|PASS|HEADERS|PROXY|AUTH|CREDENTIAL", re.IGNORECASE)


def attach(
    folder: Path, settings: HostSettings, url: str, env: Mapping[str, str], commands: Sequence[Json]
) -> tuple[list[str], dict[str, str]]:
    """Write the files. Returns the options that name them, and those of the user's variables that no file may hold."""
    given_env = settings.given.get("env") or {}
    secrets = {name: str(value) for name, value in given_env.items() if _SECRET.search(name)}
    ours = settings.given | {"env": {k: v for k, v in given_env.items() if k not in secrets} | dict(env)}
    permissions = ours.get("permissions") or {}
    ours["permissions"] = permissions | {"allow": [*permissions.get("allow", []), f"mcp__{SERVER}"]}
    if not settings.has("statusLine"):
        ours["statusLine"] = {"type": "command", "command": shlex.join([*paths.command(), "statusline"])}
    server = {"type": "http", "url": f"{url}/mcp", "alwaysLoad": True}
    _write_plugin(folder / "plugin", f"{url}/hook", commands)
    return [
        f"--settings={_write(folder / 'settings.json', ours)}",
        f"--mcp-config={_write(folder / 'mcp.json', {'mcpServers': {SERVER: server}})}",
        f"--plugin-dir={folder / 'plugin'}",
    ], secrets


def _write_plugin(folder: Path, hook_url: str, commands: Sequence[Json]) -> None:
    """A command's hook answers it before it is expanded, so the model never takes a turn for it."""
    hook = {"hooks": [{"type": "http", "url": hook_url}]}
    _write(folder / ".claude-plugin/plugin.json", {"name": SERVER})
    _write(folder / "hooks/hooks.json", {"hooks": {"UserPromptExpansion": [hook], "Stop": [hook]}})
    for command in commands:
        _write(
            folder / f"skills/{command['name']}/SKILL.md",
            f"---\nname: {command['name']}\n"
            f"description: {json.dumps(command['description'])}\ndisable-model-invocation: true\n---\n"
            f"Tell the user that /{command['name']} needs hooks, which are switched off.\n",
        )


def _write(path: Path, content: str | Json) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path
