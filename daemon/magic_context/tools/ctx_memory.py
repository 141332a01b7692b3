"""ctx_memory: durable knowledge about the project."""

from collections.abc import Callable
from typing import Literal

import msgspec

from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.memory import documents, fields, hidden, memories, visibility
from magic_context.memory.versions import Stamp
from magic_context.tools import arguments
from magic_context.tools.base import Call, Definition, Tool

MAX_GET = 20


class Arguments(msgspec.Struct):
    action: Literal["write", "update", "archive", "merge", "get"]
    content: str = ""
    category: str = ""
    ids: list[int] = []
    id: int | None = None  # not in the schema, but models send it
    reason: str = ""


def define(client: Client) -> Definition | None:
    if not client.switches.memory:
        return None
    return Definition(
        "Project knowledge that outlasts this session, one fact per memory. write: content, category. "
        "update: 1 id, content. merge: 2+ ids, content. archive: ids, optional reason. get: 1-20 ids.",
        {
            "action": {"type": "string", "enum": ["write", "update", "archive", "merge", "get"]},
            "content": {"type": "string"},
            "category": {"type": "string", "enum": list(fields.CATEGORIES)},
            "ids": {"type": "array", "items": {"type": "integer"}},
            "reason": {"type": "string"},
        },
        ("action",),
        "Save lasting rules and decisions with ctx_memory; correct wrong ones.",
    )


def _write(call: Call, given: Arguments, stamp: Stamp) -> str:
    content = fields.text(given.content)
    if not given.category:
        raise UserError(f"write needs a category: one of {', '.join(fields.CATEGORIES)}.")
    row, new = memories.add(call.project.id, content, stamp, category=given.category, **call.anchor)
    return f"Memory #{row.id} {'written' if new else 'already says this'} ({row.category})."


def _update(call: Call, given: Arguments, stamp: Stamp) -> str:
    if len(given.ids) != 1:
        raise UserError("update needs exactly one id in ids.")
    row = visibility.own(call.project.id, given.ids[0])
    twin = memories.twin(row.project, given.content, row.scope)
    if twin and twin.id != row.id:
        raise UserError(f"Memory #{twin.id} already says this. Merge the two, or archive #{row.id}.")
    content = None if given.category and not given.content else given.content
    memories.edit(row, stamp, content=content, category=given.category or None)
    return f"Memory #{row.id} updated."


def _archive(call: Call, given: Arguments, stamp: Stamp) -> str:
    if not given.ids:
        raise UserError("archive needs one or more ids.")
    for number in given.ids:
        memories.archive(visibility.own(call.project.id, number), stamp)
    return f"Archived {_listed(given.ids)}."


def _merge(call: Call, given: Arguments, stamp: Stamp) -> str:
    rows = [visibility.own(call.project.id, number) for number in given.ids]
    merged = memories.merge(rows, given.content, stamp, category=given.category or None, **call.anchor)
    return f"Merged {_listed(given.ids)} into memory #{merged.id}."


def _listed(ids: list[int]) -> str:
    return ", ".join(f"#{number}" for number in ids)


async def _get(call: Call, ids: list[int]) -> str:
    if not 1 <= len(ids) <= MAX_GET:
        raise UserError(f"get needs 1 to {MAX_GET} ids.")
    found = await documents.by_ids(call.daemon, call.project, ids)
    lines = {memory.id: f"[{memory.detail}] {hidden.label(memory.text)}" for memory in found}
    return "\n".join(f"#{number} {lines.get(number, 'not found.')}" for number in ids)


_CHANGES: dict[str, Callable[[Call, Arguments, Stamp], str]] = {
    "write": _write,
    "update": _update,
    "archive": _archive,
    "merge": _merge,
}


async def run(call: Call) -> str:
    given = arguments.parse(call.arguments, Arguments)
    given.ids = list(dict.fromkeys(given.ids or ([given.id] if given.id else [])))
    if given.action == "get":
        return await _get(call, given.ids)
    return await call.change_memory(lambda stamp: _CHANGES[given.action](call, given, stamp), given.reason)


TOOL = Tool("ctx_memory", define, run)
