"""What memory puts in front of an agent."""

from magic_context.config.settings import Settings, Switches
from magic_context.daemon import Daemon
from magic_context.projects import Project


async def compose(
    daemon: Daemon, project: Project, settings: Settings, switches: Switches
) -> dict[str, dict[str, str]]:
    """Lines by key, under the name of their wrapper: {"project-memory": {"#12": "#12 …"}, "ready-notes": {…}}.

    The request path calls this when "memory" or "config" has changed. It escapes the lines, shows them, and
    appends the difference to running sessions. A key is how an update names a line that has gone.
    """
    return {}


async def promote(daemon: Daemon, project: Project, session: int, ordinal: int, facts: list[tuple[str, str]]) -> None:
    """Save the historian's (category, text) facts as memories, without duplicates."""
