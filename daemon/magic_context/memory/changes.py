"""Runs a change and announces it."""

from collections.abc import Callable
from typing import TypeVar

from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.memory.versions import USER, Stamp
from magic_context.projects import Project
from magic_context.transcript.text import clean

T = TypeVar("T")


async def commit(daemon: Daemon, work: Callable[[], T]) -> T:
    """Run `work` as one transaction, and let running sessions know."""
    result = await daemon.store.write(work)
    daemon.changed("memory")
    return result


def require_enabled(daemon: Daemon) -> None:
    if not daemon.config.get().memory.enabled:
        raise UserError("Nothing was saved: memory is switched off. Set memory.enabled to true in your config.")


def stamp(daemon: Daemon, client: Client, reason: str = "", project: Project | None = None) -> Stamp:
    return Stamp(clean(client.name) or USER, daemon.clock(), clean(reason), checkout=project.root if project else "")
