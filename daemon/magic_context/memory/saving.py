"""Saves a memory that the user typed in a host, and words the line that says a memory was saved."""

from collections.abc import Sequence

from magic_context.daemon import Daemon
from magic_context.memory import changes, markdown, memories
from magic_context.memory.team import links
from magic_context.memory.versions import Stamp
from magic_context.projects import Project
from magic_context.store.tables.memory import MemoryRow
from magic_context.transcript.text import shorten


async def line(daemon: Daemon, rows: Sequence[MemoryRow]) -> str:
    """Of memories of one project that were just saved or reworded."""
    shared = await daemon.store.read(links.is_shared, rows[0].project) and any(map(links.may_share, rows))
    said = "; ".join(f'#{row.id} "{shorten(row.content, max(40, 120 // len(rows)))}"' for row in rows[:3])
    more = f" and {len(rows) - 3} more" if rows[3:] else ""
    return f"Remembered{' for the team' * shared}: {said}{more}"


async def from_user(daemon: Daemon, project: Project, text: str) -> str:
    changes.require_enabled(daemon)
    stamp, category = Stamp("user", daemon.clock(), checkout=project.root), markdown.DEFAULT_CATEGORY
    row, new = await changes.commit(
        daemon, lambda: memories.add(project.id, text, stamp, category=category, origin="user")
    )
    return await line(daemon, [row]) if new else f"Memory #{row.id} already says this."
