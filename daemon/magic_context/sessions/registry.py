"""The sessions that are in memory."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from magic_context import adapter
from magic_context.daemon import Daemon, Service
from magic_context.errors import UserError
from magic_context.projects import Projects
from magic_context.sessions import ledger, records, workdir
from magic_context.sessions.records import Stored
from magic_context.sessions.session import Session
from magic_context.store.tables.sessions import SessionRow
from magic_context.transcript.message import Json

MOST_OPEN = 32


@dataclass(frozen=True)
class Address:
    host: str
    key: str
    directory: str = ""  # needed only to create the session
    subagent: bool = False


def _load(address: Address) -> Stored | None:
    row = records.find(address.host, address.key)
    return records.load(row) if row else None


def _create(address: Address, project: str, now: float) -> Stored:
    row = records.find(address.host, address.key) or SessionRow.create(
        host=address.host,
        key=address.key,
        project=project,
        directory=address.directory,
        subagent=address.subagent,
        created=now,
        updated=now,
    )
    return records.load(row)


class Sessions(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._open: OrderedDict[tuple[str, str], Session] = OrderedDict()
        self._locks: dict[tuple[str, str], tuple[asyncio.Lock, int]] = {}

    async def run(self) -> None:
        seen = 0
        while True:
            seen = await self.daemon.wait("clients", seen)
            for name, session in list(self._open.items()):
                if session.client not in self.daemon.clients and name not in self._locks:
                    del self._open[name]

    async def status(self) -> Json:
        return {"sessions": await self.daemon.store.read(ledger.overview)}

    @asynccontextmanager
    async def _turn(self, name: tuple[str, str]) -> AsyncIterator[None]:
        lock, waiting = self._locks.get(name, (asyncio.Lock(), 0))
        self._locks[name] = (lock, waiting + 1)
        try:
            async with lock:
                yield
        finally:
            _, waiting = self._locks.pop(name)
            if waiting > 1:
                self._locks[name] = (lock, waiting - 1)

    @asynccontextmanager
    async def use(self, address: Address) -> AsyncIterator[Session | None]:
        """The session, for one caller at a time; None if it is unknown and the address has no directory."""
        name = (address.host, address.key)
        async with self._turn(name):
            session = self._open.pop(name, None) or await self._read(address)
            if session:
                self._open[name] = session
                idle = [other for other in self._open if other not in self._locks]
                for other in idle[: max(0, len(self._open) - MOST_OPEN)]:
                    del self._open[other]
            try:
                yield session
            except BaseException:
                # Memory may now be ahead of the store, and nothing may be hidden that was not stored.
                self._open.pop(name, None)
                raise

    async def _read(self, address: Address) -> Session | None:
        if not address.host:
            raise UserError("Sessions belong to a host. Name its adapter as `host` in `initialize`.")
        store = self.daemon.store
        stored = await store.read(_load, address)
        if stored is None and address.directory:
            project = await self.daemon.get(Projects).at(address.directory)
            stored = await store.write(_create, address, project.id, self.daemon.clock())
        if stored is None:
            return None
        session = await asyncio.to_thread(Session, self.daemon, adapter.load(address.host), stored)
        await session.settle()
        return session

    async def refile(self, sessions: list[int], project: str) -> None:
        for session in self._open.values():
            if session.id in sessions:
                session.row.project = project

    def release(self, address: Address) -> None:
        self._open.pop((address.host, address.key), None)

    async def delete(self, session_id: int) -> bool:
        """Remove a session from the store, from memory and from the disk."""
        row = await self.daemon.store.read(lambda: SessionRow.get_or_none(SessionRow.id == session_id))
        if row is None:
            return False
        async with self._turn((row.host, row.key)):
            self.release(Address(row.host, row.key))
            while await self.daemon.store.write(records.delete_some, session_id):
                pass
            await self.daemon.store.write(SessionRow.delete_by_id, session_id)
            await asyncio.to_thread(workdir.delete, session_id)
        self.daemon.changed("messages")
        return True
