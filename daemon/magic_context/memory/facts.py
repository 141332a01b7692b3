"""Facts: one current value for each subject, predicate and scope."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from magic_context.base import secrets
from magic_context.errors import UserError
from magic_context.memory import fields, memories, provenance, versions, visibility
from magic_context.memory.versions import USER, Stamp
from magic_context.store.tables.memory import MemoryRow
from magic_context.transcript.message import Json

Name = tuple[str, ...]  # a predicate, then the words of a subject


@dataclass(frozen=True)
class Triple:
    subject: str
    predicate: str
    object: str

    @classmethod
    def checked(cls, subject: str, predicate: str, value: str) -> "Triple":
        parts = {"subject": subject, "predicate": predicate, "object": value}
        if missing := [name for name, part in parts.items() if not part.strip()]:
            raise UserError(
                f"A fact needs subject, predicate and object. Add the {missing[0]}, or leave out all three."
            )
        subject, predicate, value = (" ".join(fields.text(part, name, 1000).split()) for name, part in parts.items())
        triple = cls(subject, re.sub(r"[\s-]+", "_", predicate.lower()), value)
        secrets.refuse(fact=f"{triple.sentence()}\n{subject} {predicate}: {value}\n{subject}: {value}")
        return triple

    def sentence(self) -> str:
        return f"{self.subject} {self.predicate.replace('_', ' ')} {self.object}"


@dataclass(frozen=True)
class Saved:
    action: Literal["store", "supersede", "nochange"]
    row: MemoryRow
    closed: MemoryRow | None = None


def _plain(value: str) -> str:
    if value.isascii():
        return fields.fold(value)
    return "".join(c for c in unicodedata.normalize("NFKD", fields.fold(value)) if not unicodedata.combining(c))


def _displaced(old: MemoryRow, writer: str, value: str) -> list[Json]:
    """Whose values stand overwritten once `writer` saves `value` over `old`. The user has the last word."""
    if writer == USER:
        return []
    marks = [mark for mark in old.displaced if mark["writer"] != writer]
    # Answering the write that displaced you opens no new mark, or two agents would flag each other for ever.
    answering = any(mark["writer"] == writer and mark["by"] == old.writer for mark in old.displaced)
    if old.writer != writer and not answering and _plain(old.object) != _plain(value):
        marks.append({"writer": old.writer, "object": old.object, "day": provenance.written_on(old), "by": writer})
    return marks


def save(project: str, scope: str, triple: Triple, statement: str, stamp: Stamp, **values: Any) -> Saved:
    statement = fields.text(statement or triple.sentence(), "statement")
    values |= vars(triple) | {"scope": scope}
    current = memories.same_key(project, scope, triple.subject, triple.predicate)
    if not current:
        return Saved("store", memories.create(project, statement, stamp, **values))
    old = max(current, key=lambda row: row.written)
    marks = _displaced(old, stamp.writer, triple.object)
    private = provenance.private(old) or bool(values.get("private"))
    if (old.subject, old.object, old.content) == (triple.subject, triple.object, statement):
        row = versions.revise(old, stamp, displaced=marks, private=private)
        category, importance = values.get("category"), values.get("importance")
        return Saved("nochange", memories.edit(row, stamp, category=category, importance=importance))
    values = {"category": old.category, "importance": old.importance, **values, "displaced": marks}
    values["private"] = private
    new = memories.create(project, statement, stamp, **values)
    for row in current:
        memories.replace(row, new, stamp)
    return Saved("supersede", new, old)


def revalue(row: MemoryRow, stamp: Stamp, expected: int | None = None, *, value: str) -> MemoryRow:
    """The fact that takes this one's place, with another value and all else the same."""
    versions.expect(row, expected)
    memories.require_active(row)
    if not row.predicate:
        raise UserError(f"Memory #{row.id} is not a fact, so it has no value. Change its text instead.")
    triple = Triple.checked(row.subject, row.predicate, value)
    if triple.object == row.object:
        return row
    return save(row.project, row.scope, triple, "", stamp, origin="user").row


def _overwritten(row: MemoryRow, value: str, stamp: Stamp) -> MemoryRow:
    """Put a value that this fact overwrote back in force, in its writer's own words if they are still stored."""
    if value not in [mark["object"] for mark in row.displaced]:
        raise UserError(f"Fact #{row.id} did not overwrite {value!r}. Nothing was changed.")
    earlier = [row]
    while earlier := list(MemoryRow.select().where(MemoryRow.replaced_by.in_([each.id for each in earlier]))):
        for each in earlier:
            if each.object == value:
                return memories.restore(each, stamp)
    return revalue(row, stamp, value=value)


def keep(project: str, row: MemoryRow, stamp: Stamp, earlier: str = "") -> tuple[MemoryRow, list[int], list[int]]:
    """Settle a conflict for this fact, or for an `earlier` value that it overwrote.

    Returns the fact that stays, the ids that it replaced, and those that disagree but belong to another project.
    """
    memories.require_active(row)
    kept = versions.revise(_overwritten(row, earlier, stamp) if earlier else row, stamp, displaced=[])
    group = Current(visibility.visible(project), [kept]).conflict(kept) if kept.predicate else []
    replaced, left = [row.id] * (kept.id != row.id), []
    for rival in (each for each in group if _plain(each.object) != _plain(kept.object)):
        if visibility.is_a_neighbours(rival, project):
            left.append(rival.id)
        else:
            memories.replace(rival, kept, stamp)
            replaced.append(rival.id)
    return kept, replaced, left


def _name(row: MemoryRow) -> Name:
    return (row.predicate, *_plain(row.subject).split())


def _shorter(name: Name) -> set[Name]:
    """The name without its first or last word. "Ann's cat" is not a longer name for "Ann" or for "cat"."""
    predicate, *words = name
    possessive = any(re.search(r"['’]s$|s['’]$", word) for word in words)
    return set() if possessive or len(words) < 2 else {(predicate, *words[1:]), (predicate, *words[:-1])}


class Current:
    """The current facts that meet a condition, arranged so that finding relatives compares no pairs."""

    def __init__(self, condition: Any, about: Sequence[MemoryRow] | None = None) -> None:
        """With `about`, only those that could be relatives of these facts are kept."""
        current = MemoryRow.select().where(condition, MemoryRow.status == "active", MemoryRow.predicate != "")
        if about is not None:
            names = {_name(row) for row in about}
            near = names.union(*map(_shorter, names))
            alike = current.select(MemoryRow.id, MemoryRow.predicate, MemoryRow.subject)
            alike = alike.where(MemoryRow.predicate.in_({row.predicate for row in about})).namedtuples()
            ids = [row.id for row in alike if (name := _name(row)) in near or _shorter(name) & names]
            current = MemoryRow.select().where(MemoryRow.id.in_(ids))
        self.rows = list(current)
        self._named: defaultdict[Name, list[MemoryRow]] = defaultdict(list)
        self._longer: defaultdict[Name, list[MemoryRow]] = defaultdict(list)
        for row in self.rows:
            self._named[name := _name(row)].append(row)
            for shorter in _shorter(name):
                self._longer[shorter].append(row)

    def relatives(self, fact: MemoryRow) -> list[MemoryRow]:
        """Facts with its predicate, and its subject give or take a word. Newest first, the fact among them."""
        name = _name(fact)
        rows = [row for other in {name} | _shorter(name) for row in self._named[other]] + self._longer[name]
        return sorted(rows, key=lambda row: (-row.written, -row.id))

    def conflict(self, fact: MemoryRow) -> list[MemoryRow]:
        """Its relatives, if they disagree."""
        group = self.relatives(fact)
        return group if len({_plain(row.object) for row in group}) > 1 else []

    def conflicts(self) -> list[list[MemoryRow]]:
        return widest([self.conflict(row) for row in self.rows])


def widest(groups: list[list[MemoryRow]]) -> list[list[MemoryRow]]:
    """Leave out each group that another one contains."""
    kept: list[list[MemoryRow]] = []
    holding: dict[int, list[set[int]]] = {}
    for group in sorted(filter(None, groups), key=len, reverse=True):
        ids = {row.id for row in group}
        if not any(ids <= other for other in holding.get(group[0].id, ())):
            kept.append(group)
            for number in ids:
                holding.setdefault(number, []).append(ids)
    return kept
