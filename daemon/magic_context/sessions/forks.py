"""A new session that begins like a stored one gets a copy of that branch, with its numbers, views and summaries."""

import json
from collections.abc import Sequence

from magic_context.sessions import records
from magic_context.store.database import Store, db
from magic_context.store.tables.sessions import MessageRow, SessionRow

_LOOKED_UP = 500  # chains in one query
_COPIED = 100  # messages in one transaction
_BRANCH = """WITH RECURSIVE path(ordinal) AS (
    SELECT :head UNION SELECT parent FROM message, path WHERE session_id = :source AND message.ordinal = path.ordinal
) SELECT ordinal FROM path WHERE ordinal ORDER BY ordinal"""
_THESE = "(SELECT value FROM json_each(:ordinals))"
_COPIES = (
    f"""INSERT INTO message (session_id, ordinal, parent, chain, role, time, last_tag, view, inherited, body)
        SELECT :to, ordinal, parent, chain, role, time, last_tag, view, 1, body FROM message
        WHERE session_id = :source AND ordinal IN {_THESE} ORDER BY ordinal""",
    f"""INSERT OR IGNORE INTO view (session_id, number, body) SELECT :to, number, body FROM view
        WHERE session_id = :source AND number IN (
            SELECT view FROM message WHERE session_id = :to AND ordinal IN {_THESE})""",
    f"""INSERT INTO compartment (session_id, start, "end", title, summary, created)
        SELECT :to, start, "end", title, summary, created FROM compartment
        WHERE session_id = :source AND "end" IN {_THESE}""",
)


def _has_begun(session: int) -> bool:
    """A session's head is set last, so one whose copy was interrupted has none, and no message of its own."""
    own = MessageRow.select().where((MessageRow.session == session) & ~MessageRow.inherited)
    return bool(SessionRow.get_by_id(session).head or own.exists())


def source_for(row: SessionRow, chains: Sequence[str], anchor: str | None) -> MessageRow | None:
    """The last of these messages that some session already has, preferring the one with the newest view.

    Only the host that was given a checkpoint knows its anchor, so an anchor is looked for in every project.
    """
    if _has_begun(row.id):
        return None
    whole = MessageRow.select(MessageRow, SessionRow).join(SessionRow).where(SessionRow.head != 0)
    twins = whole.order_by(MessageRow.view.desc(), MessageRow.id.desc())
    # With a bare column, SQLite would scan the project's messages instead of looking up the chains.
    nearby = twins if anchor else twins.where(SessionRow.project.concat("") == row.project)
    wanted = [anchor, *chains] if anchor else chains
    for end in range(len(wanted), 0, -_LOOKED_UP):
        batch = wanted[max(0, end - _LOOKED_UP) : end]
        known = set(nearby.select(MessageRow.chain).where(MessageRow.chain.in_(batch)).scalars())
        if chain := next((chain for chain in reversed(batch) if chain in known), None):
            twin: MessageRow = nearby.where(MessageRow.chain == chain).first()
            return twin
    return None


def _branch(twin: MessageRow) -> list[int]:
    return [ordinal for (ordinal,) in db.execute_sql(_BRANCH, {"source": twin.session.id, "head": twin.ordinal})]


def _copy_some(source: int, to: int, ordinals: Sequence[int]) -> bool:
    """False if the source is being deleted. The fork then begins with what it has."""
    if whole := SessionRow.select().where((SessionRow.id == source) & (SessionRow.head != 0)).exists():
        for statement in _COPIES:
            db.execute_sql(statement, {"source": source, "to": to, "ordinals": json.dumps(ordinals)})
    return bool(whole)


async def copy(store: Store, twin: MessageRow, row: SessionRow) -> None:
    """Copy the branch that ends at `twin` in many short transactions, so that other sessions' writes get between."""
    while await store.write(records.delete_some, row.id):
        pass  # what an interrupted copy has left
    branch, source, row.head = await store.read(_branch, twin), twin.session, 0
    for start in range(0, len(branch), _COPIED):
        ordinals = branch[start : start + _COPIED]
        if not await store.write(_copy_some, source.id, row.id, ordinals):
            break
        row.head, row.meter, row.title = ordinals[-1], source.meter, source.title
    await store.write(row.save)
