"""Gives plain `codex` our MCP server, for memory and search. The gateway needs no setup: `run` brings it."""

import shutil
import tomllib
from collections.abc import Sequence
from typing import Any

from magic_context import paths, wiring
from magic_context.adapter import Change, Finding
from magic_context.errors import UserError
from magic_context.transcript.message import Json
from magic_context_adapters.codex.host_settings import HostSettings, config_file, home
from magic_context_adapters.codex.names import HOST, LISTED_DIRECTLY, PROGRAM, SERVER

TESTED = "0.177.3"
_SERVERS = "mcp_servers"
_PASSED_ON = ("MAGIC_CONTEXT_DISABLE", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


def _read() -> tuple[str, Json]:
    """The config file's text, and our entry in it."""
    text = wiring.existing(config_file()) or ""
    try:
        servers = tomllib.loads(text).get(_SERVERS, {})
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{config_file()}: {error}. Correct the file.") from error
    if not isinstance(servers, dict) or not isinstance(servers.get(SERVER, {}), dict):
        raise UserError(f"{config_file()}: {_SERVERS} must hold a table for each server. Correct the file.")
    return text, servers.get(SERVER, {})


def _with_entry(text: str, entry: Json) -> str:
    """The file with this as our entry, or with none if it is empty. Its comments and layout stay."""
    import tomlkit  # the daemon loads this module, and edits no file

    document: Any = tomlkit.parse(text)
    if not entry:
        del document[_SERVERS][SERVER]
    elif SERVER in document.get(_SERVERS, {}):
        ours = document[_SERVERS][SERVER]
        ours.update({key: value for key, value in entry.items() if ours.get(key) != value})
    elif isinstance(document.get(_SERVERS), tomlkit.items.InlineTable):
        document[_SERVERS][SERVER] = entry
    else:  # among dotted keys, tomlkit would put a table where it swallows the keys that follow
        table = tomlkit.dumps({_SERVERS: {SERVER: entry}})
        return text + (f"\n{table}" if text else table).replace("\n", "\r\n" if "\r\n" in text else "\n")
    return str(document.as_string())


class CodexInstaller:
    def detected(self) -> bool:
        return bool(shutil.which(PROGRAM)) or home().is_dir()

    def install(self, command: Sequence[str]) -> list[Change]:
        text, old = _read()
        entry = old | {"command": command[0], "args": [*command[1:], "mcp"]}
        entry |= {key: value for key, value in LISTED_DIRECTLY.items() if key not in old}
        # Codex passes a server only the variables that its entry names.
        entry["env_vars"] = [*(named := old.get("env_vars", [])), *(name for name in _PASSED_ON if name not in named)]
        if folder := paths.home():
            entry["env"] = old.get("env", {}) | {"MAGIC_CONTEXT_HOME": str(folder)}
        if entry == old:
            return []
        return [Change(config_file(), _with_entry(text, entry), "add our MCP server, for memory and search")]

    def uninstall(self) -> list[Change]:
        text, old = _read()
        if not old:
            return []
        text = _with_entry(text, {})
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
