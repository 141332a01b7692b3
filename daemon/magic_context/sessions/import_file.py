"""Stores and indexes the sessions in one of a host's files."""

import asyncio
from pathlib import Path

import msgspec

from magic_context import adapter
from magic_context.daemon import Daemon
from magic_context.projects import Projects
from magic_context.search.indexer import Indexer
from magic_context.sessions import records
from magic_context.sessions.importing import import_session
from magic_context.sessions.registry import Address, Sessions
from magic_context.store.tables.sessions import SessionRow


class Imported(msgspec.Struct):
    sessions: int = 0
    messages: int = 0  # those that were new
    directories: list[str] = []  # of the sessions
    warnings: list[str] = []


async def _move(daemon: Daemon, address: Address) -> bool:
    """An earlier import may have filed the session under the folder that it names. True if it had to be moved."""
    row = await daemon.store.read(records.find, address.host, address.key)
    project, sessions = await daemon.get(Projects).at(address.directory), daemon.get(Sessions)
    if row is None or row.project == project.id:
        return False
    async with sessions.use(address):
        await daemon.store.write(SessionRow.update(directory=address.directory).where(SessionRow.id == row.id).execute)
        await daemon.get(Indexer).refile([row.id], project.id)
        sessions.release(address)
    return True


async def import_file(daemon: Daemon, host: str, path: str, chosen: str | None) -> Imported:
    """`chosen` is a folder to file the sessions under, in place of the one that they name."""
    reader, done = adapter.load(host).reader, Imported()
    sessions = await asyncio.to_thread(lambda: iter(reader.read(Path(path))))
    while recorded := await asyncio.to_thread(next, sessions, None):
        done.warnings += recorded.warnings
        directory = chosen or recorded.directory
        if not directory:
            done.warnings.append(f"{path}: skipped, the session names no folder. Give one with --project")
        elif any(daemon.config.excludes(each) for each in (directory, recorded.directory) if each):
            done.warnings.append(f"{path}: skipped, its folder is in exclude_projects")
        else:
            moved = chosen and await _move(daemon, Address(host, recorded.key, directory))
            done.messages += await import_session(daemon, host, recorded, chosen)
            done.sessions += 1
            done.directories += [directory] * (directory not in done.directories)
            if moved:
                done.warnings.append(f"{path}: it was stored under another project, and has moved to this one")
            else:  # after a move, catching up reads all later messages: once for all files is enough
                await daemon.get(Indexer).catch_up()
    return done
