"""Claude Code's transcripts: one JSON Lines file for each session, and one for each of its subagents."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import structs

from magic_context import textfile
from magic_context.adapter import RecordedSession
from magic_context.errors import UserError
from magic_context.transcript.message import Json, Message, Model, Part
from magic_context_adapters.ck_mc.anthropic.codec import MessagesCodec, blocks, text_block
from magic_context_adapters.ck_mc.anthropic.grouping import regroup
from magic_context_adapters.ck_mc.host_settings import config_dir
from magic_context_adapters.ck_mc.names import session_key

_SPEAKERS = ("user", "assistant")
_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}  # the best first
_MADE_BY_HOST = "<synthetic>"  # the model named on an error that is shown as if it were a reply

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
    for line, row in _rows(path, warnings):
        if (kind := _text(row, "type")) in _TITLES:
            titles[kind] = _text(row, _TITLES[kind])
        elif uuid := _text(row, "uuid"):
            if kind in _SPEAKERS and not _readable(row):
                warnings.append(f"{path}:{line}: skipped, the message is not in Claude Code's shape")
                row["type"] = "unreadable"  # it still links its neighbours
            agent = (_text(row, "agentId") or "sidechain") if row.get("isSidechain") else ""
            agents.setdefault(agent, {}).setdefault(uuid, row)
    title = next((titles[kind] for kind in _TITLES if titles.get(kind)), "")
    sessions = [
        _session(path, agent, rows, "" if agent else title)
        for agent, everything in sorted(agents.items())
        if (rows := [row for row in _branch(everything) if _was_sent(row)])
    ]
    if not sessions:
        cause = warnings[0] if warnings else f"{path}: it holds no messages"
        raise UserError(f"{cause}. Give a transcript from {config_dir() / 'projects'}.")
    return [dataclasses.replace(sessions[0], warnings=warnings), *sessions[1:]]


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


def _was_sent(row: Json) -> bool:
    if row.get("type") not in _SPEAKERS or row.get("isCompactSummary"):
        return False
    return row["message"].get("model") != _MADE_BY_HOST and bool(row["message"]["content"])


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
    models = [name for row in rows if (name := _text(row["message"], "model"))]
    return RecordedSession(
        key=session_key(_text(rows[-1], "sessionId") or path.stem, agent),
        directory=next((_text(row, "cwd") for row in rows if _text(row, "cwd")), ""),
        messages=_messages(rows),
        model=Model("anthropic", models[-1], "anthropic-messages") if models else Model(),
        title=title,
        subagent=bool(agent),
    )


def _messages(rows: Sequence[Json]) -> list[Message]:
    """Joined as the host joins them for a request, so that a session which is resumed later is recognised."""
    joined: list[Json] = []
    replies: dict[str, Json] = {}
    for before, row in zip([{}, *rows], rows, strict=False):
        reply = _text(row["message"], "id")
        # A tool may finish while its reply is still being written.
        message = replies.get(reply) if len(joined) > 1 and replies.get(reply) is joined[-2] else None
        if message is None:
            if not joined or joined[-1]["role"] != row["type"]:
                joined.append({"role": row["type"], "content": [], "time": _time(row)})
            message = joined[-1]
        content, more = message["content"], blocks(row["message"]["content"])
        abutting = content and content[-1].get("type") == more[0].get("type") == "text"
        if abutting and row["type"] == "user" and not before.get("queued"):
            content[-1] = text_block(content[-1]["text"] + "\n")
        content += more
        if reply:
            replies[reply] = message
    for message in joined:
        message["content"].sort(key=lambda block: block.get("type") != "tool_result")
    return [structs.replace(MessagesCodec().decode(message), time=message["time"]) for message in regroup(joined)]


def _time(row: Json) -> float:
    try:
        return datetime.fromisoformat(_text(row, "timestamp")).timestamp()
    except ValueError:
        return 0.0
