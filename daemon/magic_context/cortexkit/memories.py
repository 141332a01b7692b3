"""Its memories and notes, as an archive for `memory.import`."""

import contextlib
import hashlib
import itertools
import os
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from magic_context.errors import UserError
from magic_context.memory import fields
from magic_context.transcript.message import Json

_FOLDER_DEPTH, _MAX_FOLDERS = 4, 50_000


@dataclass
class Found:
    projects: list[Json] = field(default_factory=list)
    homeless: Counter[str] = field(default_factory=Counter)  # items by a project id that matches no folder


def database() -> Path:
    shared = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "cortexkit" / "magic-context"
    return Path(os.environ.get("MAGIC_CONTEXT_STORAGE_DIR") or shared) / "context.db"


def read(path: Path, here: Path, fallback: Path | None) -> Found:
    """`here` is tried first for a project that is not a git repository. `fallback` takes items that name none."""
    tables = _tables(path)
    project_of = {row.get("session_id"): row.get("project_path") for row in tables.get("session_projects", ())}
    groups: dict[str, Json] = {}
    for section, convert in (("memories", _memory), ("notes", _note)):
        for row in tables.get(section, ()):
            identity = str(row.get("project_path") or project_of.get(row.get("session_id")) or fallback or "")
            groups.setdefault(identity, {"memories": [], "notes": []})[section].append(convert(row))
    found, folders = Found(), _folders({identity for identity in groups if identity.startswith("dir:")}, here)
    for identity, items in groups.items():
        if identity.startswith("git:"):  # the same id as ours; the folder is learnt when a host opens it
            found.projects.append({"id": identity, "root": identity} | items)
        elif folder := folders.get(identity) or (identity if identity.startswith("/") else None):
            found.projects.append({"id": f"dir:{folder}", "root": folder} | items)
        else:
            found.homeless[identity] = len(items["memories"]) + len(items["notes"])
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
                wanted = present & {"memories", "notes", "session_projects"}
                return {name: [dict(row) for row in connection.execute(f"SELECT * FROM {name}")] for name in wanted}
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
    live = row.get("status", "active") in ("active", "permanent")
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


def _folders(identities: set[str], here: Path) -> dict[str, str]:
    """Outside git it names a project by a hash of its path, so hash the likely paths until they match."""
    found: dict[str, Any] = {}
    for folder in itertools.islice(itertools.chain((here, *here.parents), _below(Path.home())), _MAX_FOLDERS):
        if len(found) == len(identities):
            break
        identity = "dir:" + hashlib.md5(bytes(folder), usedforsecurity=False).hexdigest()[:12]
        if identity in identities:
            found[identity] = str(folder)
    return found


def _below(top: Path) -> Iterator[Path]:
    level = [top]
    for _ in range(_FOLDER_DEPTH):
        parents, level = level, []
        for parent in parents:
            with contextlib.suppress(OSError), os.scandir(parent) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False) and not entry.name.startswith((".", "node_modules")):
                        level.append(Path(entry.path))
                        yield level[-1]
