"""Stores a session that was read from a host's own files."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence

from magic_context.adapter import RecordedSession
from magic_context.base.secrets import mask
from magic_context.daemon import Daemon
from magic_context.sessions.records import Changes
from magic_context.sessions.registry import Address, Sessions
from magic_context.sessions.session import HostList
from magic_context.sessions.tree import Node, Placed, Tree, asides, place
from magic_context.transcript.message import Message
from magic_context.transcript.numbering import identity, retold

CHUNK = 200  # messages in one transaction, so that live requests get their turn


def _key(message: Message) -> str:
    """A message that holds only the host's texts is worded differently in a request and in the file."""
    return message.role if all(part.kind == "context" for part in message.parts) else identity(message)


def _is_same(message: Message, stored: Message, *, in_place: bool) -> bool:
    """For two messages with one key. `in_place` says that both follow the same message."""
    if message.time and stored.time and message.time != stored.time:
        return in_place and identity(message) == identity(stored) and not retold(message, stored)
    return not retold(message, stored)


def _already_stored(tree: Tree, placed: Sequence[Placed]) -> dict[int, int]:
    """The ordinals of the file's messages that the session has, by their index in the file.

    Chains cannot tell. After one message that the file words differently, or after a compaction by the host, every
    chain differs. So a message is recognised by the one before it or, failing that, by the one after it.
    """
    keys = {ordinal: _key(node.entry.message) for ordinal, node in tree.nodes.items()}
    by_parent: dict[tuple[int, str], list[int]] = defaultdict(list)
    by_child: dict[tuple[str, str], list[int]] = defaultdict(list)
    for ordinal, node in tree.nodes.items():
        if not node.entry.message.aside:
            by_parent[node.parent, keys[ordinal]].append(ordinal)
            if node.parent:
                by_child[keys[node.parent], keys[ordinal]].append(node.parent)
    wanted = [*(_key(item.message) for item in placed), ""]
    found: dict[int, int] = {}
    unused, before = set(tree.nodes), 0
    for n, (at, message) in enumerate(placed):
        following = by_parent[before, wanted[n]]
        twins = (
            ordinal
            for ordinal in (*following, *by_child[wanted[n], wanted[n + 1]])
            if ordinal in unused and _is_same(message, tree.nodes[ordinal].entry.message, in_place=ordinal in following)
        )
        if (before := next(twins, -1)) > 0:
            found[at] = before
            unused.remove(before)
    return found


def _additions(tree: Tree, messages: Sequence[Message], managed: bool) -> Iterator[list[Node]]:
    """Adds what the tree lacks, and gives the new nodes in chunks. The tree's head follows the file."""
    placed = place(messages)
    stored = _already_stored(tree, placed)
    ordered = sorted([*placed, *asides(messages)], key=lambda item: item.at)
    head, covered = 0, managed  # what happened while we managed the session was stored at the time
    for start in range(0, len(ordered), CHUNK):
        made: list[Node] = []
        for at, message in ordered[start : start + CHUNK]:
            if message.aside:
                made += [] if covered else tree.add_aside(head, message)
            elif at in stored:
                head, covered = stored[at], managed
            else:
                if tree.timeline.head != head:
                    tree.move_to(head)
                made += tree.extend([message])
                head, covered = tree.timeline.head, False
        tree.move_to(head)
        yield made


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
        managed, head = bool(session.meter.head), session.timeline.head
        session.row.title = mask(recorded.title) or session.row.title
        chunks = _additions(session.tree, recorded.messages, managed)
        while (made := await asyncio.to_thread(next, chunks, None)) is not None:
            if made:
                count += len(made)
                await session.save(Changes(made), None if managed else made[-1].entry.message.time or None)
        if managed:
            session.tree.move_to(head)
            session.listed = HostList()
            if count:
                await session.save(Changes())
        else:
            sessions.release(address)
    return count
