"""Answers that take a look at every memory, kept until one changes."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from magic_context.daemon import Daemon, Service

T = TypeVar("T")


class Memo(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._kept: dict[object, tuple[tuple[str, int], Any]] = {}

    async def read(self, work: Callable[[str], T], project: str) -> T:
        """`work(project)` in the store. Only its latest answer is kept, and callers must not change it."""
        state, kept = (project, self.daemon.versions["memory"]), self._kept.get(work)
        if kept is None or kept[0] != state:
            kept = self._kept[work] = (state, await self.daemon.store.read(work, project))
        return cast(T, kept[1])
