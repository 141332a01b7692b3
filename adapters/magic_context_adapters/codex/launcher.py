"""How Codex is started behind the gateway. All that a launch adds is on its command line."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import tomlkit

from magic_context import wiring
from magic_context_adapters.codex import request
from magic_context_adapters.codex.commands import Commands
from magic_context_adapters.codex.host_settings import HostSettings
from magic_context_adapters.codex.names import HOST, LAUNCH_SERVER, LISTED_DIRECTLY, PROGRAM, SERVER
from magic_context_adapters.codex.windows import Windows
from magic_context_adapters.gateway import launcher, wire
from magic_context_adapters.gateway.notices import Notices
from magic_context_adapters.gateway.openai.common import OPENAI_API
from magic_context_adapters.gateway.openai.responses import RESPONSES
from magic_context_adapters.gateway.server import Gateway
from magic_context_adapters.gateway.upstream import Headers, Network

CHATGPT_API = "https://chatgpt.com/backend-api/codex"
_NETWORK = Network(authority="CODEX_CA_CERTIFICATE")
_TOOL_SECONDS = 600  # a tool of ours may wait for a summary


def launch(command: Sequence[str]) -> int:
    start = wiring.arguments_start(command, PROGRAM) or 1  # with --host codex, the program can have any name

    def harness() -> Codex | None:
        settings = HostSettings(command[start:])
        return Codex(command[:start], command[start:], settings) if settings.starts_session else None

    return launcher.launch(command, harness)


class Codex:
    host = HOST

    def __init__(self, program: Sequence[str], arguments: Sequence[str], settings: HostSettings) -> None:
        self._program, self._arguments, self._settings = program, arguments, settings
        self.env: Mapping[str, str] = settings.env
        self.interactive, self.directory = settings.interactive, settings.directory
        self._commands: set[str] = set()

    def detour(self) -> str:
        return self._settings.detour()

    def providers(self, connect: launcher.Connect) -> list[wire.Provider]:
        """With no address of the user's, the login decides. They may log in only after Codex has started."""
        key, windows = self._settings.address_key, Windows(self._program, self._settings)
        given = str(self._settings.get(*key) or "")
        api, chatgpt = (connect(given or usual, ".".join(key), _NETWORK) for usual in (OPENAI_API, CHATGPT_API))

        def read(data: bytes, headers: Headers, recent: Iterable[request.Request]) -> request.Request:
            return request.Request(data, headers, recent, self._commands, windows.of)

        # Without this header, Codex adds the reasoning that it holds to the size that the provider reports.
        counted = {"x-reasoning-included": "true"}
        own = dataclasses.replace(RESPONSES, request=read, refuses_websocket=True, reply_headers=counted)
        return [wire.Provider([own], lambda headers: chatgpt if "chatgpt-account-id" in headers else api, "/v1")]

    def route(self, headers: Mapping[str, str], given: wire.Request) -> wire.Route | None:
        assert isinstance(given, request.Request)
        return request.route(headers, given)

    def attach(
        self, gateway: Gateway, notices: Notices, folder: Path, env: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        self._commands.update(command["name"] for command in gateway.link.welcome["commands"])
        gateway.stand_in = Commands(gateway, notices).answer
        gateway.only_own_user = True  # others can read the address in the list of processes
        end, added = self._settings.before_prompt, self._overrides(gateway.url)
        options = [word for key, value in added.items() for word in ("-c", f"{key}={_as_toml(value)}")]
        return [*self._program, *self._arguments[:end], *options, *self._arguments[end:]], env

    def _overrides(self, url: str) -> dict[str, object]:
        """The provider keeps its name, and with it the list of sessions to resume."""
        server = {"url": f"{url}/mcp", "required": True, "tool_timeout_sec": _TOOL_SECONDS, **LISTED_DIRECTLY}
        server["default_tools_approval_mode"] = "approve"
        added: dict[str, object] = {".".join(self._settings.address_key): f"{url}/v1"}
        if isinstance(from_setup := self._settings.get("mcp_servers", SERVER), dict):
            server |= {key: from_setup[key] for key in ("enabled_tools", "disabled_tools") if key in from_setup}
            added[f"mcp_servers.{SERVER}"] = {"command": SERVER, "enabled": False}
        return added | {f"mcp_servers.{LAUNCH_SERVER}": server}


def _as_toml(value: object) -> str:
    if not isinstance(value, dict):
        return tomlkit.item(value).as_string()
    table = tomlkit.inline_table()
    table.update(value)
    return table.as_string()
