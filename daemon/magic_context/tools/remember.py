"""remember: the write side of get_context."""

import json
import re
from dataclasses import replace

import msgspec

from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.memory import facts, fields, memories, provenance, visibility
from magic_context.memory.versions import Stamp
from magic_context.store.tables.memory import MemoryRow
from magic_context.tools import arguments
from magic_context.tools.base import Call, Definition, Tool
from magic_context.transcript.message import Json
from magic_context.transcript.text import shorten

MAX_CITES = 20
MAX_DUPLICATES = 5


class Arguments(msgspec.Struct):
    statement: str = ""
    subject: str = ""
    predicate: str = ""
    object: str = ""
    scope: str = ""
    source: str = ""
    timezone: str = ""
    cites: list[str] = []
    replaces: str = ""


def define(client: Client) -> Definition | None:
    if not client.switches.memory or (client.host and not client.switches.remember):
        return None
    text = {"type": "string"}
    return Definition(
        "Save something for get_context to recall. With subject, predicate and object it is a fact, "
        "and supersedes the earlier value.",
        {
            "statement": text,
            "subject": text,
            "predicate": text | {"description": "snake_case"},
            "object": text,
            "scope": text | {"description": 'Default: this project. "global" reaches all projects.'},
            "source": text | {"description": "Who said it"},
            "timezone": text,
            "cites": {"type": "array", "items": text, "description": "Ids of memories relied on"},
            "replaces": text | {"description": "Id of the memory that this corrects"},
        },
        ("statement",),
    )


def _id(reference: str) -> int | None:
    match = re.fullmatch(r"(?:(?:fact|note|entry|memory):?\s*)?#?([0-9]{1,18})", reference.strip(), re.IGNORECASE)
    return int(match[1]) if match else None


def _target(project: str, reference: str, scope: str) -> MemoryRow:
    """The memory that a correction names."""
    number = _id(reference)
    if number is None:
        raise UserError("replaces must be a memory's id, as remember and get_context give it.")
    row = visibility.own(project, number)
    if row.scope != scope:
        raise UserError(f"Memory #{row.id} is in the scope {row.scope!r}. Save its correction with that scope.")
    memories.require_active(row)
    return row


def _save_fact(project: str, scope: str, given: Arguments, stamp: Stamp, values: Json) -> Json:
    triple = facts.Triple.checked(given.subject, given.predicate, given.object)
    saved = facts.save(project, scope, triple, given.statement.strip(), stamp, **values)
    row, old = saved.row, saved.closed
    receipt = _receipt("fact", row) | {
        "action": saved.action,
        "subject": row.subject,
        "predicate": row.predicate,
        "closed": old and {"factId": old.id, "object": old.object, "validTo": provenance.written_on(row)},
        "created": {"factId": row.id, "object": row.object, "validFrom": provenance.written_on(row)},
    }
    relatives = facts.Current(visibility.visible(project), [row]).relatives(row)
    if others := [other for other in relatives if other.id != row.id]:
        receipt["possibleDuplicates"] = [
            {"factId": other.id, "subject": other.subject, "object": other.object, "scope": other.scope}
            for other in others[:MAX_DUPLICATES]
        ]
        receipt["possibleDuplicatesTotal"] = len(others)
    return receipt


def _save_statement(
    project: str, scope: str, statement: str, old: MemoryRow | None, stamp: Stamp, values: Json
) -> Json:
    if old:
        values |= {"category": old.category, "importance": old.importance, "private": provenance.private(old)}
    row, _ = memories.add(project, fields.text(statement, "statement"), stamp, scope=scope, **values)
    if old is None or old.id == row.id:
        return _receipt("note", row)
    memories.replace(old, row, replace(stamp, reason=f"corrected by #{row.id}"))
    return _receipt("note", row) | {"replaced": {"id": old.id, "by": row.id}}


def _receipt(mode: str, row: MemoryRow) -> Json:
    return {"ok": True, "mode": mode, "id": row.id, "statement": shorten(row.content, 80), "scope": row.scope}


def _count_citations(project: str, cites: list[str]) -> None:
    named = MemoryRow.id.in_([_id(cite) for cite in cites]) | MemoryRow.subject.in_([cite for cite in cites if cite])
    MemoryRow.update(cited=MemoryRow.cited + 1).where(named, visibility.writable(project)).execute()


def _save(call: Call, given: Arguments, stamp: Stamp) -> Json:
    project, scope = call.project.id, visibility.scope(given.scope, call.project)
    provenance.zone(given.timezone.strip())
    values = call.anchor | {"source": provenance.source(given.source), "timezone": given.timezone.strip()}
    if given.cites:
        _count_citations(project, given.cites)
    as_fact = bool(given.subject or given.predicate or given.object)
    names_fact = given.replaces.startswith("fact:")
    old = _target(project, given.replaces, scope) if given.replaces and not (as_fact and names_fact) else None
    if as_fact and (old is None or old.predicate):
        # A fact supersedes by its subject and predicate alone.
        return _save_fact(project, scope, given, stamp, values) | ({"replacesIgnored": True} if given.replaces else {})
    receipt = _save_statement(project, scope, given.statement, old, stamp, values)
    return receipt | ({"factFieldsIgnored": True} if as_fact else {})


async def run(call: Call) -> str:
    given = arguments.parse(call.arguments, Arguments)
    if len(given.cites) > MAX_CITES:
        raise UserError(f"cites takes at most {MAX_CITES} entries. Keep the ones that mattered most.")
    return json.dumps(await call.change_memory(lambda stamp: _save(call, given, stamp)), ensure_ascii=False)


TOOL = Tool("remember", define, run)
