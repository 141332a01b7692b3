"""What a stored session was asked, what it did and how it ended. Functions that read run inside a transaction."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from magic_context import adapter, git
from magic_context.adapter import Adapter
from magic_context.base.secrets import mask
from magic_context.errors import UserError
from magic_context.history.record import Run, record
from magic_context.sessions.left_off import todos
from magic_context.store.database import db
from magic_context.store.tables.memory import NoteRow
from magic_context.store.tables.sessions import MessageRow, SessionRow
from magic_context.transcript.message import Entry
from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.text import untag

# How much of a session's end is read for a new session, which must not wait longer because that one was long.
_MOST_MESSAGES, _MOST_CHARACTERS = 400, 2_000_000
_PROMPTS_WITHIN, _MOST_PROMPTS = 3000, 6  # a long run's prompt lies further back
_MOST_NOTES = 200
TELLING = 80  # characters; a shorter text, such as "yes, go on" or "Done.", needs one before it
_LONGEST_TEXT = 20_000  # characters
_BRANCH = """WITH RECURSIVE path(id, ordinal, role, parent) AS (
    SELECT id, ordinal, role, parent FROM message WHERE session_id = ?1 AND ordinal = ?2
    UNION ALL SELECT m.id, m.ordinal, m.role, m.parent FROM message m, path
    WHERE m.session_id = ?1 AND m.ordinal = path.parent LIMIT ?3) SELECT id, ordinal, role FROM path"""


@dataclass(frozen=True)
class Work:
    """All texts are whole, with credentials masked."""

    session: SessionRow
    host: str  # its name for people
    is_whole: bool  # or only the session's end was read
    prompts: list[tuple[int, str]]  # with their ordinals
    last_words: str  # the agent's, since the last prompt
    last_call: str  # likewise
    finished: bool  # those words are its answer; otherwise it stopped in mid-run
    earlier_answer: str  # the latest telling answer to a prompt before that one
    used_tools: bool
    changed: list[str]  # the latest first, and those outside the checkout last
    runs: list[Run]
    todos: list[str]
    notes: list[NoteRow]  # the project's open ones, this session's first
    last_steps: int  # the ordinal at which they begin

    @property
    def is_small_talk(self) -> bool:
        said = len(self.last_words) + sum(len(text) for _, text in self.prompts)
        return self.is_whole and not self.used_tools and said < 400


def find(name: str) -> SessionRow:
    """`name` is our number for a session, or the host's id."""
    number = int(name.removeprefix("#")) if re.fullmatch("#?[0-9]{1,18}", name) else 0
    row: SessionRow | None = SessionRow.get_or_none(id=number) or SessionRow.get_or_none(key=name)
    if row is None:
        raise UserError(f"There is no session {name!r}. `magic-context sessions` lists them.")
    return row


def _host(row: SessionRow) -> Adapter | None:
    try:
        return adapter.load(row.host)
    except UserError:  # it has been uninstalled
        return None


def _entry(id: int) -> tuple[Entry, int]:
    row = MessageRow.get_by_id(id)
    return row.entry(), len(row.body)


def _path(row: SessionRow, most: int = -1) -> list[tuple[int, int, str]]:
    """The id, ordinal and role of each message on the session's current branch, from its end backwards."""
    return list(db.execute_sql(_BRANCH, (row.id, row.head, most)))


def ordinals(row: SessionRow) -> set[int]:
    return {ordinal for _, ordinal, _ in _path(row)}


def whole(row: SessionRow) -> list[Entry]:
    return [_entry(id)[0] for id, _, _ in reversed(_path(row))]


def _end(row: SessionRow) -> tuple[list[Entry], bool]:
    """The last messages of the branch and the prompts before them, and whether that is all of it."""
    path = _path(row, _PROMPTS_WITHIN)
    entries, room = [], _MOST_CHARACTERS
    for id, _, _ in path[:_MOST_MESSAGES]:
        entry, size = _entry(id)
        entries.append(entry)
        if (room := room - size) < 0 and len(entries) > 2:
            break
    earlier = path[len(entries) :]
    prompts = [id for id, _, role in earlier if role == "user"][:_MOST_PROMPTS]
    return [*entries, *(_entry(id)[0] for id in prompts)][::-1], not earlier


def steps_of(row: SessionRow, entries: Sequence[Entry]) -> list[Step]:
    timeline = Timeline(host.tools, host.routes) if (host := _host(row)) else Timeline({})
    for entry in entries:
        timeline.append(entry)
    return timeline.steps


def user_words(step: Step) -> str:
    return "\n".join(said.text for said in step.said if said.meaning == "user" and said.text).strip()


def agent_words(step: Step) -> str:
    parts = step.entries[0].message.parts if step.is_reply else ()
    return untag("\n".join(part.text for part in parts if part.kind == "text")).strip()


def _safe(text: str) -> str:
    """Masked before it is cut, since half a key is not recognised. Of a very long text, the start and the end."""
    if len(text) <= _LONGEST_TEXT:
        return mask(text)
    start, end = mask(text[: 2 * _LONGEST_TEXT]), mask(text[-2 * _LONGEST_TEXT :])
    return f"{start[: _LONGEST_TEXT // 2]} […] {end[-_LONGEST_TEXT // 2 :]}"


def _masked_run(run: Run) -> Run:
    """The verdict's line may have been cut in the middle of a credential, so a cut word goes."""
    line = mask(re.sub(r"\S*…$", "…", run.verdict.line))
    return run._replace(check=run.check._replace(text=mask(run.check.text)), verdict=run.verdict._replace(line=line))


def _relative(path: str, directory: str, top: str) -> str:
    """From the top of the checkout, which is what another checkout of the project has in common with it."""
    full = PurePath(os.path.normpath(PurePath(directory, path)))
    return str(full.relative_to(top)) if full.is_relative_to(top) and not path.startswith("~") else path


def _open_notes(row: SessionRow) -> list[NoteRow]:
    """A note with a condition is left out: it is shown by itself once that is met."""
    active = NoteRow.select().where(NoteRow.project == row.project, NoteRow.status == "active")
    return sorted(active.order_by(NoteRow.id.desc()).limit(_MOST_NOTES), key=lambda note: note.session != row.id)


def read(row: SessionRow, *, everything: bool = False) -> Work | None:
    """None for a session in which no model has answered."""
    entries, is_whole = (whole(row), True) if everything else _end(row)
    steps = steps_of(row, entries)
    if not (replies := [step for step in steps if step.is_reply]):
        return None
    prompts = [(step.ordinal, text) for step in steps if (text := user_words(step))]
    asked_at = prompts[-1][0] if prompts else 0
    calls = [item for step in replies for item in step.items]
    since = [step for step in replies if step.ordinal > asked_at]
    last = next((step.items[-1] for step in reversed(since) if step.items), None)
    answers = (agent_words(step) for step in reversed(replies) if step.ordinal < asked_at and not step.items)
    changed, scripted, runs = record(steps)
    top = str(git.top(Path(row.directory)) or row.directory)
    paths = dict.fromkeys(mask(_relative(path, row.directory, top)) for path in reversed([*scripted, *changed]))
    return Work(
        session=row,
        host=host.title if (host := _host(row)) else row.host,
        is_whole=is_whole,
        prompts=[(ordinal, _safe(text)) for ordinal, text in (prompts if everything else prompts[-_MOST_PROMPTS:])],
        last_words=_safe(next(filter(None, map(agent_words, reversed(since))), "")),
        finished=bool(since and agent_words(since[-1]) and not since[-1].items),
        earlier_answer=_safe(next((text for text in answers if len(text) >= TELLING), "")),
        used_tools=bool(calls),
        last_call=_safe(f"{last.call.tool} {last.subject or last.path}".strip()) if last else "",
        changed=sorted(paths, key=lambda path: path.startswith(("/", "~"))),
        runs=[_masked_run(run) for run in runs],
        todos=[_safe(text) for text in todos.still_open(calls, host)] if host else [],
        notes=_open_notes(row),
        last_steps=steps[-min(len(steps), 8)].ordinal,
    )
