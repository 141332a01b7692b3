"""Team memory: a project's memories as files in its repository."""

from magic_context.daemon import Client, Daemon
from magic_context.memory.team import links
from magic_context.memory.team.service import Sharing
from magic_context.memory.team.sync import Report
from magic_context.projects import Where, resolve
from magic_context.rpc.table import method
from magic_context.transcript.message import Json


class SyncNow(Where):
    write_missing: bool = False  # write into this checkout the files of active memories that no checkout has


@method("sharing.state")
async def state(daemon: Daemon, client: Client, params: Where) -> Json:
    """Whether the project is `shared`, how many `files` this checkout has, its `checkouts`, and when it was `synced`.

    `problems`, `warnings`, `behind`, `waiting`, `missing` and `busy` are those of the last sync: see `sharing.sync`.
    """
    return await daemon.get(Sharing).state(await resolve(daemon, client, params))


@method("sharing.preview")
async def preview(daemon: Daemon, client: Client, params: Where) -> Json:
    """What `sharing.start` would do: the `memories` to write into `folder` as `user`, and the `files` to read.

    `kept_here` counts the private and global memories. `warning` says why the files would reach nobody.
    """
    return await daemon.get(Sharing).preview(await resolve(daemon, client, params))


@method("sharing.start")
async def start(daemon: Daemon, client: Client, params: Where) -> Report:
    """Turn sharing on for the project on this machine, and answer as `sharing.sync` does. Show the preview first."""
    return await daemon.get(Sharing).turn_on(await resolve(daemon, client, params))


@method("sharing.stop")
async def stop(daemon: Daemon, client: Client, params: Where) -> None:
    """Turn sharing off. Memories and files both stay as they are."""
    await daemon.get(Sharing).turn_off(await resolve(daemon, client, params))


@method("sharing.sync")
async def sync(daemon: Daemon, client: Client, params: SyncNow) -> Report:
    """Bring files and store into step now. Each of the `problems` has a `text`, and the `file` or `memory` at fault.

    Ids of memories: `added`, `changed`, `archived`, `waiting` (changed, with no file to write the change over) and
    `missing` (no checkout has its file). Paths: `written`, `removed`, `behind` (an earlier version) and `busy` (a
    checkout in which git is at work). `warnings` tell of memories that were reworded on both sides, once.
    """
    return await daemon.get(Sharing).sync(await resolve(daemon, client, params), params.write_missing)


@method("sharing.authors")
async def authors(daemon: Daemon, client: Client, params: Where) -> list[Json]:
    """Each author's `name`, number of active `memories` and `latest` time. What was written here has no name."""
    return await daemon.store.read(links.authors, (await resolve(daemon, client, params)).id)
