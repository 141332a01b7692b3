"""The daemon's log: a line per event, for people. It holds no conversation text and no secret."""

import contextlib
import itertools
import logging
import re
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Literal, get_args

from magic_context import paths
from magic_context.errors import UserError

Level = Literal["INFO", "WARNING", "ERROR"]

_MAX_BYTES, _OLD_FILES = 2_000_000, 3
_LINE = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) (\w+) +(.*)")  # as the formatter below writes it
_SESSION = re.compile(r"\bsession=([0-9]{1,15})\b")


@dataclass(frozen=True)
class Event:
    time: str
    level: str
    text: str  # a traceback follows on further lines
    session: int | None


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # One event stays on one line, so that a search for its session finds all of it.
        text = " ".join(record.getMessage().splitlines())
        line = f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname:<7} {text}"
        error = record.exc_info[1] if record.exc_info else None
        return "\n    ".join([line, *(_trace(error) if error else ())])


def _trace(error: BaseException) -> list[str]:
    """Where it failed and how. The exception's own text is left out when it may quote a conversation."""
    places = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    safe = isinstance(error, UserError | OSError | ImportError | AttributeError | TypeError | NameError)
    safe = safe or type(error).__module__ in ("peewee", "sqlite3")
    return [*places, type(error).__name__ + (f": {' '.join(str(error).split())}" if safe else "")]


def start() -> None:
    """Send this process's log to the file. Without a writable folder there is no log, and the store says why."""
    logging.raiseExceptions = False  # a full disk is reported once, by the store
    handler: logging.Handler = logging.NullHandler()
    with contextlib.suppress(OSError):
        paths.data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        handler = RotatingFileHandler(
            paths.log_file(), maxBytes=_MAX_BYTES, backupCount=_OLD_FILES, encoding="utf-8", errors="replace"
        )
    handler.setFormatter(_Formatter())
    logging.getLogger().addHandler(handler)
    for package in ("magic_context", "magic_context_adapters"):
        logging.getLogger(package).setLevel(logging.INFO)


def files() -> list[Path]:
    """The log files that exist, oldest first."""
    current = paths.log_file()
    older = [current.with_name(f"{current.name}.{number}") for number in range(_OLD_FILES, 0, -1)]
    return [path for path in (*older, current) if path.exists()]


def _newest_first() -> Iterator[Event]:
    below: list[str] = []
    for path in reversed(files()):
        try:
            lines = path.read_text("utf-8", "replace").splitlines()
        except FileNotFoundError:  # rotated this instant
            continue
        for line in reversed(lines):
            if not (found := _LINE.fullmatch(line)):
                below.append(line)
                continue
            session = _SESSION.search(line)
            yield Event(found[1], found[2], "\n".join([found[3], *below[::-1]]), int(session[1]) if session else None)
            below = []


def read(level: Level, session: int | None, query: str, limit: int) -> list[Event]:
    """The latest events of that level or a higher one, newest first."""
    too_low, query = get_args(Level)[: get_args(Level).index(level)], query.casefold()
    events = (
        event
        for event in _newest_first()
        if event.level not in too_low and session in (None, event.session) and query in event.text.casefold()
    )
    return list(itertools.islice(events, limit))
