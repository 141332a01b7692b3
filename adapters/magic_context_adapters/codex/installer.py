"""Gives plain `codex` our MCP server, for memory and search. The gateway needs no setup: `run` brings it."""

import shutil
from collections.abc import Sequence
from typing import Any

from magic_context import paths, wiring
from magic_context.adapter import Change, Finding
from magic_context.errors import UserError
from magic_context_adapters.codex.host_settings import HostSettings, config_file, home
from magic_context_adapters.codex.names import HOST, LISTED_DIRECTLY, PROGRAM, SERVER

TESTED = "0.177.3"
_SERVERS = "mcp_servers"
_PASSED_ON = ("MAGIC_CONTEXT_DISABLE", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


def _read() -> Any:
    """The config file, in a form that keeps its comments and layout."""
    import tomlkit  # the daemon loads this module, and edits no file

    try:
        config = tomlkit.parse(wiring.existing(config_file()) or "")
    except tomlkit.exceptions.TOMLKitError as error:
        raise UserError(f"{config_file()}: {error}. Correct the file.") from error
    servers = config.get(_SERVERS, {})
    if not isinstance(servers, dict) or not isinstance(servers.get(SERVER, {}), dict):
        raise UserError(f"{config_file()}: {_SERVERS} must hold a table for each server. Correct the file.")
    return config


class CodexInstaller:
    def detected(self) -> bool:
        return bool(shutil.which(PROGRAM)) or home().is_dir()

    def install(self, command: Sequence[str]) -> list[Change]:
        config = _read()
        old = config.unwrap().get(_SERVERS, {}).get(SERVER, {})
        entry: dict[str, object] = {"command": command[0], "args": [*command[1:], "mcp"]}
        entry |= {key: old.get(key, value) for key, value in LISTED_DIRECTLY.items()}
        # Codex passes a server only the variables that its entry names.
        entry["env_vars"] = list(dict.fromkeys([*old.get("env_vars", ()), *_PASSED_ON]))
        if folder := paths.home():
            entry["env"] = old.get("env", {}) | {"MAGIC_CONTEXT_HOME": str(folder)}
        if not (changed := {key: value for key, value in entry.items() if old.get(key) != value}):
            return []
        if old:
            config[_SERVERS][SERVER].update(changed)
        elif _SERVERS in config:
            config[_SERVERS][SERVER] = entry
        else:
            config[_SERVERS] = {SERVER: entry}
        return [Change(config_file(), config.as_string(), "add our MCP server, for memory and search")]

    def uninstall(self) -> list[Change]:
        config = _read()
        if SERVER not in config.get(_SERVERS, {}):
            return []
        del config[_SERVERS][SERVER]
        text = config.as_string()
        return [Change(config_file(), text if text.strip() else None, "remove our MCP server")]

    def check(self, command: Sequence[str]) -> list[Finding]:
        setup = f"Run `magic-context setup --host {HOST}`."
        if not self.install(command):
            findings = [Finding("ok", "Plain `codex` has memory and search; `magic-context run -- codex` has it all.")]
        elif self.uninstall():
            findings = [Finding("error", f"Our MCP server in {config_file()} is from another installation.", setup)]
        else:
            findings = [Finding("warning", "Plain `codex` does not have our MCP server.", setup)]
        if detour := HostSettings().detour():
            findings.append(Finding("warning", f"The gateway cannot be used. {detour}.", "See docs/codex.md."))
        return [wiring.version("Codex", PROGRAM, TESTED), *findings]
