"""Stores a session that was read from a host's own files."""

from magic_context.adapter import RecordedSession
from magic_context.daemon import Daemon
from magic_context.sessions.records import Changes
from magic_context.sessions.registry import Address, Sessions
from magic_context.sessions.session import HostList
from magic_context.sessions.tree import place

CHUNK = 200  # messages in one transaction, so that live requests get their turn


async def import_session(daemon: Daemon, host: str, recorded: RecordedSession, directory: str | None = None) -> int:
    """Returns how many messages were new. It can be repeated, or interrupted at any point."""
    messages = [item.message for item in place(recorded.messages)]
    address = Address(host, recorded.key, directory or recorded.directory or ".", recorded.subagent)
    if not messages or daemon.config.excludes(address.directory):
        return 0
    sessions, count = daemon.get(Sessions), 0
    async with sessions.use(address) as session:
        assert session
        await session.inherit(messages)
        # A session that we manage keeps its place: the file may be behind, or on another branch.
        managed, head = session.meter.head, session.timeline.head
        session.row.title = recorded.title or session.row.title
        session.tree.move_to(0)
        for start in range(0, len(messages), CHUNK):
            chunk = messages[start : start + CHUNK]
            if made := await session.extend(chunk):
                count += len(made)
                await session.save(Changes(made), None if managed else chunk[-1].time or None)
        if managed:
            session.tree.move_to(head)
            session.listed = HostList()
            if count:
                await session.save(Changes())
        else:
            sessions.release(address)
    return count
