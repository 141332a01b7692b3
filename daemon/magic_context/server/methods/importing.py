import asyncio
from pathlib import Path

import msgspec

from magic_context import adapter
from magic_context.daemon import Client, Daemon
from magic_context.projects import Projects
from magic_context.rpc.table import method
from magic_context.search.indexer import Indexer
from magic_context.sessions.importing import import_session
from magic_context.sessions.registry import Address, Sessions
from magic_context.store.tables.sessions import SessionRow


class Import(msgspec.Struct):
    path: str
    host: str
    directory: str | None = None


class Imported(msgspec.Struct):
    sessions: int = 0
    messages: int = 0  # those that were new
    directories: list[str] = []  # of the sessions
    warnings: list[str] = []


async def _move(daemon: Daemon, address: Address) -> bool:
    """An earlier import may have filed the session under the folder that it names. True if it had to be moved."""
    row = await daemon.store.read(lambda: SessionRow.get_or_none(host=address.host, key=address.key))
    project, sessions = await daemon.get(Projects).at(address.directory), daemon.get(Sessions)
    if row is None or row.project == project.id:
        return False
    async with sessions.use(address):
        await daemon.get(Indexer).refile(row.id, project.id, address.directory)
        sessions.release(address)
    return True


@method("search.import")
async def import_file(daemon: Daemon, client: Client, params: Import) -> Imported:
    """Store and index the sessions in one of `host`'s files. `directory` overrides the one that they name."""
    reader, done = adapter.load(params.host).reader, Imported()
    sessions = await asyncio.to_thread(lambda: iter(reader.read(Path(params.path))))
    while recorded := await asyncio.to_thread(next, sessions, None):
        done.warnings += recorded.warnings
        directory = params.directory or recorded.directory
        if not directory:
            done.warnings.append(f"{params.path}: skipped, the session names no folder. Give one with --project")
        elif any(daemon.config.excludes(each) for each in (directory, recorded.directory) if each):
            done.warnings.append(f"{params.path}: skipped, its folder is in exclude_projects")
        else:
            moved = params.directory and await _move(daemon, Address(params.host, recorded.key, directory))
            done.messages += await import_session(daemon, params.host, recorded, params.directory)
            done.sessions += 1
            done.directories += [directory] * (directory not in done.directories)
            if moved:
                done.warnings.append(f"{params.path}: it was stored under another project, and has moved to this one")
            else:  # after a move, catching up reads all later messages: once for all files is enough
                await daemon.get(Indexer).catch_up()
    return done
