"""The JSON form of a project's memory: memories, facts, notes and primers with their versions, and workspaces."""

from collections import defaultdict
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from magic_context.base import secrets
from magic_context.errors import UserError
from magic_context.memory import facts, fields, memories, notes, provenance, versions, visibility, workspaces
from magic_context.memory.versions import KINDS, Stamp
from magic_context.projects import Project
from magic_context.store.tables.memory import MemoryRow, VersionRow
from magic_context.store.tables.sessions import ProjectRow, SessionRow
from magic_context.transcript.message import Json

FORMAT = 1
SECTIONS = {"memory": "memories", "note": "notes", "primer": "primers"}
_DERIVED = ("project", "digest", "imported")

Time = Annotated[float, Meta(ge=0, le=2e11)]
Number = Annotated[int, Meta(ge=0, le=2**40)]


class _Displaced(Struct):
    writer: str
    object: str
    day: str
    by: str


class _Memory(Struct):
    content: str
    category: str = ""
    scope: str = visibility.PROJECT
    subject: str = ""
    predicate: str = ""
    object: str = ""
    importance: Annotated[int, Meta(ge=1, le=100)] = 50
    status: Literal["active", "archived", "replaced"] = "active"
    replaced_by: Number | None = None
    displaced: list[_Displaced] = []
    origin: str = "import"
    writer: str = "import"
    source: str = ""
    author: str = ""
    private: bool = False
    timezone: str = ""
    written: Time | None = None


class _Note(Struct):
    content: str
    condition: str | None = None
    status: Literal["active", "pending", "ready", "dismissed"] = "active"
    evidence: str = ""
    writer: str = "import"


class _Primer(Struct):
    question: str
    answer: str
    status: Literal["active", "archived"] = "active"
    writer: str = "import"


class _Version(Struct):
    state: Json
    time: Time
    writer: str = "import"
    reason: str = ""


class _Session(Struct):
    host: str
    key: str


class _Frame(Struct):
    """What every item has, beside its state."""

    id: Number | None = None
    created: Time | None = None
    updated: Time | None = None
    session: _Session | int | None = None  # a bare number means nothing in another store
    ordinal: Number | None = None
    cited: Number = 0
    versions: list[_Version] = []


def _without(values: Json, names: tuple[str, ...]) -> Json:
    return {name: value for name, value in values.items() if name not in names}


def _dump_project(project: Project, all_globals: bool) -> Json:
    sessions = {
        row.id: {"host": row.host, "key": row.key}
        for row in SessionRow.select().where(SessionRow.project == project.id)
    }
    dumped: Json = {"id": project.id, "root": project.root}
    for kind, table in KINDS.items():
        mine = visibility.writable(project.id) if table is MemoryRow and all_globals else table.project == project.id
        history = defaultdict(list)
        query = VersionRow.select().where(
            VersionRow.kind == kind, VersionRow.item.in_(table.select(table.id).where(mine))
        )
        for version in query.order_by(VersionRow.id):
            state = _without(versions.state_of(version), _DERIVED)
            history[version.item].append(_without(versions.shown(version), ("run",)) | {"state": state})
        dumped[SECTIONS[kind]] = [
            _without(versions.columns(row), _DERIVED)
            | ({"session": sessions.get(row.session)} if kind != "primer" else {})
            | {"versions": history[row.id]}
            for row in table.select().where(mine).order_by(table.id)
        ]
    return dumped


def dump(project: Project | None) -> Json:
    """One project with the global memories and its workspace, or with None every project."""
    projects = [project] if project else [Project(row.id, row.root) for row in ProjectRow.select()]
    joined = [w for w in workspaces.describe() if not project or project.id in (p["id"] for p in w["projects"])]
    dumped = [_dump_project(one, all_globals=project is not None) for one in projects]
    return {"magic_context_memory": FORMAT, "projects": dumped, "workspaces": joined}


def _state(kind: str, given: Json, project: Project, created: float, trusted: bool) -> Json:
    """One version's columns, held to the same rules as anything that an agent saves."""
    state: Json = msgspec.to_builtins(
        msgspec.convert(given, {"memory": _Memory, "note": _Note, "primer": _Primer}[kind], strict=False)
    )
    secrets.refuse(**{name: str(value) for name, value in state.items() if value})
    limit = notes.MAX_CHARACTERS if kind == "note" else fields.MAX_CHARACTERS
    state |= {
        name: fields.text(state[name], name, limit) for name in ("content", "question", "answer") if name in state
    }
    if kind == "note" and state["status"] == "pending" and not state["condition"]:
        state["status"] = "active"
    if kind == "memory":
        provenance.zone(state["timezone"])
        if state["subject"] or state["predicate"] or state["object"]:
            state |= vars(facts.Triple.checked(state["subject"], state["predicate"], state["object"]))
        state |= {
            "author": provenance.person(state["author"]),
            "category": fields.category(state["category"]),
            "scope": visibility.scope(state["scope"], project),
            "digest": fields.digest(state["content"]),
            "written": state["written"] or created,
            "imported": not trusted,
        }
    return state


class Loader:
    """Brings one project's items in. Loading the same file again changes nothing."""

    def __init__(self, project: Project, stamp: Stamp, trusted: bool) -> None:
        self.project, self.stamp, self.trusted = project, stamp, trusted
        self.ids: dict[int, int] = {}  # a memory's id in the file, and here
        self.links: list[tuple[int, int, int]] = []  # memory, version number, and its replacement's id in the file

    def load(self, kind: str, given: Any) -> Literal["added", "updated", "unchanged"]:
        try:
            frame = msgspec.convert(given, _Frame, strict=False)
            created = frame.created or self.stamp.time
            past = [_state(kind, version.state, self.project, created, self.trusted) for version in frame.versions]
            state = _state(kind, given, self.project, created, self.trusted)
        except msgspec.ValidationError as error:
            raise UserError(secrets.mask(str(error))) from error
        secrets.refuse(history=" ".join(f"{version.writer} {version.reason}" for version in frame.versions))
        row, number = self._known(kind, frame, past[0] if past else state, state), 0
        if row is None:
            row = self._insert(kind, frame, past, state)
        elif row.created == frame.created and self._follows(kind, row, past, state):
            number = row.version
            versions.revise(row, self.stamp, **self._unlinked(state, row.id, number + 1))
        else:
            number = row.version
        if kind == "memory" and frame.id is not None:
            self.ids[frame.id] = row.id
        return "added" if not number else "updated" if row.version > number else "unchanged"

    def _known(self, kind: str, frame: _Frame, first: Json, state: Json) -> Any:
        """The same item from an earlier import or from before the export; else one that says the same."""
        table, text = KINDS[kind], "question" if kind == "primer" else "content"
        mine = visibility.writable(self.project.id) if kind == "memory" else table.project == self.project.id
        for row in table.select().where(table.created == frame.created, mine) if frame.created else ():
            if any(version.state[text] == first[text] for version in versions.history(kind, row.id)):
                return row
        if kind != "memory":
            same = table.select().where(mine, getattr(table, text) == state[text])
            return None if frame.created else same.first()
        if frame.created and state["status"] != "active":
            return None
        return memories.twin(self.project.id, state["content"], state["scope"], active=bool(frame.created))

    @staticmethod
    def _follows(kind: str, row: Any, past: list[Json], state: Json) -> bool:
        """Whether the file has moved on from what is here. An old export does not undo later changes."""

        def gist(values: Json) -> Json:
            return {name: values[name] for name in state if name not in ("imported", "replaced_by")}

        here = [gist(versions.state_of(version)) for version in versions.history(kind, row.id)]
        return gist(state) not in here and here[0] in map(gist, past)

    def _unlinked(self, state: Json, item: int, number: int) -> Json:
        if state.get("replaced_by") is None:
            return state
        self.links.append((item, number, state["replaced_by"]))
        return state | {"replaced_by": None}

    def _insert(self, kind: str, frame: _Frame, past: list[Json], state: Json) -> Any:
        table, created = KINDS[kind], frame.created or self.stamp.time
        history = [(_without(msgspec.to_builtins(v), ("state",)), s) for v, s in zip(frame.versions, past, strict=True)]
        if not past or past[-1] != state:
            history.append(({"writer": self.stamp.writer, "reason": self.stamp.reason, "time": self.stamp.time}, state))
        values = {"project": self.project.id, "created": created, "updated": frame.updated or created}
        free = frame.id and not table.select().where(table.id == frame.id).exists()
        values |= {"version": len(history)} | ({"id": frame.id} if free else {})
        if kind != "primer" and isinstance(frame.session, _Session):
            session = SessionRow.get_or_none(host=frame.session.host, key=frame.session.key, project=self.project.id)
            values |= {"session": session.id, "ordinal": frame.ordinal} if session else {}
        row = table.create(**state | values | ({"cited": frame.cited, "replaced_by": None} if kind == "memory" else {}))
        for number, (made, then) in enumerate(history, 1):
            VersionRow.create(kind=kind, item=row.id, number=number, state=self._unlinked(then, row.id, number), **made)
        return row

    def link(self, item: int, number: int, replacement: int) -> None:
        """Point a version at its replacement, now that all ids are known."""
        version = VersionRow.get(kind="memory", item=item, number=number)
        version.state |= {"replaced_by": self.ids.get(replacement)}
        version.save()
        MemoryRow.update(replaced_by=self.ids.get(replacement)).where(
            MemoryRow.id == item, MemoryRow.version == number
        ).execute()
