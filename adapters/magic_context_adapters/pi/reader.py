"""Reads the session files of Pi and OMP, versions 1 to 3."""

import base64
import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from magic_context import textfile
from magic_context.adapter import Codec, RecordedSession
from magic_context.errors import UserError
from magic_context.transcript.message import Json, Message, Model, Prices, Usage
from magic_context_adapters.pi import folders

_BLOB = re.compile(r"blob:sha256:([0-9a-f]{64})")
_NOT_RESUMED = ("prewalk-plan", "vibe-mode-context")  # custom messages that OMP leaves out when it loads a session
_COUNTS = ("input", "cacheRead", "cacheWrite", "output")

Line = tuple[int, Json]


class PiReader:
    def __init__(self, codec: Codec) -> None:
        self._codec = codec

    def find(self) -> Iterable[Path]:
        usual = [path for path in self._folder().rglob("*.jsonl") if not self._belongs_to_other(path)]
        # A folder of the user's choosing may hold anything.
        chosen = [path for folder in self._chosen_folders() for path in folder.rglob("*.jsonl")]
        return sorted({*filter(Path.is_file, usual), *filter(self.recognises, filter(Path.is_file, chosen))})

    def recognises(self, path: Path) -> bool:
        return _host_of(path) == "pi"

    def _folder(self) -> Path:
        return folders.pi_agent() / "sessions"

    def _chosen_folders(self) -> list[Path]:
        return folders.shared_sessions() + folders.pi_chosen_sessions()

    def _belongs_to_other(self, path: Path) -> bool:
        # PI_CODING_AGENT_DIR gives the two hosts one folder.
        return folders.pi_agent() == folders.omp_data() and not self.recognises(path)

    def read(self, path: Path) -> Iterable[RecordedSession]:
        warnings: list[str] = []
        lines = list(textfile.json_lines(path, warnings))
        header = next((entry for _, entry in lines[:2] if _is_header(entry)), None)
        if not header:
            cause = "this is not a session header" if lines or warnings else "the file is empty"
            raise UserError(f"{path}:1: {cause}. A Pi or OMP session starts with a header of type session.")
        branch = _current_branch(
            path, [line for line in lines if line[1].get("type") not in ("session", "title")], warnings
        )
        edits = {str(entry.get("targetId")): entry for _, entry in branch if entry.get("type") == "context_edit"}
        messages: list[Message] = []
        model = Model()
        for number, entry in branch:
            try:
                raw = self._as_sent(_edited(_message_of(entry), edits.get(str(entry.get("id")))), path)
                if raw and (message := self._codec.decode(raw)):
                    if isinstance(usage := raw.get("usage"), dict):
                        message = replace(message, usage=_usage(usage))
                    messages.append(msgspec.convert(msgspec.to_builtins(message), Message))  # checks its types
                    if raw["role"] == "assistant" and raw.get("model"):
                        model = Model(str(raw.get("provider", "")), str(raw["model"]), str(raw.get("api", "")))
            except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
                warnings.append(f"{path}:{number}: skipped, the entry lacks a field or has one of the wrong type")
        model = replace(model, prices=_prices(model, branch))
        directory, subagent = str(header.get("cwd") or ""), _is_subagent(path, lines)
        return [RecordedSession(header["id"], directory, messages, model, _title(lines), subagent, warnings)]

    def _as_sent(self, raw: Json | None, path: Path) -> Json | None:
        """The message as the context event gives it. Pi keeps its system prompt out of that event."""
        return raw if raw and raw["role"] != "system" else None


class OmpReader(PiReader):
    def recognises(self, path: Path) -> bool:
        return _host_of(path) == "omp"

    def _folder(self) -> Path:
        return folders.omp_data() / "sessions"

    def _chosen_folders(self) -> list[Path]:
        return folders.shared_sessions()

    def _as_sent(self, raw: Json | None, path: Path) -> Json | None:
        if not raw or raw.get("customType") in _NOT_RESUMED:
            return None
        if raw.get("retryRecovery"):  # a reply that OMP asked for again, and no longer sends
            return raw | {"stopReason": "error"}
        for block in raw["content"] if isinstance(raw.get("content"), list) else ():
            if blob := _BLOB.fullmatch(str(block.get("data"))):
                block["data"] = _blob(blob[1], path) or block["data"]
        return raw


def _usage(usage: Json) -> Usage:
    lives = usage.get("cttl")  # OMP's name
    long = lives.get("ephemeral1h", 0) if isinstance(lives, dict) else usage.get("cacheWrite1h")
    return Usage.recorded(*map(usage.get, _COUNTS), long=long)


def _prices(model: Model, branch: list[Line]) -> Prices | None:
    """Each reply records what its tokens cost. The lowest price is the usual one, since long prompts may cost more."""
    seen: dict[str, list[float]] = {name: [] for name in _COUNTS}
    for (_, entry), name in itertools.product(branch, _COUNTS):
        with contextlib.suppress(KeyError, TypeError, ArithmeticError):
            usage = entry["message"]["usage"]
            if entry["message"]["model"] == model.id and 0 < (price := usage["cost"][name] / usage[name] * 1e6) < 1e6:
                seen[name].append(round(price, 6))
    plain, read, written, output = (min(seen[name], default=0) for name in _COUNTS)
    return Prices(plain, read, written, output) if plain else None


def _is_header(entry: Json) -> bool:
    return entry.get("type") == "session" and isinstance(entry.get("id"), str)


def _host_of(path: Path) -> str | None:
    try:
        start = [entry for _, entry in itertools.islice(textfile.json_lines(path), 2)]
    except UserError:
        return None
    if not any(map(_is_header, start)):
        return None
    titled = start[0].get("type") == "title"
    in_omp = folders.omp_data() != folders.pi_agent() and path.absolute().is_relative_to(folders.omp_data())
    return "omp" if titled or in_omp else "pi"


def _current_branch(path: Path, lines: list[Line], warnings: list[str]) -> list[Line]:
    """From the root to the last entry. Version 1 has no ids: there, each entry follows the one before."""
    parents: list[int] = []
    seen: dict[str, int] = {}
    for index, (number, entry) in enumerate(lines):
        parent = entry.get("parentId", "")
        if parent and str(parent) not in seen:
            warnings.append(f"{path}:{number}: its parent entry is missing, so it follows the entry before it")
        parents.append(-1 if parent is None else seen.get(str(parent), index - 1))
        if entry.get("id"):
            seen[str(entry["id"])] = index
    branch, at = [], len(lines) - 1
    while at >= 0:
        branch.append(lines[at])
        at = parents[at]
    return branch[::-1]


def _message_of(entry: Json) -> Json | None:
    kind = entry.get("type")
    if kind == "message":
        message: Json = {"timestamp": _time(entry)} | entry["message"]
        if message["role"] in ("user", "assistant", "toolResult") and message.get("content") is None:
            return message | {"content": []}
        if message["role"] == "compactionSummary":
            return None
        is_custom = message["role"] == "hookMessage"  # its name before version 3
        return message | {"role": "custom"} if is_custom else message
    if kind == "custom_message":
        return entry | {"role": "custom", "content": entry.get("content") or [], "timestamp": _time(entry)}
    if kind == "branch_summary" and entry.get("summary"):
        return entry | {"role": "branchSummary", "timestamp": _time(entry)}
    return None


def _time(entry: Json) -> int:
    with contextlib.suppress(KeyError, TypeError, ValueError):
        return round(datetime.fromisoformat(entry["timestamp"]).timestamp() * 1000)
    return 0


def _edited(message: Json | None, edit: Json | None) -> Json | None:
    """Apply a context_edit entry, with which Pi or an extension replaces or hides an earlier message."""
    if not message or not edit:
        return message
    if edit["replacement"] is None:
        return None
    content: Any = edit["replacement"]["content"]
    if isinstance(content, str) and message["role"] in ("assistant", "toolResult"):
        content = [{"type": "text", "text": content}]
    return message | {"content": content}


def _blob(digest: str, session: Path) -> str | None:
    beside = (parent.with_name("blobs") for parent in session.absolute().parents if parent.name == "sessions")
    for folder in (*beside, folders.omp_data() / "blobs"):
        with contextlib.suppress(OSError):
            return base64.b64encode((folder / digest).read_bytes()).decode()
    return None


def _titles(lines: list[Line]) -> Iterator[object]:
    for _, entry in lines:
        if entry.get("type") in ("title", "session", "title_change", "session_info"):
            yield entry.get("title") or entry.get("name")


def _title(lines: list[Line]) -> str:
    return next((title for title in reversed(list(_titles(lines))) if isinstance(title, str) and title), "")


def _is_subagent(path: Path, lines: list[Line]) -> bool:
    """OMP writes a subagent's file into a folder named after its parent's file."""
    return Path(f"{path.absolute().parent}.jsonl").is_file() or any(e.get("type") == "session_init" for _, e in lines)
