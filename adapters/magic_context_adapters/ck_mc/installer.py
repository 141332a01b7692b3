"""Gives plain `claude` our MCP server, for memory and search. The gateway needs no setup: `run` brings it."""

import shutil
from collections.abc import Sequence

from magic_context import paths, wiring
from magic_context.adapter import Change, Finding
from magic_context.config import jsonc
from magic_context.errors import UserError
from magic_context.transcript.message import Json
from magic_context_adapters.ck_mc.host_settings import HostSettings, config_dir, state_file
from magic_context_adapters.ck_mc.names import HOST, SERVER

TESTED = "2.1.358"
_ENTRY = ("mcpServers", SERVER)


def _read() -> tuple[str, Json]:
    """The host's state file, and its MCP servers."""
    path = state_file()
    text = wiring.existing(path) or ""
    state = jsonc.parse(text, path)
    servers = state.get("mcpServers", {}) if isinstance(state, dict) else None
    if not isinstance(servers, dict):
        raise UserError(f"{path}: expected an object with an object under mcpServers. Correct the file.")
    return text, servers


class ClaudeInstaller:
    def detected(self) -> bool:
        return bool(shutil.which("claude")) or config_dir().is_dir()

    def install(self, command: Sequence[str]) -> list[Change]:
        text, servers = _read()
        old = servers[SERVER] if isinstance(servers.get(SERVER), dict) else {}
        entry = old | {"type": "stdio", "command": command[0], "args": [*command[1:], "mcp"]}
        if home := paths.home():
            entry["env"] = (old.get("env") or {}) | {"MAGIC_CONTEXT_HOME": str(home)}
        if entry == old:
            return []
        return [Change(state_file(), jsonc.put(text, _ENTRY, entry), "add our MCP server, for memory and search")]

    def uninstall(self) -> list[Change]:
        text, servers = _read()
        if SERVER not in servers:
            return []
        text = jsonc.remove(text, _ENTRY if len(servers) > 1 else _ENTRY[:1])
        return [Change(state_file(), text if jsonc.parse(text) else None, "remove our MCP server")]

    def check(self, command: Sequence[str]) -> list[Finding]:
        setup = f"Run `magic-context setup --host {HOST}`."
        if not self.install(command):
            findings = [
                Finding("ok", "Plain `claude` has memory and search; `magic-context run -- claude` has it all.")
            ]
        elif SERVER in _read()[1]:
            findings = [Finding("error", f"Our MCP server in {state_file()} is from another installation.", setup)]
        else:
            findings = [Finding("warning", "Plain `claude` does not have our MCP server.", setup)]
        if detour := HostSettings().detour():
            findings.append(Finding("warning", f"The gateway cannot be used. {detour}.", "See docs/claude-code.md."))
        return [wiring.version("Claude Code", "claude", TESTED), *findings]
