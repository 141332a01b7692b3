"""Starts the web server when it is first asked for. Until then, none of its libraries is imported."""

import asyncio
import importlib
import time
from pathlib import Path
from typing import TYPE_CHECKING

from magic_context import git
from magic_context.daemon import Daemon, Service
from magic_context.projects import Projects
from magic_context.sessions import browse

if TYPE_CHECKING:
    from magic_context.dashboard.site import Site

RECENT = 600  # seconds for which a visit keeps the daemon alive


class Dashboard(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._site: Site | None = None
        self._opening = asyncio.Lock()

    async def open(self, directory: str, port: int) -> str:
        async with self._opening:
            if self._site is None:
                module = await asyncio.to_thread(importlib.import_module, "magic_context.dashboard.site")
                self._site = module.Site(self.daemon)
            await self._note_project(directory)
            self._site.directory = directory
            return await self._site.listen(port)

    async def _note_project(self, directory: str) -> None:
        """A look from just any folder does not make it a project, unless there is no other to show."""
        if directory and not self.daemon.config.excludes(directory):
            create = bool(git.top(Path(directory))) or not await self.daemon.store.read(browse.projects)
            await self.daemon.get(Projects).find(directory, create=create)

    def keeps_alive(self) -> bool:
        return self._site is not None and time.monotonic() - self._site.used < RECENT

    async def run(self) -> None:
        try:
            await asyncio.Event().wait()
        finally:
            if self._site:
                await self._site.close()
