"""The daemon's process: its lock, its socket, and an orderly end."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from magic_context import __version__, logs, paths
from magic_context.daemon import Daemon
from magic_context.errors import UserError
from magic_context.rpc import launch, relay
from magic_context.server import app, garbage
from magic_context.server.channel import Channel
from magic_context.server.lifetime import Lifetime
from magic_context.store import disk
from magic_context.transcript import tokens

_DRAIN = 10.0  # seconds that running requests get when the daemon stops
_BUFFER = 2**20
_THREADS = 64

log = logging.getLogger(__name__)


def serve_socket(ready: Callable[[], None]) -> None:
    """Be the user's one daemon until told to stop."""
    with _only_daemon():
        logs.start()
        asyncio.run(_serve_socket(ready))


def serve_stdio() -> None:
    """Be a private daemon until standard input ends."""
    ours, theirs = socket.socketpair()
    # Threads copy the bytes, since asyncio cannot wait on standard streams that are plain files.
    pump = threading.Thread(target=relay.pump, args=(theirs,), daemon=True)
    sys.stdout = sys.stderr  # a stray print must not reach the stream
    logs.start()
    pump.start()
    with ours:
        asyncio.run(_serve_one(ours))
    pump.join(_DRAIN)


@contextlib.contextmanager
def _only_daemon() -> Iterator[None]:
    if other := launch.find():
        other.close()
        raise UserError("The daemon is already running. `magic-context stop` ends it.")
    with launch.holding(launch.lock_file(), launch.PATIENCE / 2):  # the last daemon may still be finishing its work
        with contextlib.suppress(OSError):  # a full disk must not keep us from serving what is stored
            launch.build_file().unlink(missing_ok=True)  # if an old one stayed, each client would replace us
            launch.build_file().write_bytes(os.fsencode(launch.build()))
        yield


@contextlib.asynccontextmanager
async def _running() -> AsyncIterator[Daemon]:
    sys.setswitchinterval(0.001)  # background threads hand the interpreter back to requests sooner
    # The default is a few threads, which slow work such as git or an import could all take from the requests.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    try:
        async with app.running() as daemon:
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, daemon.get(Lifetime).end, number.name)
            log.info("started: version %s, pid %d", __version__, os.getpid())
            for warning in disk.warnings(paths.data_dir()):
                log.warning("%s", warning)
            daemon.spawn(asyncio.to_thread(tokens.count, ""), "loading the vocabulary")
            daemon.spawn(garbage.collect_when_quiet(daemon), "collecting garbage")
            yield daemon
    except UserError as error:
        log.error("%s", error)
        raise


async def _serve_one(connection: socket.socket) -> None:
    async with _running() as daemon:
        reader, writer = await asyncio.open_unix_connection(sock=connection, limit=_BUFFER)
        channel, lifetime = Channel(daemon, reader, writer), daemon.get(Lifetime)
        daemon.spawn(channel.serve(), "the client").add_done_callback(lambda _: lifetime.end("end of input"))
        await lifetime.over.wait()
        await channel.finish(_DRAIN)
        with contextlib.suppress(OSError):
            await asyncio.wait_for(writer.wait_closed(), _DRAIN)


async def _serve_socket(ready: Callable[[], None]) -> None:
    channels: dict[Channel, asyncio.StreamWriter] = {}

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        channel = Channel(daemon, reader, writer)
        channels[channel] = writer
        daemon.spawn(channel.serve(), "a client").add_done_callback(lambda _: channels.pop(channel))

    async with _running() as daemon:
        path, lifetime = paths.socket(), daemon.get(Lifetime)
        server = await asyncio.start_unix_server(accept, sock=_bind(path), limit=_BUFFER, backlog=1024)
        inode = _inode(path)
        daemon.spawn(lifetime.end_when_idle(), "the idle timer")
        daemon.spawn(_end_when_cut_off(lifetime, path, inode), "the socket check")
        ready()
        await lifetime.over.wait()
        if _inode(path) == inode:
            path.unlink(missing_ok=True)
        server.close()
        flushed = [asyncio.ensure_future(writer.wait_closed()) for writer in channels.values()]
        await asyncio.gather(*(channel.finish(_DRAIN) for channel in channels))
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*flushed, return_exceptions=True), 2)


def _bind(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        if path.parent != paths.data_dir().resolve() and path.parent.lstat().st_uid != os.getuid():
            raise UserError(f"{path.parent} belongs to another user. Remove it, or use a shorter MAGIC_CONTEXT_HOME.")
        path.unlink(missing_ok=True)  # we hold the lock, so it is stale
        listener.bind(str(path))
        path.chmod(0o600)  # nobody can connect before we listen
    except OSError as error:
        raise UserError(
            f"Cannot listen on {path}: {error.strerror}. Set MAGIC_CONTEXT_HOME to a local folder."
        ) from None
    return listener


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


async def _end_when_cut_off(lifetime: Lifetime, path: Path, inode: int | None) -> None:
    """A daemon whose socket was deleted can be neither reached nor stopped, and its lock keeps the next one out."""
    while _inode(path) == inode:
        await asyncio.sleep(10)
    lifetime.end("its socket was removed")
