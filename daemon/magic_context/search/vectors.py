"""Stores and compares embeddings, without numpy, so that an endpoint needs no extra.

Every vector has a sketch of one bit for each dimension, its sign. Only sketches are kept in memory and scanned;
the nearest few hundred are then compared exactly.
"""

import hashlib
import heapq
import json
import math
import struct
import threading
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from magic_context.search.hits import Document
from magic_context.search.ranking import Candidate
from magic_context.store.database import db
from magic_context.store.tables.search import ShelfRow

Vector = tuple[float, ...]  # of length 1

_SHORTLIST = 4  # times as many as are wanted
_SAMPLE = 64
# With little on file to compare with, assume what is typical of unrelated texts.
_PRIOR_COUNT, _PRIOR_MEAN, _PRIOR_SPREAD = 8, 0.1, 0.1


def unit(values: Sequence[float]) -> Vector:
    length = math.hypot(*values) or 1
    return tuple(value / length for value in values)


def pack(vector: Vector) -> bytes:
    return struct.pack(f"<{len(vector)}e", *vector)


def sketch(vector: Vector) -> bytes:
    return int("".join("1" if value > 0 else "0" for value in vector), 2).to_bytes((len(vector) + 7) // 8)


def digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).digest()


class Sketches:
    """Those of one model, by shelf. Ids only rise, so it follows the table by reading its end."""

    def __init__(self) -> None:
        self._shelves: defaultdict[int, tuple[array[int], list[int]]] = defaultdict(lambda: (array("q"), []))
        self._lock = threading.Lock()

    def of(self, shelf: ShelfRow) -> tuple[Sequence[int], Sequence[int]]:
        with self._lock:
            ids, bits = self._shelves[shelf.id]
            sql = "SELECT passage_id, sketch FROM vector WHERE passage_id > ? AND passage_id <= ? ORDER BY 1"
            for passage, data in db.execute_sql(sql, (ids[-1] if ids else shelf.span[0], shelf.span[1])):
                ids.append(passage)
                bits.append(int.from_bytes(data))
            return ids[:], bits[:]


class Meaning:
    """A query's vector. Its methods run on a reader thread."""

    def __init__(self, vector: Vector, sketches: Sketches) -> None:
        self._vector, self._sketches = vector, sketches
        self._layout = struct.Struct(f"<{len(vector)}e")
        self._known: dict[int, float] = {}

    def _cosines(self, rows: Iterable[tuple[Any, bytes]]) -> dict[Any, float]:
        return {
            key: 1 - math.dist(self._vector, self._layout.unpack(data)) ** 2 / 2
            for key, data in rows
            if len(data) == self._layout.size
        }

    def _of_passages(self, ids: Sequence[int]) -> dict[int, float]:
        sql = "SELECT passage_id, vector FROM vector WHERE passage_id IN (SELECT value FROM json_each(?))"
        self._known |= self._cosines(db.execute_sql(sql, (json.dumps([id for id in ids if id not in self._known]),)))
        return {id: self._known[id] for id in ids if id in self._known}

    def _of_document(self, text: str) -> float | None:
        rows = db.execute_sql("SELECT 0, vector FROM document_vector WHERE digest = ?", (digest(text),))
        return self._cosines(rows).get(0)

    def nearest(self, shelf: ShelfRow, skipped: set[int], count: int) -> list[int]:
        ids, bits = self._sketches.of(shelf)
        distances = list(map(int.bit_count, map(int.from_bytes(sketch(self._vector)).__xor__, bits)))
        close = heapq.nsmallest(_SHORTLIST * count + len(skipped), range(len(ids)), distances.__getitem__)
        cosines = self._of_passages([ids[at] for at in close if ids[at] not in skipped])
        return heapq.nlargest(count, cosines, cosines.__getitem__)

    def measure(self, shelves: Sequence[ShelfRow], stored: dict[int, Candidate], saved: list[Candidate]) -> None:
        """Fill in each candidate's similarity, and how far that stands out from the project's other texts."""
        for id, cosine in self._of_passages(list(stored)).items():
            stored[id].similarity = cosine
        for candidate in saved:
            if isinstance(candidate.origin, Document):
                candidate.similarity = self._of_document(candidate.origin.text)
        sample = [candidate.similarity for candidate in saved[:_SAMPLE] if candidate.similarity is not None]
        for shelf in shelves:
            ids, _ = self._sketches.of(shelf)
            sample += self._of_passages(ids[:: max(len(ids) // _SAMPLE, 1)]).values()
        count = len(sample) + _PRIOR_COUNT
        mean = (sum(sample) + _PRIOR_COUNT * _PRIOR_MEAN) / count
        spread = math.sqrt((sum((cosine - mean) ** 2 for cosine in sample) + _PRIOR_COUNT * _PRIOR_SPREAD**2) / count)
        if len(sample) < _PRIOR_COUNT:
            mean, spread = _PRIOR_MEAN, _PRIOR_SPREAD  # or the one good match would set its own bar
        for candidate in (*stored.values(), *saved):
            if candidate.similarity is not None:
                candidate.closeness = max((candidate.similarity - mean) / spread, 0)
