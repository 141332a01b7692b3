"""Reads the sessions in OpenCode's SQLite database or in an export, of either version, and never writes to them."""

import json
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from magic_context.adapter import RecordedSession
from magic_context.errors import UserError
from magic_context.textfile import blank_trailing_commas, opening, parse_json, read_text
from magic_context.transcript.message import Json, Message, Model, Part, Usage
from magic_context_adapters.opencode import places
from magic_context_adapters.opencode.codec1 import Codec1
from magic_context_adapters.opencode.codec2 import Codec2
from magic_context_adapters.opencode.stored2 import request_messages

SIDE_CALL_TITLE = "Magic Context side call"  # as in the plugin; such a session outlives only a killed host
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, OverflowError)
_EXPORT = re.compile(r'(?:Exporting session.*)?\s*\{\s*"(?:info|messages)"\s*:[\s\S]*"(?:ses|msg)_')

Decoded = tuple[list[Message], Model | None]
Rows = Iterator[tuple[str, Callable[[], Decoded]]]  # each stored message's id, and how to decode it


class DatabaseReader:
    def find(self) -> Iterable[Path]:
        chosen = os.environ.get("OPENCODE_DB")
        paths = [places.data_dir() / chosen] if chosen else sorted(places.data_dir().glob("opencode*.db"))
        return [path for path in paths if path.is_file()]

    def recognises(self, path: Path) -> bool:
        try:
            with closing(_open(path)) as database:
                return _version(database) is not None
        except (sqlite3.Error, OSError):
            return _is_export(path)

    def read(self, path: Path) -> Iterable[RecordedSession]:
        if _is_export(path):
            yield _exported(path)
            return
        try:
            with closing(_open(path)) as database:
                if not (version := _version(database)):
                    raise UserError(f"{path} has no OpenCode sessions. Name the opencode.db in {places.data_dir()}.")
                table, rows = version
                query = (
                    f"SELECT id, parent_id AS parentID, directory, title, revert FROM {table} ORDER BY time_created, id"
                )
                for found in database.execute(query).fetchall():
                    session = _session(path, dict(found), rows(database, found["id"]))
                    if (session.messages or session.warnings) and not session.title.startswith(SIDE_CALL_TITLE):
                        yield session
        except (sqlite3.Error, OSError) as error:
            raise UserError(f"Cannot read {path}: {error}. Check that it is a whole OpenCode database.") from error


def _is_export(path: Path) -> bool:
    try:
        return bool(_EXPORT.match(opening(path, 4000)))
    except UserError:
        return False


def _exported(path: Path) -> RecordedSession:
    """What `opencode export` prints, or in version 2 `opencode session export`."""
    banner, brace, rest = read_text(path).partition("{")
    try:
        export = parse_json("\n" * banner.count("\n") + blank_trailing_commas(brace + rest))
        info = export["info"] | export["info"].get("location", {})
        msgspec.convert([info["id"], info.get("directory", ""), info.get("title") or ""], list[str])
        rows = [_exported_row(number, message) for number, message in enumerate(export["messages"], 1)]
    except json.JSONDecodeError as error:
        remedy = "Export it again with `> FILE`, since a pipe may cut it short."
        raise UserError(f"{path}:{error.lineno}: the export is not whole JSON ({error.msg}). {remedy}") from error
    except _MALFORMED as error:
        raise UserError(f"{path} cannot be read as an export, {_cause(error)}. Export it again.") from error
    return _session(path, info, iter(rows))


def _exported_row(number: int, message: Any) -> tuple[str, Callable[[], Decoded]]:
    match message:
        case {"info": {"id": str(key)}}:
            return key, lambda: _decode1(message["info"], message["parts"])
        case {"id": str(key)}:
            return key, lambda: _decode2(message, message["time"]["created"])
    return str(number), lambda: _decode1(message["info"], message["parts"])


def _open(path: Path) -> sqlite3.Connection:
    # A read-only connection would still create the log files of a database that nobody has open.
    path = path.resolve(strict=True)
    in_use = path.with_name(path.name + "-wal").exists()
    mode = "mode=ro" if in_use else "immutable=1"
    database = sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, check_same_thread=False)
    database.row_factory = sqlite3.Row
    database.text_factory = lambda data: data.decode(errors="replace")
    return database


def _version(database: sqlite3.Connection) -> tuple[str, Callable[[sqlite3.Connection, str], Rows]] | None:
    tables = {row["name"] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if {"session_v2", "session_message"} <= tables:  # first: version 2 converts the other's database in place
        return "session_v2", _rows2
    return ("session", _rows1) if {"session", "message", "part"} <= tables else None


def _session(path: Path, info: Json, rows: Rows) -> RecordedSession:
    messages: list[Message] = []
    model, warnings = Model(), []
    undone = _first_undone(info.get("revert"))
    for key, decode in rows:
        if key == undone:
            break
        try:
            decoded, used = msgspec.convert(msgspec.to_builtins(decode()), Decoded)  # checks their types
        except _MALFORMED as error:
            warnings.append(f"{path}: skipped message {key} of session {info['id']}, {_cause(error)}")
            continue
        messages += (message for message in decoded if message.role != "summary")
        model = used or model
    title, subagent = info.get("title") or "", bool(info.get("parentID"))
    return RecordedSession(info["id"], info.get("directory", ""), messages, model, title, subagent, warnings)


def _first_undone(revert: Any) -> str | None:
    """An undo stays a mark on the session until the next prompt."""
    try:
        return str((parse_json(revert) if isinstance(revert, str) else revert)["messageID"])
    except _MALFORMED:
        return None


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it has no {error}"
    unreadable = isinstance(error, ValueError) and not isinstance(error, msgspec.ValidationError)
    return "it is not JSON" if unreadable else "it has an unknown shape"


def _rows1(database: sqlite3.Connection, session: str) -> Rows:
    parts = defaultdict(list)
    for row in database.execute("SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", (session,)):
        parts[row["message_id"]].append(row["data"])
    for row in database.execute(
        "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", (session,)
    ):
        yield row["id"], partial(_decode_row1, row["data"], parts[row["id"]])


def _decode_row1(data: str, parts: list[str]) -> Decoded:
    return _decode1(parse_json(data), map(parse_json, parts))


def _decode1(info: Json, parts: Iterable[Json]) -> Decoded:
    message = Codec1().decode({"info": info, "parts": [part for part in parts if part["type"] != "compaction"]})
    answered = info["role"] == "assistant" and not info.get("summary")
    model = Model(info["providerID"], info["modelID"]) if answered else None
    return [_with_usage(message, info)] if message else [], model


def _with_usage(message: Message, stored: Json) -> Message:
    match stored.get("tokens"):
        case {"input": plain, "output": int(output), "reasoning": int(reasoning), "cache": dict(cache)}:
            usage = Usage.recorded(plain, cache.get("read"), cache.get("write"), output + reasoning)
            return msgspec.structs.replace(message, usage=usage) if message.role == "assistant" else message
    return message


def _rows2(database: sqlite3.Connection, session: str) -> Rows:
    query = "SELECT id, type, time_created, data FROM session_message WHERE session_id = ? ORDER BY seq"
    for row in database.execute(query, (session,)):
        yield row["id"], partial(_decode_row2, row)


def _decode_row2(row: sqlite3.Row) -> Decoded:
    return _decode2(parse_json(row["data"]) | {"id": row["id"], "type": row["type"]}, row["time_created"])


def _decode2(stored: Json, milliseconds: int) -> Decoded:
    decoded = list(filter(None, map(Codec2().decode, request_messages(stored))))
    model = stored["model"] if stored["type"] == "assistant" else None
    if model and stored.get("error"):
        decoded.append(Message("assistant", (Part("context", stored["error"]["message"]),), aside=True))
    messages = [msgspec.structs.replace(_with_usage(message, stored), time=milliseconds / 1000) for message in decoded]
    return messages, model and Model(model["providerID"], model["id"])
