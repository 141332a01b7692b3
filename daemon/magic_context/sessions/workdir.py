"""A session's own folder: the event log, and results too large to show. It is never in the user's repository."""

import contextlib
import itertools
import json
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

from magic_context import paths
from magic_context.sessions.tree import Node
from magic_context.store.files import size_of
from magic_context.transcript.activity import arguments
from magic_context.transcript.message import Part
from magic_context.transcript.steps import Timeline

SPILLS = "tmp/tool-results"
_SPILL_NAME = re.compile(r"\d+-[\w-]*\.txt")
_LOG_OPENING = b'{"type": "tool_result", "ts": '


def event_log(session: int) -> Path:
    return paths.work_dir(session) / "logs" / "events.jsonl"


def numbers() -> set[int]:
    """Of the sessions that may have a folder."""
    return {int(path.name) for path in paths.work_dir(0).parent.glob("*") if path.name.isdecimal()}


def files(session: int) -> list[Path]:
    """Only those that we wrote. MAGIC_CONTEXT_HOME may name a folder in which the user keeps `sessions/` too."""
    ours = [path for path in (paths.work_dir(session) / SPILLS).glob("*") if _SPILL_NAME.fullmatch(path.name)]
    with contextlib.suppress(OSError), event_log(session).open("rb") as log:
        ours += [event_log(session)] if log.read(len(_LOG_OPENING)) in (_LOG_OPENING, b"") else []
    return ours


def size(session: int) -> int:
    return sum(map(size_of, files(session)))


def delete(session: int) -> None:
    """Our files, and the folders that this leaves empty."""
    for path in files(session):
        with contextlib.suppress(OSError):
            path.unlink()
            for folder in itertools.takewhile(lambda each: each != paths.work_dir(session).parent, path.parents):
                folder.rmdir()


def _write(path: Path, text: str, flags: int) -> None:
    for folder in reversed(list(itertools.takewhile(lambda parent: not parent.exists(), path.parents))):
        folder.mkdir(mode=0o700, exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o600)
    size = os.fstat(descriptor).st_size
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode(errors="replace"))
    except OSError:
        os.truncate(path, size)  # on a full disk, half a line would spoil the next one too
        raise


def log_results(session: int, timeline: Timeline, made: Sequence[Node]) -> None:
    new = {node.entry.ordinal: node.entry.message.time for node in made}
    events = [
        {
            "type": "tool_result",
            "ts": new[item.ordinal],
            "tool_name": item.call.tool,
            "tool_call_id": item.call.call_id,
            "tag": item.call.tag,
            "tool_args": arguments(item.call),
            "status": "error" if item.result.error else "ok",
            "result": item.result.text,
        }
        for step in timeline.steps[max(0, timeline.index_after(min(new, default=timeline.head)) - 1) :]
        for item in step.items
        if item.result and item.ordinal in new
    ]
    try:
        if events:
            _write(event_log(session), "".join(json.dumps(e, ensure_ascii=False) + "\n" for e in events), os.O_APPEND)
    except OSError as error:  # the store has every result too, so the request can go on
        logging.getLogger(__name__).warning("event log not written session=%d reason=%s", session, error.strerror)


def spill(session: int, tool: str, result: Part) -> Path:
    name = re.sub(r"[^\w-]+", "_", f"{result.tag}-{tool}-{result.call_id}")[:120]
    path = paths.work_dir(session) / SPILLS / f"{name}.txt"
    _write(path, result.text, os.O_TRUNC)
    return path
