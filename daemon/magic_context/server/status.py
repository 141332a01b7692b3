"""The state of the whole daemon, gathered from its parts."""

import asyncio
import os

import msgspec

from magic_context import __version__, paths
from magic_context.config.switches import restart_pending
from magic_context.daemon import Client, Daemon
from magic_context.errors import UserError
from magic_context.server import app
from magic_context.store import inspection
from magic_context.transcript.message import Json


def _host(daemon: Daemon, client: Client) -> Json:
    pending = restart_pending(daemon.config.get(), client.switches)
    shown = {name: getattr(client, name) for name in ("name", "host", "version", "pid", "directory")}
    return shown | {"restart_pending": pending}


async def gather(daemon: Daemon, asker: Client | None = None) -> Json:
    hosts = [_host(daemon, client) for client in daemon.clients if client.initialized and client is not asker]
    attention = [problem.text for problem in daemon.config.resolve().problems] + [
        f"Restart pending: {host['name'] or 'the client'} in {host['directory']} "
        f"must restart to apply {', '.join(host['restart_pending'])}."
        for host in hosts
        if host["restart_pending"]
    ]
    disk = await asyncio.to_thread(inspection.disk_use)
    report: Json = {"running": True, "pid": os.getpid(), "version": __version__, "hosts": hosts, "disk": disk}
    for service in daemon.services.values():
        try:
            part = dict(await service.status())
        except UserError as error:
            part = {"attention": [str(error)]}
        attention += part.pop("attention", [])
        report |= part
    if daemon.store.trouble:
        attention.insert(0, daemon.store.trouble)
    return report | {"data": str(paths.data_dir()), "attention": list(dict.fromkeys(attention))}


async def at_rest() -> Json:
    """The same report while no daemon runs, since asking how things are should not start one."""
    stopped = {"running": False, "pid": None}
    try:
        daemon = app.assemble() if paths.database().exists() else None
        attention = []
    except UserError as error:
        daemon, attention = None, [str(error)]
    if not daemon:
        disk, data = inspection.disk_use(), str(paths.data_dir())
        return stopped | {"version": __version__, "hosts": [], "disk": disk, "data": data, "attention": attention}
    try:
        report: Json = msgspec.to_builtins(await gather(daemon))
        return report | stopped
    finally:
        await daemon.close()
