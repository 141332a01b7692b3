"""A session for people to read. Every function here runs inside a transaction of the store."""

import re
from collections.abc import Iterable

from magic_context.base.phrases import plural, tilde
from magic_context.base.secrets import mask
from magic_context.errors import UserError
from magic_context.sessions import records
from magic_context.sessions.left_off import work
from magic_context.sessions.left_off.brief import when
from magic_context.store.tables.sessions import SessionRow
from magic_context.transcript.message import Json
from magic_context.transcript.steps import Step
from magic_context.transcript.text import shorten

_MOST_PROMPTS, _MOST_SUMMARIES, _MOST_FILES, _MOST_RUNS, _MOST_NOTES = 20, 10, 100, 10, 20
_PROMPT_CHARACTERS = 2000


def described(row: SessionRow) -> Json:
    shown = {name: getattr(row, name) for name in ("id", "host", "key", "project", "directory", "subagent")}
    return shown | {"title": mask(row.title), "branch": row.git_branch, "created": row.created, "updated": row.updated}


def sessions(project: str | None, subagents: bool, limit: int) -> Json:
    query = SessionRow.select().where(SessionRow.head > 0)
    query = query.where(SessionRow.project == project) if project else query
    query = query if subagents else query.where(~SessionRow.subagent)
    page = query.order_by(SessionRow.updated.desc(), SessionRow.id.desc()).limit(limit)
    return {"total": query.count(), "sessions": [described(row) for row in page]}


def _turn(step: Step, outputs: bool) -> Json:
    calls = [
        {
            "tool": item.call.tool,
            "input": mask(item.subject or item.path or item.call.text),
            "failed": bool(item.result and item.result.error),
        }
        | ({"output": mask(item.result.text)} if outputs and item.result else {})
        for item in step.items
    ]
    said = {"user": mask(work.user_words(step)), "agent": mask(work.agent_words(step))}
    return {"ordinal": step.ordinal, "time": step.entries[0].message.time or None, "calls": calls} | said


def conversation(name: str, last: int | None, outputs: bool) -> Json:
    row = work.find(name)
    steps = [step for step in work.steps_of(row, work.whole(row)) if step.is_reply or work.user_words(step)]
    return described(row) | {"steps": [_turn(step, outputs) for step in (steps[-last:] if last else steps)]}


def _quote(text: str) -> str:
    return re.sub(r"(?m)^(?=(.?))", lambda line: "> " if line[1] else ">", text)


def _section(title: str, pieces: Iterable[str], separator: str = "\n") -> str:
    return f"## {title}\n\n{body}" if (body := separator.join(pieces)) else ""


def _bullets(items: list[str], most: int) -> list[str]:
    more = [f"- and {len(items) - most} more"] if items[most:] else []
    return ["- " + item.replace("\n", "\n  ") for item in items[:most]] + more


def _prompts(done: work.Work) -> list[str]:
    """The first and the latest."""
    pieces = [
        f"Message {ordinal}:\n\n"
        + _quote(text if len(text) <= _PROMPT_CHARACTERS else f"{text[:_PROMPT_CHARACTERS]} […]")
        for ordinal, text in done.prompts
    ]
    if (left_out := len(pieces) - _MOST_PROMPTS) > 0:
        pieces[1 : left_out + 1] = [f"({plural(left_out, 'prompt')} left out.)"]
    return pieces


def _summaries(row: SessionRow) -> list[str]:
    """The latest in full, and the headings of those before."""
    on_branch = work.ordinals(row)
    found = [each for each in records.compartments(row.id) if each.end in on_branch]
    headings = [f"{mask(each.title)} (messages {each.start} to {each.end})" for each in found]
    earlier = "\n".join(f"- {heading}" for heading in headings[:-_MOST_SUMMARIES])
    latest = list(zip(headings, found, strict=True))[-_MOST_SUMMARIES:]
    return [earlier] * bool(earlier) + [f"### {heading}\n\n{mask(each.summary)}" for heading, each in latest]


def handoff(row: SessionRow, running: bool, recent: bool) -> str:
    if (done := work.read(row, everything=not recent)) is None:
        raise UserError(f"No model has answered in session {row.id}, so there is nothing to hand over.")
    branch = f" on branch `{row.git_branch}`" if row.git_branch else ""
    stopped = "It has given no final answer yet." if running else "It stopped with no final answer."
    stopped += f" Its last call was `{shorten(done.last_call, 200)}`." * bool(done.last_call)
    ending = [stopped] * (not done.finished) + [_quote(done.last_words)] * bool(done.last_words)
    if len(done.last_words) < work.TELLING and done.earlier_answer:
        ending += ["Its answer to an earlier prompt:", _quote(done.earlier_answer)]
    notes = [
        f"#{note.id}{'' if note.session == row.id else ' (from another session)'}: {note.content}"
        for note in done.notes
    ]
    parts = [
        f"# Handoff: {mask(row.title) or f'session {row.id}'}",
        f"A record of session {row.id} in {done.host}{branch}, in `{tilde(row.directory)}`. "
        f"It was last active {when(row.updated)}{', and is still running' * running}.",
        "The files, checks and prompts below are those of its last messages." * (not done.is_whole),
        _section("How it ended", ending, "\n\n"),
        _section("Open todos", _bullets(done.todos, _MOST_FILES)),
        _section("Open notes", _bullets(notes, _MOST_NOTES)),
        _section("Files changed, the latest first", _bullets([f"`{path}`" for path in done.changed], _MOST_FILES)),
        _section("The latest run of each check", _bullets([str(run) for run in reversed(done.runs)], _MOST_RUNS)),
        _section("What was asked", _prompts(done), "\n\n"),
        _section("What happened, as a model summarised it", _summaries(row), "\n\n"),
        f"`magic-context show {row.id}` prints the whole conversation, on the machine where it took place.",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
