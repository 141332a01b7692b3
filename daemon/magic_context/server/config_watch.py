"""Notices edits to config files as they are saved, and tells the daemon, the log and the user."""

import asyncio
import contextlib
import logging
import os
import sys
import weakref
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from magic_context import paths, textfile
from magic_context.config import live, places
from magic_context.config.layer import Layer
from magic_context.daemon import Client, Daemon, Service
from magic_context.errors import UserError
from magic_context.transcript.message import Json

# On Linux a finished write is an event of its own. Plain modifications would include the database's, next door.
_SAVED = events.FileClosedEvent if sys.platform == "linux" else events.FileModifiedEvent
_EVENTS: list[type[events.FileSystemEvent]] = [
    *(_SAVED, events.FileMovedEvent, events.FileCreatedEvent, events.FileDeletedEvent),
    *(events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent),
]
_SETTLE = 0.1  # seconds for an editor to finish saving

log = logging.getLogger(__name__)


class _Handler(events.FileSystemEventHandler):
    def __init__(self, wake: Callable[[], object]) -> None:
        self.wake = wake
        self.names: frozenset[str] = frozenset()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if event.is_directory or any(
            Path(os.fsdecode(p)).name in self.names for p in (event.src_path, event.dest_path)
        ):
            self.wake()


class ConfigWatch(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._loop, self._stirred = asyncio.get_running_loop(), asyncio.Event()
        self._files = {paths.config_file()}
        self._handler = _Handler(lambda: self._loop.call_soon_threadsafe(self._stirred.set))
        self._observer = Observer()
        self._watches: dict[tuple[Path, int], ObservedWatch] = {}
        self._told: weakref.WeakKeyDictionary[Client, set[str]] = weakref.WeakKeyDictionary()

    async def run(self) -> None:
        config = self.daemon.config
        for layer in (config.resolve().layers[0], *config.elsewhere()):
            self._loaded(None, layer)
        config.listener = self._heard
        self.daemon.spawn(self._warn_newcomers(), "config warnings")
        self._observer.start()
        try:
            while True:
                self._stirred.clear()
                self._aim()
                config.refresh()
                await self._stirred.wait()
                await asyncio.sleep(_SETTLE)
        finally:
            self._observer.stop()
            self._observer.join()

    async def status(self) -> Json:
        texts = [
            f"The daemon reads {paths.config_file()}, and of {other.path} only exclude_projects. "
            "Give all your programs the same XDG_CONFIG_HOME, or make one file a link to the other."
            for other in self.daemon.config.elsewhere()
            if other.values
        ]
        return {"attention": texts}

    def _heard(self, before: Layer | None, after: Layer) -> None:
        self._loop.call_soon_threadsafe(self._loaded, before, after)

    def _aim(self) -> None:
        """Watch each file's folder and, for a symlink, its target's. A missing folder is watched from above."""
        files = self._files | {Path(os.path.realpath(path)) for path in self._files}
        self._handler.names = frozenset(path.name for path in files)
        wanted = set()
        for path in files:
            with contextlib.suppress(OSError):
                folder = next(parent for parent in path.parents if parent.is_dir())
                wanted.add((folder, folder.stat().st_ino))  # a folder that was made anew needs a new watch
        for gone in self._watches.keys() - wanted:
            with contextlib.suppress(KeyError):
                self._observer.unschedule(self._watches.pop(gone))
        for new in wanted - self._watches.keys():
            with contextlib.suppress(OSError):  # out of watches: the next request still reads the file
                self._watches[new] = self._observer.schedule(self._handler, str(new[0]), event_filter=_EVENTS)

    def _loaded(self, before: Layer | None, after: Layer) -> None:
        for problem in after.problems:
            log.log(logging.ERROR if problem.level == "error" else logging.WARNING, "config: %s", problem.text)
        if after.path not in self._files and (after.values or after.problems):
            self._files.add(after.path)
            self._stirred.set()
        if after.path in (paths.config_file(), *places.known()) and not after.failed:
            _keep_copy(after)
        if before:
            names = before.values.keys() | after.values.keys()
            if changed := sorted(".".join(n) for n in names if before.values.get(n) != after.values.get(n)):
                log.info("config changed: %s in %s", ", ".join(changed), after.path)
            self.daemon.changed("config")
            self._warn()

    async def _warn_newcomers(self) -> None:
        seen = 0
        while seen := await self.daemon.wait("clients", seen):
            self._warn()

    def _warn(self) -> None:
        """Tell each host of the problems in its own config files, once."""
        for client in self.daemon.clients:
            if client.peer and client.host and not self.daemon.config.excludes(client.directory):
                problems = [problem.text for problem in self.daemon.config.resolve(client.directory).problems]
                if new := [text for text in problems if text not in self._told.get(client, ())]:
                    more = f" (`magic-context config check` shows {len(new) - 1} more.)" if new[1:] else ""
                    client.peer.notify("notice", {"text": new[0] + more})
                self._told[client] = set(problems)


def _keep_copy(good: Layer) -> None:
    with contextlib.suppress(OSError, UserError):
        if good.values:
            textfile.write_text(live.last_good_file(good.path), textfile.read_text(good.path), mode=0o600)
        else:
            live.last_good_file(good.path).unlink(missing_ok=True)
