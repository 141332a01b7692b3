"""Its memories, notes, primers, user profile and workspaces, in the shape that `memory.import` takes."""

import contextlib
import json
import os
import shutil
import sqlite3
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from magic_context.cortexkit import folders
from magic_context.errors import UserError
from magic_context.memory import fields
from magic_context.transcript.message import Json

_TABLES = {"memories", "notes", "primers", "user_memories", "session_projects", "workspaces", "workspace_members"}


@dataclass
class Found:
    projects: list[Json] = field(default_factory=list)
    profile: list[Json] = field(default_factory=list)  # memories about the user, for every project
    workspaces: list[Json] = field(default_factory=list)
    homeless: Counter[str] = field(default_factory=Counter)  # items by a project id that matches no folder


def database() -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "cortexkit" / "magic-context"
    return Path(os.environ.get("MAGIC_CONTEXT_STORAGE_DIR") or shared) / "context.db"


def read(path: Path, here: Path, fallback: Path | None) -> Found:
    """`here` is tried first as a project's folder. `fallback` takes the items that name no project."""
    tables, found = _tables(path), Found()
    tables["primers"] = [row for row in tables["primers"] if row.get("answer")]
    project_of = {row.get("session_id"): row.get("project_path") for row in tables["session_projects"]}
    groups: dict[str, Json] = defaultdict(lambda: {"memories": [], "notes": [], "primers": []})
    for section, convert in (("memories", _memory), ("notes", _note), ("primers", _primer)):
        for row in tables[section]:
            identity = str(row.get("project_path") or project_of.get(row.get("session_id")) or fallback or "")
            groups[identity][section].append(convert(row))
    identities = {*groups, *(str(row.get("project_path")) for row in tables["workspace_members"])}
    places, ids = folders.find(identities, path.parent, here), {}
    for identity in sorted(identities):
        items, root = groups[identity], places.get(identity, identity)
        if identity in places or identity.startswith("git:"):  # we learn its folder when a host opens it
            ids[identity] = identity if identity.startswith("git:") else f"dir:{root}"
            found.projects.append({"id": ids[identity], "root": root} | items)
        elif count := sum(map(len, items.values())):
            found.homeless[identity] = count
    about_user = {"id": None, "scope": "global", "category": "PROJECT_RULES"}
    found.profile = [_memory(row) | about_user for row in tables["user_memories"]]
    found.workspaces = [_workspace(row, tables["workspace_members"], ids) for row in tables["workspaces"]]
    return found


def _tables(path: Path) -> dict[str, list[Json]]:
    """SQLite writes beside a database even to read it, so read it as unchanging, or else read a copy."""
    try:
        with tempfile.TemporaryDirectory() as scratch:
            address = f"{path.resolve().as_uri()}?immutable=1"
            if (journal := Path(f"{path.resolve()}-wal")).exists() and journal.stat().st_size:
                shutil.copyfile(journal, f"{scratch}/copy-wal")
                address = Path(shutil.copyfile(path, f"{scratch}/copy")).as_uri()
            with contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
                connection.row_factory = sqlite3.Row
                connection.text_factory = lambda data: data.decode(errors="replace")
                present = {row["name"] for row in connection.execute("SELECT name FROM sqlite_master")}
                if "memories" not in present:
                    raise sqlite3.DatabaseError("it has no table of memories")
                return {
                    name: list(map(dict, connection.execute(f"SELECT * FROM {name}"))) if name in present else []
                    for name in _TABLES
                }
    except (sqlite3.Error, OSError) as error:
        raise UserError(
            f"Cannot read {path}: {error}. Name the original's context.db, with its hosts closed."
        ) from None


def _common(row: Json) -> Json:
    times = {name: row.get(f"{name}_at") for name in ("created", "updated")}
    seconds = {name: value / 1000 for name, value in times.items() if isinstance(value, int | float)}
    return {"id": row.get("id"), "content": str(row.get("content") or ""), "writer": "cortexkit"} | seconds


def _memory(row: Json) -> Json:
    successor, importance = row.get("superseded_by_memory_id"), row.get("importance")
    try:
        category = fields.category(str(row.get("category") or ""))
    except UserError:
        category = ""  # still recalled on demand
    expired = isinstance(expiry := row.get("expires_at"), int | float) and expiry <= time.time() * 1000
    live = row.get("status", "active") in ("active", "permanent") and not expired
    if not isinstance(importance, int | float):
        importance = 90 if row.get("status") == "permanent" else 50
    return _common(row) | {
        "category": category,
        "importance": min(max(round(importance), 1), 100),
        "status": "replaced" if successor else "active" if live else "archived",
        "replaced_by": successor,
    }


def _note(row: Json) -> Json:
    status = row.get("status") or "active"
    return _common(row) | {
        "condition": row.get("surface_condition") or None,
        "status": status if status in ("active", "pending", "ready") else "dismissed",
        "evidence": row.get("ready_reason") or "",
    }


def _primer(row: Json) -> Json:
    status = "active" if row.get("status") == "active" else "archived"
    return _common(row) | {"question": str(row.get("question") or ""), "answer": str(row["answer"]), "status": status}


def _workspace(row: Json, members: list[Json], ids: dict[str, str]) -> Json:
    try:
        shared = [fields.category(name) for name in json.loads(row.get("share_categories", '["CONSTRAINTS"]'))]
    except (ValueError, TypeError, AttributeError, UserError):
        shared = []  # as in the original, a list that cannot be read shares nothing
    mine = (member.get("project_path") for member in members if member.get("workspace_id") == row.get("id"))
    return {"name": str(row.get("name")), "categories": shared, "projects": [{"id": ids[m]} for m in mine if m in ids]}
