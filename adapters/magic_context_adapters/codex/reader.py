"""Codex's rollouts: a JSON Lines file for each thread. A fork's file names the one that holds its start."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import structs

from magic_context import textfile
from magic_context.adapter import RecordedSession
from magic_context.errors import UserError
from magic_context.transcript.message import Json, Message, Model, Part, Usage
from magic_context_adapters.codex import typed
from magic_context_adapters.codex.codec import CodexCodec
from magic_context_adapters.codex.host_settings import home
from magic_context_adapters.codex.names import COMPACTS_AT, NOT_AGENTS

_FOLDERS = ("sessions", "archived_sessions")
_SHOWN_SHARE = 0.95  # a rollout gives this much of the window
_CODEC = CodexCodec()


class _Base(msgspec.Struct):
    thread_id: str
    end_ordinal_exclusive: int


class _Thread(msgspec.Struct):
    id: str
    cwd: str = ""
    thread_source: str | None = None
    source: object = None
    history_base: _Base | None = None


class _Counts(msgspec.Struct):
    input_tokens: int
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0


class _Row(NamedTuple):
    kind: object
    payload: Json
    time: float


class RolloutReader:
    def find(self) -> list[Path]:
        """After an undo a thread goes on in a new file, whose name is the first one's with a rising id added."""
        paths = sorted(
            (path for each in _FOLDERS for path in home().glob(f"{each}/**/rollout-*.jsonl")), key=_continuation
        )
        return sorted({_thread_of(path): path for path in paths}.values())

    def recognises(self, path: Path) -> bool:
        with contextlib.suppress(UserError):
            rows = itertools.islice(textfile.json_lines(path), 20)
            return any(row.get("type") in ("session_meta", "response_item") and "payload" in row for _, row in rows)
        return False

    def read(self, path: Path) -> list[RecordedSession]:
        warnings: list[str] = []
        thread, rows = _history(path, math.inf, warnings, [])
        if thread.thread_source in NOT_AGENTS:
            return []
        if not (messages := _messages(rows)):
            cause = warnings[0] if warnings else f"{path}: it holds no messages"
            raise UserError(f"{cause}. Give a rollout from {home() / 'sessions'}.")
        subagent = isinstance(thread.source, dict) and "subagent" in thread.source
        return [RecordedSession(thread.id, thread.cwd, messages, _model(rows), _title(thread.id), subagent, warnings)]


def _thread_of(path: Path) -> str:
    return path.stem.partition("_")[0][-36:]


def _continuation(path: Path) -> str:
    return path.stem.partition("_")[2]


def _history(path: Path, end: float, warnings: list[str], visited: list[Path]) -> tuple[_Thread, list[_Row]]:
    """The thread, and its rows from its very start up to the ordinal `end`."""
    thread, rows = None, []
    for line, row in textfile.json_lines(path, warnings):
        kind, payload, ordinal = row.get("type"), row.get("payload"), row.get("ordinal")
        if isinstance(ordinal, int) and ordinal >= end:
            break
        try:
            if kind == "session_meta":
                thread = thread or msgspec.convert(payload, _Thread)  # a subagent's file has its parent's too
            elif kind == "response_item":
                _check(row["payload"])
        except (LookupError, TypeError, AttributeError, msgspec.ValidationError):
            warnings.append(f"{path}:{line}: skipped, the row is not in Codex's shape")
            continue
        if isinstance(payload, dict):
            rows.append(_Row(kind, payload, _time(row)))
    thread = thread or _Thread(_thread_of(path))
    if base := thread.history_base:
        visited = [*visited, path]
        if earlier := next((each for each in _files_of(base.thread_id, path) if each not in visited), None):
            return thread, _history(earlier, min(end, base.end_ordinal_exclusive), warnings, visited)[1] + rows
        warnings.append(f"{path}: its start is missing. Put the rollout of {base.thread_id} beside it")
    return thread, rows


def _files_of(rollout: str, near: Path) -> Iterator[Path]:
    """Beside the file, under the Codex home that it is in, or under the user's."""
    homes = [*(parent.parent for parent in near.absolute().parents if parent.name in _FOLDERS), home()]
    trees = ((each / folder).rglob("*.jsonl") for each in homes for folder in _FOLDERS)
    return (path for path in itertools.chain(near.parent.glob("*.jsonl"), *trees) if path.stem.endswith(rollout))


def _check(item: Json) -> None:
    [message] = map(_CODEC.decode, _CODEC.group([item]))
    msgspec.convert(msgspec.to_builtins(message.parts), list[Part])  # the codec does not check what it only copies


def _messages(rows: Sequence[_Row]) -> list[Message]:
    """A compaction adds a row and takes none away, so the rows hold every original."""
    from magic_context.server.commands import COMMANDS  # it brings most of the daemon with it

    items: list[Json] = []
    for kind, payload, _ in rows:
        if kind == "response_item":
            items.append(payload)
        elif payload.get("type") == "thread_rolled_back" and isinstance(turns := payload.get("num_turns"), int):
            prompts = [n for n, item in enumerate(items) if _CODEC.speaker(item) == "user"]
            items = items[: prompts[-turns:][0]] if prompts and turns > 0 else items
    times, usages = {id(row.payload): row.time for row in rows}, _usages(rows)
    messages = []
    for group in _CODEC.group(typed.without_ours(list(itertools.dropwhile(_CODEC.is_opening, items)), COMMANDS)):
        first, last = id(group["items"][0]), id(group["items"][-1])
        messages.append(structs.replace(_CODEC.decode(group), time=times[first], usage=usages.get(last, msgspec.UNSET)))
    return messages


def _usages(rows: Sequence[_Row]) -> dict[int, Usage]:
    """By the id() of a reply's last item. The first count after a reply is its own, and later ones repeat it."""
    usages: dict[int, Usage] = {}
    reply = None
    for kind, payload, _ in rows:
        if kind == "response_item" and _CODEC.speaker(payload) == "assistant":
            reply = payload
        elif reply and payload.get("type") == "token_count":
            with contextlib.suppress(LookupError, TypeError, msgspec.ValidationError):
                counts = msgspec.convert(payload["info"]["last_token_usage"], _Counts)
                prompt, read, written, output = structs.astuple(counts)
                usages.setdefault(id(reply), Usage.recorded(prompt - read - written, read, written, output))
    return usages


def _model(rows: Sequence[_Row]) -> Model:
    names = [row.payload.get("model") for row in rows if row.kind == "turn_context"]
    windows = [row.payload.get("model_context_window") for row in rows if row.payload.get("type") == "task_started"]
    if not (names and isinstance(names[-1], str)):
        return Model()
    window = round(next((size for size in reversed(windows) if isinstance(size, int)), 0) / _SHOWN_SHARE)
    return Model("openai", names[-1], "openai-responses", window, round(window * (1 - COMPACTS_AT)))


def _title(thread: str) -> str:
    with contextlib.suppress(UserError):
        rows = (row for _, row in textfile.json_lines(home() / "session_index.jsonl", []) if row.get("id") == thread)
        return str([{}, *rows][-1].get("thread_name") or "")
    return ""


def _time(row: Json) -> float:
    try:
        return datetime.fromisoformat(str(row.get("timestamp"))).timestamp()
    except ValueError:
        return 0.0
