"""The memories, notes and primers that a project may see, in the form that the ranker takes."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from magic_context.daemon import Daemon
from magic_context.memory import briefing, notes, reviews, visibility
from magic_context.memory.memo import Memo
from magic_context.projects import Project
from magic_context.search.documents import memory_text, of_memories, primer_text
from magic_context.search.hits import Document, Hit, Sight, Source
from magic_context.store.tables.memory import MemoryRow, NoteRow, PrimerRow


def _current(project: str) -> list[Document]:
    return of_memories(visibility.visible(project) & (MemoryRow.status == "active"))


def _visible(project: str, sources: Collection[Source], sight: Sight | None) -> list[Document]:
    seen, found = sight.briefing if sight else frozenset(), []
    if "note" in sources:
        for note in NoteRow.select().where(NoteRow.project == project, NoteRow.status != "dismissed"):
            if briefing.note_key(note.id) not in seen:
                detail = f"{note.status} {notes.anchor(note, sight.session if sight else None)}".strip()
                found.append(Document("note", note.id, note.content, note.created, detail))
    if "primer" in sources:
        primers = PrimerRow.select().where(PrimerRow.project == project, PrimerRow.status == "active")
        found += [Document("primer", row.id, primer_text(row), row.updated) for row in primers]
    return found


async def visible(daemon: Daemon, project: Project, sources: Collection[Source], sight: Sight | None) -> list[Document]:
    """All that a search may show, without what the agent has in front of it."""
    memories = await daemon.get(Memo).read(_current, project.id) if "memory" in sources else []
    if sight:
        memories = [document for document in memories if briefing.memory_key(document.id) not in sight.briefing]
    return memories + await daemon.store.read(_visible, project.id, sources, sight)


def _detail(row: MemoryRow, project: Project, stale: dict[int, str]) -> str:
    status = {"active": "", "replaced": f"replaced by #{row.replaced_by}"}.get(row.status, row.status)
    return ", ".join(filter(None, (briefing.label(row, project.id), status, stale.get(row.id, "").strip("[]"))))


async def by_ids(daemon: Daemon, project: Project, ids: Sequence[int]) -> list[Document]:
    """The visible memories among `ids`, whatever their status, each with all that a reader should know of it."""
    rows = await daemon.store.read(visibility.lookup, project.id, list(ids))
    stale = await reviews.stale(daemon, project, list(rows))
    found = (rows[number] for number in dict.fromkeys(ids) if number in rows)
    return [Document("memory", row.id, memory_text(row), row.written, _detail(row, project, stale)) for row in found]


async def described(daemon: Daemon, project: Project, hits: Sequence[Hit]) -> list[Hit]:
    """The hits, with each memory's scope, trust and changed files in its `detail`."""
    ids = {at: hit.id for at, hit in enumerate(hits) if hit.source in ("memory", "fact") and isinstance(hit.id, int)}
    details = {document.id: document.detail for document in await by_ids(daemon, project, list(ids.values()))}
    return [replace(hit, detail=details.get(ids[at], "")) if at in ids else hit for at, hit in enumerate(hits)]
