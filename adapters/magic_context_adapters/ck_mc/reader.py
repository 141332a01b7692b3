"""Claude Code's transcripts: one JSON Lines file for each session, and one for each of its subagents."""

import contextlib
import dataclasses
import heapq
import itertools
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import structs

from magic_context import textfile
from magic_context.adapter import RecordedSession
from magic_context.errors import UserError
from magic_context.transcript.message import Json, Message, Model, Part, Usage
from magic_context_adapters.ck_mc.anthropic.codec import MessagesCodec, blocks
from magic_context_adapters.ck_mc.anthropic.grouping import regroup
from magic_context_adapters.ck_mc.host_settings import config_dir
from magic_context_adapters.ck_mc.names import session_key

_SPEAKERS = ("user", "assistant")
_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}  # the best first
_MADE_BY_HOST = "<synthetic>"  # the model named on an error, or on a filler, that is shown as if it were a reply
_ROW = "row"  # on a block while messages are joined: the index of its row
_TYPED_BEFORE = "typed_before"
_NOT_TYPED = ('{"task_id"', "<task-notification>", "/")  # news of tasks and slash commands share the prompts' queue

Rows = dict[str, Json]  # by uuid, in the file's order


class TranscriptReader:
    def find(self) -> list[Path]:
        return sorted(config_dir().glob("projects/*/*.jsonl"))

    def recognises(self, path: Path) -> bool:
        with contextlib.suppress(UserError):
            rows = itertools.islice(textfile.json_lines(path), 200)
            return any("parentUuid" in row and "sessionId" in row for _, row in rows)
        return False

    def read(self, path: Path) -> list[RecordedSession]:
        """The session, then its subagents."""
        sessions = {session.key: session for session in _read(path)}
        for agent in sorted((path.parent / path.stem / "subagents").rglob("agent-*.jsonl")):
            with contextlib.suppress(UserError):  # it was stopped before it said anything
                sessions |= {session.key: session for session in _read(agent) if session.subagent}
        return list(sessions.values())


def _read(path: Path) -> list[RecordedSession]:
    warnings: list[str] = []
    agents: dict[str, Rows] = {}  # older versions keep subagents in the session's own file
    titles: dict[str, str] = {}
    queue = _Queue()
    for line, row in _rows(path, warnings):
        if (kind := _text(row, "type")) in _TITLES:
            titles[kind] = _text(row, _TITLES[kind])
        elif uuid := _text(row, "uuid"):
            if kind in _SPEAKERS and not _readable(row):
                warnings.append(f"{path}:{line}: skipped, the message is not in Claude Code's shape")
                row["type"] = "unreadable"  # it still links its neighbours
            agent = (_text(row, "agentId") or "sidechain") if row.get("isSidechain") else ""
            agents.setdefault(agent, {}).setdefault(uuid, row)
        if not row.get("isSidechain"):
            queue.follow(row)
    title = next((titles[kind] for kind in _TITLES if titles.get(kind)), "")
    sessions = [
        _session(path, agent, rows, "" if agent else title)
        for agent, everything in sorted(agents.items())
        if (rows := [row for row in _branch(everything) if _was_said(row)])
    ]
    if not sessions:
        cause = warnings[0] if warnings else f"{path}: it holds no messages"
        raise UserError(f"{cause}. Give a transcript from {config_dir() / 'projects'}.")
    return [dataclasses.replace(sessions[0], warnings=warnings), *sessions[1:]]


class _Queue:
    """Older versions record a prompt that was typed in mid-turn only as it enters and leaves a queue."""

    def __init__(self) -> None:
        self._waiting: list[Json] = []
        self._taken = 0  # how many of them have left the queue
        self._after_result = False

    def follow(self, row: Json) -> None:
        """Take the file's next row. The reply that first saw such prompts gets their rows as `typed_before`."""
        kind, operation, text = row.get("type"), row.get("operation"), _text(row, "content")
        if operation == "enqueue" and text.strip() and not text.startswith(_NOT_TYPED):
            self._waiting.append(row)
        elif operation == "remove":
            self._taken = len(self._waiting)
        elif operation == "popAll":  # the user took them back into the editor
            del self._waiting[self._taken :]
        elif kind == "user" and "uuid" in row and _readable(row):
            said = {_text(block, "text").strip() for block in blocks(row["message"]["content"])}
            self._taken -= sum(each["content"].strip() in said for each in self._waiting[: self._taken])
            self._waiting = [each for each in self._waiting if each["content"].strip() not in said]
            self._after_result = bool(_ids(row, "tool_use_id")) or self._after_result
        elif kind == "assistant":
            if self._after_result and self._taken:
                row[_TYPED_BEFORE], self._waiting = self._waiting[: self._taken], self._waiting[self._taken :]
                self._taken = 0
            self._after_result = False


def _rows(path: Path, warnings: list[str]) -> Iterator[tuple[int, Json]]:
    """The file's rows, and those of subagents that some versions wrap in reports of progress."""
    newest: dict[str, str] = {}
    for line, row in textfile.json_lines(path, warnings):
        yield line, _as_prompt(row)
        match row.get("data"):
            case {"type": "agent_progress", "agentId": str(agent), "message": {"uuid": str(uuid)}}:
                place = {"uuid": uuid, "parentUuid": newest.get(agent), "isSidechain": True, "agentId": agent}
                yield line, row | row["data"]["message"] | place
                newest[agent] = uuid


def _as_prompt(row: Json) -> Json:
    """What the user types in mid-turn is kept as an attachment, like the host's reminders."""
    match row.get("attachment"):
        case {"type": "queued_command", "prompt": prompt, **rest} if rest.get(
            "commandMode", "prompt"
        ) == "prompt" and not rest.get("isMeta"):
            return row | {"type": "user", "message": {"content": prompt}, "queued": True}
    return row


def _text(row: Json, key: str) -> str:
    value = row.get(key)
    return value if isinstance(value, str) else ""


def _readable(row: Json) -> bool:
    try:
        message = row["message"]
        parts = MessagesCodec().decode({"role": row["type"], "content": message["content"]}).parts
        msgspec.convert(msgspec.to_builtins(parts), list[Part])  # the codec does not check what it only copies
    except (LookupError, TypeError, AttributeError, msgspec.ValidationError):
        return False
    return isinstance(message["content"], str | list)


def _was_said(row: Json) -> bool:
    if row.get("type") not in _SPEAKERS or row.get("isCompactSummary"):
        return False
    filler = row["message"].get("model") == _MADE_BY_HOST and not row.get("isApiErrorMessage")
    return not filler and bool(row["message"]["content"])


def _branch(rows: Rows) -> list[Json]:
    """The rows that lead to the newest message, through every compaction and past any row that is lost."""
    order = list(rows)
    previous = dict(zip(order[1:], order, strict=False))
    at = next((uuid for uuid in reversed(order) if rows[uuid].get("type") in _SPEAKERS), None)
    on_branch: set[str] = set()
    while at and at not in on_branch:
        on_branch.add(at)
        parent = _text(rows[at], "parentUuid") or _text(rows[at], "logicalParentUuid")
        lost = parent not in rows or parent in on_branch
        at = previous.get(at) if lost and (parent or rows[at].get("subtype") == "compact_boundary") else parent
    # Each block of a reply is a row, and a result hangs from its own call: parallel calls fork the chain.
    spoken = [(uuid, row) for uuid, row in rows.items() if row.get("type") in _SPEAKERS]
    replies = {_text(row["message"], "id") for uuid, row in spoken if uuid in on_branch} - {""}
    on_branch |= {uuid for uuid, row in spoken if _text(row["message"], "id") in replies}
    unanswered = {call for uuid, row in spoken if uuid in on_branch for call in _ids(row, "id")}
    unanswered -= {call for uuid, row in spoken if uuid in on_branch for call in _ids(row, "tool_use_id")}
    return [row for uuid, row in spoken if uuid in on_branch or unanswered & _ids(row, "tool_use_id")]


def _ids(row: Json, key: str) -> set[str]:
    return {_text(block, key) for block in blocks(row["message"]["content"])} - {""}


def _session(path: Path, agent: str, rows: Sequence[Json], title: str) -> RecordedSession:
    models = [name for row in rows if (name := _text(row["message"], "model")) not in ("", _MADE_BY_HOST)]
    return RecordedSession(
        key=session_key(_text(rows[-1], "sessionId") or path.stem, agent),
        directory=next((_text(row, "cwd") for row in rows if _text(row, "cwd")), ""),
        messages=_messages(rows),
        model=Model("anthropic", models[-1], "anthropic-messages") if models else Model(),
        title=title,
        subagent=bool(agent),
    )


def _messages(rows: Sequence[Json]) -> list[Message]:
    sent = [_decoded(message, rows) for message in regroup(_joined(rows))]
    aside = [(index, message) for index, row in enumerate(rows) for message in _asides(row)]
    return [message for _, message in heapq.merge(aside, sent, key=lambda pair: pair[0])]


def _asides(row: Json) -> Iterator[Message]:
    """What a resumed session leaves out of its requests."""
    for typed in row.get(_TYPED_BEFORE, ()):
        yield Message("user", (Part("text", typed["content"]),), _time(typed), aside=True)
    if row.get("isApiErrorMessage"):
        error = "\n".join(_text(block, "text") for block in blocks(row["message"]["content"]))
        yield Message("assistant", (Part("context", error),), _time(row), aside=True)


def _joined(rows: Sequence[Json]) -> list[Json]:
    """Joined as the host joins them for a request, so that a session which is resumed later is recognised."""
    joined: list[Json] = []
    for index, row in enumerate(rows):
        if row.get("isApiErrorMessage"):
            continue
        speaker = {"role": row["type"], "id": _text(row["message"], "id") if row["type"] == "assistant" else ""}
        # A tool may finish while its reply is still being written.
        recent = joined[-2:] if speaker["id"] else joined[-1:]
        if (message := next((each for each in recent if speaker.items() <= each.items()), None)) is None:
            joined.append(message := speaker | {"content": []})
        content, more = message["content"], [block | {_ROW: index} for block in blocks(row["message"]["content"])]
        abutting = content and content[-1].get("type") == more[0].get("type") == "text"
        if abutting and row["type"] == "user" and not rows[content[-1][_ROW]].get("queued"):
            content[-1]["text"] += "\n"
        content += more
    for message in joined:
        message["content"].sort(key=lambda block: block.get("type") != "tool_result")
    return joined


def _decoded(raw: Json, rows: Sequence[Json]) -> tuple[int, Message]:
    """The index of a message's first row, and the message. A prompt is dated by the last text that the user typed."""
    indexes = [block.pop(_ROW) for block in raw["content"]]
    message, times = MessagesCodec().decode(raw), [_time(rows[index]) for index in indexes]
    if message.role == "assistant":  # each of its rows repeats the usage, with the output so far
        message = structs.replace(message, usage=_usage(rows[indexes[-1]]["message"].get("usage")))
    if message.role != "user":
        return indexes[0], structs.replace(message, time=times[0])
    dated = list(zip(message.parts, times, strict=True))
    time = next((time for part, time in reversed(dated) if part.kind == "text"), times[0])
    parts = tuple(part if own == time else structs.replace(part, time=own) for part, own in dated)
    return indexes[0], structs.replace(message, parts=parts, time=time)


def _usage(given: object) -> Usage:
    usage: Json = given if isinstance(given, dict) else {}
    names = "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"
    lives = usage.get("cache_creation")
    long = lives.get("ephemeral_1h_input_tokens") if isinstance(lives, dict) else None
    return Usage.recorded(*map(usage.get, names), long=long)


def _time(row: Json) -> float:
    try:
        return datetime.fromisoformat(_text(row, "timestamp")).timestamp()
    except ValueError:
        return 0.0
