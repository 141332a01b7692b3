"""The searchable text of memories, facts, notes and primers."""

from magic_context.search.hits import Document
from magic_context.store.database import db
from magic_context.store.tables.memory import MemoryRow, NoteRow, PrimerRow


def _searchable(content: str, subject: str, predicate: str, value: str) -> str:
    """A fact is found by its triple too, which its statement need not spell out."""
    triple = f"{subject} {predicate.replace('_', ' ')} {value}"
    return content if not predicate or triple.casefold() in content.casefold() else f"{content} ({triple})"


def memory_text(row: MemoryRow) -> str:
    return _searchable(row.content, row.subject, row.predicate, row.object)


def primer_text(row: PrimerRow) -> str:
    return f"{row.question}\n{row.answer}"


def of_memories(condition: object) -> list[Document]:
    """This runs on every search, so it builds no rows."""
    row = MemoryRow
    query = row.select(row.id, row.written, row.category, row.content, row.subject, row.predicate, row.object)
    return [
        Document("fact" if predicate else "memory", number, _searchable(content, subject, predicate, value), time, kind)
        for number, time, kind, content, subject, predicate, value in db.execute(query.where(condition))
    ]


def texts() -> list[str]:
    """The text of every live document, in all projects."""
    return [
        *(document.text for document in of_memories(MemoryRow.status == "active")),
        *(row.content for row in NoteRow.select().where(NoteRow.status != "dismissed")),
        *(primer_text(row) for row in PrimerRow.select().where(PrimerRow.status == "active")),
    ]
