"""`magic-context run`: starts a host behind a gateway that lasts as long as the host does."""

import asyncio
import contextlib
import gc
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from magic_context import logs
from magic_context.config.live import disabled
from magic_context.errors import UserError
from magic_context_adapters.ck_mc import process
from magic_context_adapters.ck_mc.attachment import attach
from magic_context_adapters.ck_mc.doors import Doors, Notices
from magic_context_adapters.ck_mc.gateway import DIRECT, Gateway
from magic_context_adapters.ck_mc.host_settings import BASE_URL, HostSettings, is_on
from magic_context_adapters.ck_mc.link import Link
from magic_context_adapters.ck_mc.names import GATEWAY_VARIABLE
from magic_context_adapters.ck_mc.upstream import Upstream

DEFAULT_UPSTREAM = "https://api.anthropic.com"
_COMPACT_WINDOW = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
_CLAUDE = re.compile(r"claude(-code)?(@.*|\.exe)?")
_NO_SESSION = frozenset(
    {"-h", "--help", "-v", "--version", "accept-program", "agents", "attach", "auth", "auto-mode", "doctor", "gateway"}
    | {"import", "install", "kill", "logs", "mcp", "plugin", "plugins", "purge", "respawn", "rm", "setup-token", "stop"}
    | {"ultrareview", "update", "upgrade"}
)


def launch(command: Sequence[str]) -> int:
    if not shutil.which(command[0]):
        raise UserError(f"There is no program {command[0]!r} on PATH. Install it, or give its full path.")
    if disabled() or _starts_no_session(command):
        process.become(command)
    logs.start()
    gc.freeze()  # or each full collection walks every imported module, in the middle of a request
    status = asyncio.run(_launch(command))
    if status is None:
        process.become(command)
    return status


def claude_ends_at(command: Sequence[str]) -> int:
    """Where Claude Code's own arguments begin, also after a wrapper such as npx. Zero for any other program."""
    for index, word in enumerate(command):
        real = Path(shutil.which(word) or word).resolve() if index == 0 else Path(word)
        if index and command[index - 1].startswith("--"):
            continue  # an option's value, as in --model claude
        if _CLAUDE.fullmatch(Path(word).name) or (index == 0 and _CLAUDE.fullmatch(real.name)):
            return index + 1
    return 0


def _starts_no_session(command: Sequence[str]) -> bool:
    """With `claude` as an alias for us, its other commands come here too."""
    start = claude_ends_at(command)
    return 0 < start < len(command) and command[start] in _NO_SESSION


async def _step_aside(reason: str, settings: HostSettings | None) -> None:
    print(f"Magic Context: this session is not managed. {reason}", file=sys.stderr)
    if settings and settings.interactive:
        await asyncio.sleep(3)  # the host is about to clear the screen


def _upstream_address(env: Mapping[str, str]) -> str:
    address = env.get(BASE_URL) or DEFAULT_UPSTREAM
    return address + DIRECT if address == env.get(GATEWAY_VARIABLE) else address


def _gateway_env(url: str, env: Mapping[str, str]) -> dict[str, str]:
    ours = {BASE_URL: url, GATEWAY_VARIABLE: url}
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in env):
        exempt = env.get("no_proxy") or env.get("NO_PROXY", "")
        ours["no_proxy"] = ours["NO_PROXY"] = exempt if exempt == "*" else f"{exempt},127.0.0.1".lstrip(",")
    return ours


def window(env: Mapping[str, str]) -> int:
    """The limit that the user has set for the host, or zero. We must act before the host does."""
    limits = [env.get(name, "") for name in ("CLAUDE_CODE_MAX_CONTEXT_TOKENS", _COMPACT_WINDOW)]
    if is_on(env, "CLAUDE_CODE_DISABLE_1M_CONTEXT"):
        limits.append("200000")
    return min((int(limit) for limit in limits if limit.isdecimal()), default=0)


async def _launch(command: Sequence[str]) -> int | None:
    """None when the host should run by itself."""
    start = claude_ends_at(command)
    settings = HostSettings(command[start:]) if start else None
    notices = Notices(held=bool(settings and settings.interactive))
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(notices.flush)
        if settings and (detour := settings.detour()):
            await _step_aside(f"{detour}.", settings)
            return None
        env = settings.env if settings else dict(os.environ)
        upstream = Upstream(_upstream_address(env), env)
        stack.push_async_callback(upstream.close)
        link = Link(str(Path.cwd()), upstream, notices.tell)
        stack.push_async_callback(link.close)
        try:
            if not (await link.open())["enabled"]:
                return None
        except UserError as error:
            await _step_aside(str(error), settings)
            return None
        gateway = await stack.enter_async_context(Gateway(link, upstream, any_client=not settings, window=window(env)))
        gateway.doors |= Doors(link, gateway, notices).by_path()
        ours = _gateway_env(gateway.url, env)
        if settings:
            ours["CLAUDE_CODE_GATEWAY_HINT_HEADERS"] = "1"
            ours["CLAUDE_CODE_DISABLE_AGENT_VIEW"] = "1"  # a session moved to the background would outlive the gateway
            if link.welcome["switches"]["compaction"] and _COMPACT_WINDOW not in env:
                ours[_COMPACT_WINDOW] = "1000000"  # its own compaction stays as a safety net, at the model's limit
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="magic-context-")))
            options, secrets = attach(folder, settings, gateway.url, ours, link.welcome["commands"])
            command, ours = [*command[:start], *options, *settings.arguments], secrets | ours
        return await process.run(command, os.environ | ours)
