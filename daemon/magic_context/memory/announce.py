"""Tells the user, in the host, what has happened to the project's memory. The model sees none of it."""

from typing import Literal

from magic_context.daemon import Daemon
from magic_context.projects import Projects


async def tell(daemon: Daemon, project: str, text: str, level: Literal["info", "warning"] = "info") -> None:
    """Show one line in each host that is open in the project."""
    for client in list(daemon.clients):
        if not (client.peer and client.host and client.directory) or daemon.config.excludes(client.directory):
            continue
        if (await daemon.get(Projects).at(client.directory)).id == project:
            client.peer.notify("notice", {"text": text, "level": level})
