"""Facts: one current value for each subject, predicate and scope."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from magic_context.errors import UserError
from magic_context.memory import fields, memories, provenance, secrets, versions
from magic_context.memory.versions import Stamp
from magic_context.store.tables.memory import MemoryRow
from magic_context.transcript.message import Json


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
    return "".join(c for c in unicodedata.normalize("NFKD", fields.fold(value)) if not unicodedata.combining(c))


def _displaced(old: MemoryRow, writer: str, value: str) -> list[Json]:
    """Whose values stand overwritten once `writer` saves `value` over `old`."""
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
    if (old.subject, old.object, old.content) == (triple.subject, triple.object, statement):
        return Saved("nochange", versions.revise(old, stamp, displaced=marks))
    values = {"category": old.category, "importance": old.importance, **values, "displaced": marks}
    new = memories.create(project, statement, stamp, **values)
    for row in current:
        memories.replace(row, new, stamp)
    return Saved("supersede", new, old)


def _names(subject: str) -> set[tuple[str, ...]]:
    """The subject without its first or last word. "Ann's cat" is not a longer name for "Ann" or for "cat"."""
    words = tuple(_plain(subject).split())
    possessive = any(re.search(r"['’]s$|s['’]$", word) for word in words)
    return set() if possessive or len(words) < 2 else {words[1:], words[:-1]}


def related(one: MemoryRow, other: MemoryRow) -> bool:
    """Whether two facts seem to be about the same thing."""
    first, second = (tuple(_plain(row.subject).split()) for row in (one, other))
    alike = first == second or first in _names(other.subject) or second in _names(one.subject)
    return one.predicate == other.predicate and alike


class Current:
    """The current facts that meet a condition, arranged for finding relatives without comparing every pair."""

    def __init__(self, condition: Any, predicates: Iterable[str] | None = None) -> None:
        which = MemoryRow.predicate != "" if predicates is None else MemoryRow.predicate.in_(list(predicates))
        self.rows = list(MemoryRow.select().where(condition, which, MemoryRow.status == "active"))
        self._by_name: dict[tuple[str, ...], list[MemoryRow]] = {}
        for row in self.rows:
            for key in self._keys(row):
                self._by_name.setdefault(key, []).append(row)

    @staticmethod
    def _keys(row: MemoryRow) -> list[tuple[str, ...]]:
        return [(row.predicate, *name) for name in {tuple(_plain(row.subject).split())} | _names(row.subject)]

    def relatives(self, fact: MemoryRow) -> list[MemoryRow]:
        """Newest first, the fact among them."""
        near = {row.id: row for key in self._keys(fact) for row in self._by_name.get(key, ())}
        return sorted((row for row in near.values() if related(fact, row)), key=lambda r: (-r.written, -r.id))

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
