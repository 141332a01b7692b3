"""Reads and writes a session's rows. Every function here runs inside a transaction of the store."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from peewee import fn

from magic_context.base.secrets import mask
from magic_context.history.compartment import Compartment
from magic_context.planner.situation import Fetches, Intent
from magic_context.planner.stored import read_intent, read_view
from magic_context.planner.view import View
from magic_context.sessions.tree import Node
from magic_context.store.database import db
from magic_context.store.tables.sessions import CompartmentRow, IntentRow, MessageRow, RequestRow, SessionRow, ViewRow
from magic_context.transcript.message import Json
from magic_context.transcript.text import shorten

_WRITTEN, _ROW_SIZE = 500_000, 2000  # characters in one transaction, and what a row costs beside its text
_DELETED = 100  # rows in one transaction
_TITLE_SOURCE = 20_000  # characters of a prompt; far more than a title shows, so that no key in it is cut
_RECENT_SESSIONS = 20
_BARE_COMMAND = re.compile(r"/[\w:-]+(?: \S+){0,2}")  # such as /model, which names a session until a prompt does
_ELEMENT = re.compile(r"<([a-z]+-[a-z]+)>([^<]*)</\1>")


@dataclass
class Stored:
    row: SessionRow
    nodes: list[Node]
    compartments: list[Compartment]
    intents: dict[int, tuple[str, Intent]]  # by row id, each with the call that asked for it
    last_view: int
    project_fetches: Fetches


@dataclass
class Changes:
    """What one call from the host adds. It is written before the host is answered."""

    nodes: list[Node] = field(default_factory=list)
    view: tuple[int, View, list[int]] | None = None  # its number, and the messages at which it is in force
    spent_intents: list[int] = field(default_factory=list)
    request: Json | None = None

    def in_batches(self) -> tuple[list[list[Node]], "Changes"]:
        """Messages to write ahead, a little at a time, and the rest, which must be written as one transaction."""
        batches: list[list[Node]] = [[]]
        size, first_holder = 0, min(self.view[2]) if self.view else math.inf
        for node in self.nodes:
            if size > _WRITTEN and batches[-1][-1].entry.ordinal < first_holder:
                batches.append([])
                size = 0
            batches[-1].append(node)
            parts = node.entry.message.parts
            size += _ROW_SIZE + sum(len(part.text) + sum(len(media.data) for media in part.media) for part in parts)
        return batches[:-1], replace(self, nodes=batches[-1])


def encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def find(host: str, key: str) -> SessionRow | None:
    row: SessionRow | None = SessionRow.get_or_none((SessionRow.host == host) & (SessionRow.key == key))
    return row


def _project_fetches(row: SessionRow) -> Fetches:
    """The mean of the project's latest other sessions in which files left, so that it counts as one session does."""
    let_go, again = db.execute_sql(
        """SELECT AVG(json_extract(meter, '$.fetches.let_go')), AVG(json_extract(meter, '$.fetches.again'))
           FROM (SELECT meter FROM session WHERE project = ? AND id != ? ORDER BY updated DESC LIMIT ?)""",
        (row.project, row.id, _RECENT_SESSIONS),
    ).fetchone()
    return Fetches(round(let_go or 0), round(again or 0))


def load(row: SessionRow) -> Stored:
    messages = MessageRow.select().where(MessageRow.session == row.id).order_by(MessageRow.ordinal)
    intents = IntentRow.select().where(IntentRow.session == row.id).order_by(IntentRow.id)
    return Stored(
        row,
        [Node(message.entry(), message.parent, message.last_tag, message.view) for message in messages.iterator()],
        compartments(row.id),
        {intent.id: (intent.call_id, read_intent(intent.body)) for intent in intents},
        ViewRow.select(fn.MAX(ViewRow.number)).where(ViewRow.session == row.id).scalar() or 0,
        _project_fetches(row),
    )


def compartments(session: int) -> list[Compartment]:
    rows = CompartmentRow.select().where(CompartmentRow.session == session).order_by(CompartmentRow.end)
    return [Compartment(row.start, row.end, row.title, row.summary) for row in rows]


def load_view(session: int, number: int) -> View:
    row = ViewRow.get_or_none((ViewRow.session == session) & (ViewRow.number == number))
    return read_view(row.body) if row else View()


def _insert(table: str, rows: Sequence[Json]) -> int:
    """Peewee takes longer to build these statements than SQLite takes to run them, and they are on every request."""
    slots = ("CAST(? AS TEXT)" if isinstance(value, bytes) else "?" for value in rows[0].values())
    statement = f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES ({', '.join(slots)})"
    return [db.execute_sql(statement, list(row.values())).lastrowid for row in rows][-1] or 0


def _title(prompt: str) -> str:
    """Other sessions see it. A host may send a slash command as nothing but elements of its own."""
    prompt = mask(prompt[:_TITLE_SOURCE])
    return shorten(prompt if _ELEMENT.sub("", prompt).strip() else _ELEMENT.sub(r" \2 ", prompt), 100)


def add_messages(row: SessionRow, nodes: Sequence[Node], now: float) -> None:
    messages = [
        {
            "session_id": row.id,
            "ordinal": node.entry.ordinal,
            "parent": node.parent,
            "chain": node.entry.chain,
            "role": node.entry.message.role,
            "time": node.entry.message.time or now,
            "last_tag": node.last_tag,
            "view": node.view,
            "inherited": False,
            "body": msgspec.json.encode(node.entry.message),  # a large one would be slow to decode and encode again
        }
        for node in nodes
    ]
    if messages:
        _insert("message", messages)
    prompts = (node.entry.message for node in nodes if node.entry.message.role == "user")
    for text in (part.text for prompt in prompts for part in prompt.parts if part.kind == "text"):
        if row.title and not _BARE_COMMAND.fullmatch(row.title):
            break
        row.title = _title(text) or row.title


def save(row: SessionRow, head: int, meter: Json, changes: Changes, now: float) -> int:
    """Returns the id of the request's row in the ledger, if there is one."""
    add_messages(row, changes.nodes, now)
    if changes.view:
        number, view, ordinals = changes.view
        _insert("view", [{"session_id": row.id, "number": number, "body": encode(view)}])
        MessageRow.update(view=number).where(
            (MessageRow.session == row.id) & MessageRow.ordinal.in_(ordinals)
        ).execute()
    if changes.spent_intents:
        IntentRow.delete().where(IntentRow.id.in_(changes.spent_intents)).execute()
    values = (head, encode(meter), row.title, now, row.id)
    db.execute_sql("UPDATE session SET head = ?, meter = ?, title = ?, updated = ? WHERE id = ?", values)
    return _insert("request", [{"session_id": row.id, **changes.request}]) if changes.request else 0


def delete_some(session: int) -> bool:
    """Delete a few of a session's rows, or return False if it has none. What is left is always a sound session."""
    SessionRow.update(head=0, meter="{}").where(SessionRow.id == session).execute()
    newest_first = (IntentRow.id, CompartmentRow.end, RequestRow.id, MessageRow.ordinal, ViewRow.number)
    for column in newest_first:
        table: Any = column.model
        some = table.select(table.id).where(table.session == session).order_by(column.desc()).limit(_DELETED)
        if table.delete().where(table.id.in_(some)).execute():
            return True
    return False


def add_intent(session: int, call_id: str, intent: Intent) -> int:
    return _insert("intent", [{"session_id": session, "call_id": call_id, "body": encode(intent)}])


def add_compartments(session: int, made: Sequence[Compartment], superseded: Sequence[Compartment], now: float) -> None:
    ends = [compartment.end for compartment in (*made, *superseded)]
    CompartmentRow.delete().where((CompartmentRow.session == session) & CompartmentRow.end.in_(ends)).execute()
    for new in made:
        CompartmentRow.create(
            session=session, start=new.start, end=new.end, title=new.title, summary=new.summary, created=now
        )
