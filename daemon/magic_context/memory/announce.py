"""Tells the user, in the host, what has happened to the project's memory. The model sees none of it."""

from typing import Literal

from magic_context.daemon import Client, Daemon
from magic_context.projects import Projects

Level = Literal["info", "warning"]


def tell_client(daemon: Daemon, client: Client, text: str, level: Level = "info") -> None:
    if client.peer and client.host and (level == "warning" or daemon.config.get().memory.announce):
        client.peer.notify("notice", {"text": text, "level": level})


async def tell(daemon: Daemon, project: str, text: str, level: Level = "info") -> None:
    """Show one line in each host that is open in the project."""
    for client in list(daemon.clients):
        if client.host and client.directory and not daemon.config.excludes(client.directory):
            found = await daemon.get(Projects).find(client.directory)
            if found and found.id == project:
                tell_client(daemon, client, text, level)
