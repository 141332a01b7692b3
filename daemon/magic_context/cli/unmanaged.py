"""Whether a host that needs `magic-context run` was last started without it."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from magic_context.adapter import Adapter, Finding, RecordedSession
from magic_context.cli import aliases, screen
from magic_context.config import live
from magic_context.errors import UserError
from magic_context.store import inspection

_RECENT = 14 * 86_400
_MOST_FILES = 5
_LONGEST_REPLY = 1800  # seconds between a request and the time that the host gives its reply


def check(host: Adapter) -> list[Finding]:
    """Only the latest session counts, so the warning ends as soon as the user has acted on it."""
    config = live.Config()
    for session in _latest(host):
        replied = max((message.time for message in session.messages if message.role == "assistant"), default=0)
        if session.subagent or not replied or config.excludes(session.directory):
            continue
        if replied < max(inspection.last_request(host.name, session.key) + _LONGEST_REPLY, time.time() - _RECENT):
            break
        text = f"{host.title} has been running unmanaged: its latest session did not go through the gateway"
        return [Finding("warning", f"{text} ({screen.duration(time.time() - replied)} ago).", _remedy(host))]
    return []


def _latest(host: Adapter) -> Iterator[RecordedSession]:
    files: list[tuple[float, Path]] = []
    for path in host.reader.find():
        with contextlib.suppress(OSError):
            files.append((path.stat().st_mtime, path))
    for _, path in sorted(files, reverse=True)[:_MOST_FILES]:
        with contextlib.suppress(UserError):
            yield from host.reader.read(path)


def _remedy(host: Adapter) -> str:
    if aliases.is_set(host.program):
        return f"The alias for `{host.program}` holds in new terminals, and not in scripts, editors or desktop apps."
    return f"Start it with `magic-context run -- {host.program}`, or add an alias: `magic-context setup --aliases`."
