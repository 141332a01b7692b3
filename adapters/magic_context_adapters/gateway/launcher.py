"""`magic-context run`: starts a host behind a gateway that lasts as long as the host does."""

import asyncio
import contextlib
import gc
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from magic_context import logs
from magic_context.config.live import disabled
from magic_context.errors import UserError
from magic_context_adapters.gateway import process
from magic_context_adapters.gateway.doors import Tools
from magic_context_adapters.gateway.link import Link
from magic_context_adapters.gateway.notices import Notices
from magic_context_adapters.gateway.server import DIRECT, Gateway
from magic_context_adapters.gateway.upstream import Network, Upstream
from magic_context_adapters.gateway.wire import Provider, Request, Route

GATEWAY_VARIABLE = "MAGIC_CONTEXT_GATEWAY"  # holds the gateway's address, for whatever the host starts

Connect = Callable[[str, str, Network], Upstream]  # the second is the name of the setting that gave the address


class Harness(Protocol):
    """One launch of a host: where its requests were going, how to tell them apart, and how to point it at us."""

    host: str  # the adapter's name
    env: Mapping[str, str]  # as the host will see it
    directory: str
    interactive: bool  # it draws on the terminal

    def detour(self) -> str:
        """What would send its requests around the gateway whatever we do, if anything."""

    def providers(self, connect: Connect) -> list[Provider]: ...

    def route(self, headers: Mapping[str, str], request: Request) -> Route | None: ...

    def attach(
        self, gateway: Gateway, notices: Notices, folder: Path, env: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The command line, and `env` with its own variables added. `folder` is private, and goes with the host."""


class Start(NamedTuple):
    gateway: Gateway
    command: list[str]
    env: dict[str, str]  # what is added to ours


def launch(command: Sequence[str], harness: Callable[[], Harness | None]) -> int:
    """`harness` gives None for a command that starts no session. With an alias, those come here too."""
    if not shutil.which(command[0]):
        raise UserError(f"There is no program {command[0]!r} on PATH. Install it, or give its full path.")
    if disabled() or (chosen := harness()) is None:
        process.become(command)
    logs.start()
    gc.freeze()  # or each full collection walks every imported module, in the middle of a request
    status = asyncio.run(_run(chosen))
    if status is None:
        process.become(command)
    return status


async def _run(harness: Harness) -> int | None:
    """None when the host should run by itself."""
    async with serving(harness) as start:
        return await process.run(start.command, os.environ | start.env) if start else None


@contextlib.asynccontextmanager
async def serving(harness: Harness) -> AsyncIterator[Start | None]:
    """Runs the gateway for this host, and gives the way to start it. None if it cannot or should not be managed."""
    if detour := harness.detour():
        await _step_aside(f"{detour}.", harness)
        yield None
        return
    notices = Notices(held=harness.interactive)
    async with contextlib.AsyncExitStack() as stack:

        def connect(address: str, setting: str, network: Network) -> Upstream:
            upstream = Upstream(_past_outer_gateway(address, harness.env), harness.env, setting, network)
            stack.push_async_callback(upstream.close)
            return upstream

        stack.callback(notices.flush)
        providers = harness.providers(connect)
        link = Link(harness.host, harness.directory, notices.tell)
        stack.push_async_callback(link.close)
        if not await _is_enabled(link, harness):
            yield None
            return
        gateway = await stack.enter_async_context(Gateway(link, providers, harness.route))
        gateway.doors["/mcp"] = Tools(gateway).door
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="magic-context-")))
        yield Start(gateway, *harness.attach(gateway, notices, folder, _gateway_env(gateway.url, harness.env)))


async def _is_enabled(link: Link, harness: Harness) -> bool:
    try:
        return bool((await link.open())["enabled"])
    except UserError as error:
        await _step_aside(str(error), harness)
        return False


async def _step_aside(reason: str, harness: Harness) -> None:
    print(f"Magic Context: this session is not managed. {reason}", file=sys.stderr)
    if harness.interactive:
        await asyncio.sleep(3)  # the host is about to clear the screen


def _past_outer_gateway(address: str, env: Mapping[str, str]) -> str:
    """A launch inside another one inherits its address, and a request must not be managed twice."""
    outer = env.get(GATEWAY_VARIABLE)
    return outer + DIRECT + address.removeprefix(outer) if outer and address.startswith(outer) else address


def _gateway_env(url: str, env: Mapping[str, str]) -> dict[str, str]:
    ours = {GATEWAY_VARIABLE: url}
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in env):
        exempt = env.get("no_proxy") or env.get("NO_PROXY", "")
        ours["no_proxy"] = ours["NO_PROXY"] = exempt if exempt == "*" else f"{exempt},127.0.0.1".lstrip(",")
    return ours
