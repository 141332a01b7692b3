"""Finds a model name in the settings that no host knows, before a summary fails for it."""

import asyncio
import difflib
import logging

import msgspec

from magic_context.daemon import Client, Service
from magic_context.errors import UserError
from magic_context.models.failures import Failure, Failures, correct

log = logging.getLogger(__name__)

_PATIENCE = 5  # seconds


async def _listed(host: Client) -> list[str] | None:
    try:
        async with asyncio.timeout(_PATIENCE):
            return msgspec.convert(await host.peer.request("model.list", {}), list[str]) if host.peer else None
    except (UserError, ConnectionError, TimeoutError, msgspec.ValidationError):
        return None


class Names(Service):
    async def run(self) -> None:
        """A host can list its models only once it has a session, so we ask when messages arrive."""
        seen, checked = 0, None
        while True:
            seen = await self.daemon.wait("messages", seen)
            if (state := (self.daemon.versions["config"], self._hosts())) != checked:
                checked = state
                await self.check()

    def _hosts(self) -> list[Client]:
        return [client for client in self.daemon.clients if client.lists_models]

    async def check(self) -> None:
        names = self.daemon.config.get().host_models()
        hosts, failures = self._hosts() if names else [], self.daemon.get(Failures)
        answers = await asyncio.gather(*map(_listed, hosts))
        if not (known := {name for answer in answers for name in answer or ()}):
            return
        asked = ", ".join(sorted({host.name for host in hosts}))
        for name, setting in names.items():
            if name in known:
                await failures.clear(f"name {name}")
            elif "/" in name:  # any other is told of already
                log.warning("no host knows a model setting=%s model=%s asked=%r", setting, name, asked)
                close = "".join(f"Did you mean {each}? " for each in difflib.get_close_matches(name, known, 1, 0.8))
                text = f"`{setting}` names {name}, which no open host ({asked}) lists."
                await failures.add(
                    f"name {name}", Failure(text, close + correct(setting), self.daemon.clock(), None, setting, name)
                )
