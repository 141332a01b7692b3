"""How Claude Code is started behind the gateway, and how any other harness is."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from magic_context import wiring
from magic_context_adapters.ck_mc import routing
from magic_context_adapters.ck_mc.anthropic.wire import MESSAGES
from magic_context_adapters.ck_mc.attachment import attach
from magic_context_adapters.ck_mc.hooks import Hooks
from magic_context_adapters.ck_mc.host_settings import BASE_URL, HostSettings, is_on
from magic_context_adapters.ck_mc.names import HOST, PROGRAM
from magic_context_adapters.gateway import launcher
from magic_context_adapters.gateway.launcher import Connect, Harness
from magic_context_adapters.gateway.notices import Notices
from magic_context_adapters.gateway.openai.chat import CHAT
from magic_context_adapters.gateway.openai.common import OPENAI_API
from magic_context_adapters.gateway.openai.responses import RESPONSES
from magic_context_adapters.gateway.server import Gateway
from magic_context_adapters.gateway.upstream import NODE, Network
from magic_context_adapters.gateway.wire import Provider, Request, Route

DEFAULT_UPSTREAM = "https://api.anthropic.com"
_OPENAI_BASE_URL, _OPENAI_PATH = "OPENAI_BASE_URL", "/openai/v1"
_COMPACT_WINDOW = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
_NO_SESSION = frozenset(
    {"-h", "--help", "-v", "--version", "accept-program", "agents", "attach", "auth", "auto-mode", "doctor", "gateway"}
    | {"import", "install", "kill", "logs", "mcp", "plugin", "plugins", "purge", "respawn", "rm", "setup-token", "stop"}
    | {"ultrareview", "update", "upgrade"}
)


def launch(command: Sequence[str]) -> int:
    def harness() -> Harness | None:
        if not (start := wiring.arguments_start(command, PROGRAM)):
            return AnyHarness(command)
        if start < len(command) and command[start] in _NO_SESSION:
            return None
        return ClaudeCode(command[:start], HostSettings(command[start:]))

    return launcher.launch(command, harness)


def window(env: Mapping[str, str]) -> int:
    """The limit that the user has set for the host, or zero. We must act before the host does."""
    limits = [env.get(name, "") for name in ("CLAUDE_CODE_MAX_CONTEXT_TOKENS", _COMPACT_WINDOW)]
    if is_on(env, "CLAUDE_CODE_DISABLE_1M_CONTEXT"):
        limits.append("200000")
    return min((int(limit) for limit in limits if limit.isdecimal()), default=0)


def _anthropic(connect: Connect, env: Mapping[str, str]) -> Provider:
    upstream = connect(env.get(BASE_URL) or DEFAULT_UPSTREAM, BASE_URL, NODE)
    return Provider([MESSAGES], lambda _: upstream)


class ClaudeCode:
    host = HOST

    def __init__(self, program: Sequence[str], settings: HostSettings) -> None:
        self._program, self._settings = program, settings
        self.env: Mapping[str, str] = settings.env
        self.interactive, self.directory = settings.interactive, str(Path.cwd())

    def detour(self) -> str:
        return self._settings.detour()

    def providers(self, connect: Connect) -> list[Provider]:
        return [_anthropic(connect, self.env)]

    def route(self, headers: Mapping[str, str], request: Request) -> Route | None:
        return routing.route(headers, request, window=window(self.env))

    def attach(
        self, gateway: Gateway, notices: Notices, folder: Path, env: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        gateway.doors |= Hooks(gateway, notices).by_path()
        welcome = gateway.link.welcome
        env[BASE_URL] = gateway.url
        env["CLAUDE_CODE_GATEWAY_HINT_HEADERS"] = "1"
        env["CLAUDE_CODE_DISABLE_AGENT_VIEW"] = "1"  # a session moved to the background would outlive the gateway
        if welcome["switches"]["compaction"] and _COMPACT_WINDOW not in self.env:
            env[_COMPACT_WINDOW] = "1000000"  # its own compaction stays as a safety net, at the model's limit
        options, secrets = attach(folder, self._settings, gateway.url, env, welcome["commands"])
        return [*self._program, *options, *self._settings.arguments], secrets | env


class AnyHarness:
    """A program that takes its provider's address from the environment."""

    host, interactive = HOST, False

    def __init__(self, command: Sequence[str]) -> None:
        self._command, self.directory = command, str(Path.cwd())
        self.env: Mapping[str, str] = os.environ

    def detour(self) -> str:
        return ""

    def providers(self, connect: Connect) -> list[Provider]:
        openai = connect(self.env.get(_OPENAI_BASE_URL) or OPENAI_API, _OPENAI_BASE_URL, Network())
        return [_anthropic(connect, self.env), Provider([RESPONSES, CHAT], lambda _: openai, _OPENAI_PATH)]

    def route(self, headers: Mapping[str, str], request: Request) -> Route | None:
        return routing.route(headers, request, any_client=True, window=window(self.env))

    def attach(
        self, gateway: Gateway, notices: Notices, folder: Path, env: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        gateway.doors |= Hooks(gateway, notices).by_path()
        return list(self._command), env | {BASE_URL: gateway.url, _OPENAI_BASE_URL: gateway.url + _OPENAI_PATH}
