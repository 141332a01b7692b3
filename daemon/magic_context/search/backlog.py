"""What is still to be embedded, and where the vectors go. Plain functions for the store's threads."""

import functools
from collections.abc import Iterable, Sequence

from magic_context.base import secrets
from magic_context.search import documents, excerpts, index, passages, vectors
from magic_context.search.passages import Passage
from magic_context.search.vectors import Vector
from magic_context.store.database import db
from magic_context.store.tables.search import SHELF_BITS, DocumentVectorRow, ShelfRow, VectorRow

BATCH = 16
_DELETED = 500
# Long tool output is most of a history's text and is looked up by its exact words, so only its start is embedded.
# What a host adds is not, or its reminders would be embedded again on every turn.
_WANTED = "(voice IN ('user', 'assistant', 'summary', 'record') OR piece < 2 AND voice != 'host')"


def next_passages(masked: bool) -> list[tuple[int, str]]:
    """A batch of one shelf's passages, with their ids."""

    @functools.cache
    def pieces(message: int | None, summary: int | None, commit: int) -> list[Passage]:
        origin = ("message", message) if message else ("summary", summary) if summary else ("git_commit", commit)
        parts = excerpts.parts_of(origin)
        # Masked before it is cut, so that no secret goes out in halves.
        return list(passages.cut([part._replace(text=secrets.mask(part.text)) for part in parts] if masked else parts))

    sql = f"""SELECT id, message_id, compartment_id, git_commit_id, piece FROM passage
        WHERE id > ? AND id <= ? AND {_WANTED} LIMIT ?"""
    for shelf in ShelfRow.select().order_by(ShelfRow.id.desc()):
        if rows := db.execute_sql(sql, (max(shelf.embedded, shelf.span[0]), shelf.span[1], BATCH)).fetchall():
            return [(id, pieces(*origin)[: piece + 1][-1].text) for id, *origin, piece in rows]
    return []


def save_passages(ids: Sequence[int], found: Sequence[Vector | None]) -> None:
    sql = "INSERT OR REPLACE INTO vector (passage_id, sketch, vector) SELECT id, ?, ? FROM passage WHERE id = ?"
    for id, vector in zip(ids, found, strict=True):
        if vector:
            db.execute_sql(sql, (vectors.sketch(vector), vectors.pack(vector), id))
    ShelfRow.update(embedded=max(ids)).where(ShelfRow.id == ids[0] >> SHELF_BITS).execute()


def _digests() -> set[bytes]:
    return {digest for (digest,) in db.execute_sql("SELECT digest FROM document_vector")}


def unembedded(texts: Iterable[str]) -> list[str]:
    known = _digests()
    return [text for text in dict.fromkeys(texts) if text.strip() and vectors.digest(text) not in known]


def outdated() -> list[bytes]:
    """Digests of texts that are no longer on file."""
    known = _digests()
    return list(known.difference(map(vectors.digest, documents.texts())))[:_DELETED] if known else []


def delete_documents(digests: list[bytes]) -> None:
    DocumentVectorRow.delete().where(DocumentVectorRow.digest.in_(digests)).execute()


def save_documents(texts: Sequence[str], found: Sequence[Vector | None]) -> None:
    for text, vector in zip(texts, found, strict=True):
        DocumentVectorRow.replace(digest=vectors.digest(text), vector=vectors.pack(vector or ())).execute()


def adopt(model: str) -> bool:
    """Delete some of another model's vectors. True once none is left and the store is ready for this one's."""
    if index.state().model == model:
        return True
    index.set_state(model="")  # so that going back to the old model, half way, starts afresh too
    for table in ("vector", "document_vector"):
        if db.execute_sql(f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} LIMIT {_DELETED})").rowcount:
            return False
    ShelfRow.update(embedded=0).execute()
    index.set_state(model=model)
    return True


def progress(model_prefix: str) -> tuple[int, int]:
    """How many passages this model has embedded, and how many are waiting for it."""
    if not index.state().model.startswith(model_prefix):
        return 0, db.execute_sql(f"SELECT count(*) FROM passage WHERE {_WANTED}").fetchone()[0]
    sql = f"""SELECT count(*) FROM shelf CROSS JOIN passage ON passage.id > max(embedded, shelf.id << {SHELF_BITS})
        AND passage.id < (shelf.id + 1) << {SHELF_BITS} WHERE {_WANTED}"""
    return VectorRow.select().count(), db.execute_sql(sql).fetchone()[0]


def anything(model_prefix: str, memory: bool) -> bool:
    """Whether there is a reason to load the model."""
    texts = documents.texts() if memory else []
    stale = not index.state().model.startswith(model_prefix)
    return bool((texts if stale else unembedded(texts)) or progress(model_prefix)[1])
