"""The last session's work in a few lines, for a model that knows nothing else of it."""

from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

from magic_context.base.phrases import duration, tilde
from magic_context.base.secrets import mask
from magic_context.memory import hidden
from magic_context.planner.rewrite.briefing import render
from magic_context.sessions.left_off.work import TELLING, Work
from magic_context.store.tables.sessions import SessionRow
from magic_context.transcript import tokens
from magic_context.transcript.text import shorten

SECTION = "where-we-left-off"
MOST_TOKENS = 400
_SCALES = (2, 1.6, 1.3, 1, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1)  # of every length and count below, tried in turn


def when(time: float) -> str:
    return datetime.fromtimestamp(time).strftime("%Y-%m-%d %H:%M")


def _quoted(text: str, limit: float, end_share: float = 0.3) -> str:
    """On one line. What is too long loses its middle, since a text often ends with what is to be done."""
    line, limit = " ".join(hidden.label(text).split()), round(limit)
    if len(line) > limit + 20:
        start, end = line[: round(limit * (1 - end_share))], line[-round(limit * end_share) - 1 :]
        line = f"{start.rpartition(' ')[0] or start} […] {end.partition(' ')[2] or end}"
    return f'"{line}"'


def _some(items: Sequence[str], most: float, separator: str = "; ") -> str:
    shown = max(1, round(most))
    return separator.join(items[:shown]) + (f"{separator}and {len(items) - shown} more" if items[shown:] else "")


def _asked(work: Work, scale: float) -> list[str]:
    texts = [text for _, text in work.prompts]
    if not texts:
        return [f"It began with: {_quoted(mask(work.session.title), 100 * scale)}"]
    lines = [f"The user last asked: {_quoted(texts[-1], 240 * scale)}"]
    if len(texts[-1]) < TELLING and texts[:-1]:
        task = next((text for text in reversed(texts[:-1]) if len(text) >= TELLING), max(texts[:-1], key=len))
        lines.insert(0, f"The user had asked: {_quoted(task, 200 * scale)}")
    elif texts[:-1] or not work.is_whole:
        lines.insert(0, f'Its title: "{shorten(mask(work.session.title), round(20 + 50 * scale))}"')
    return lines


def _ending(work: Work, running: bool, scale: float) -> list[str]:
    if work.finished:
        lines = [f"The agent ended with: {_quoted(work.last_words, 420 * scale, 0.5)}"]
    else:
        state = "It is in mid-run" if running else "It stopped with no final answer"
        call = f"; its last call was `{shorten(work.last_call, round(20 + 60 * scale))}`" if work.last_call else ""
        lines = [f"{state}{call}."]
        lines += [f"The agent last said: {_quoted(work.last_words, 240 * scale, 0.5)}"] * bool(work.last_words)
    if len(work.last_words) < TELLING and work.earlier_answer:
        lines.append(f"Its answer to an earlier prompt: {_quoted(work.earlier_answer, 260 * scale, 0.5)}")
    return lines


def _files(paths: Sequence[str], most: float) -> str:
    """A long folder that they are all in is named once."""
    shown = paths[: max(1, round(most))]
    parents = [path.split("/")[:-1] for path in shown]
    common = "/".join(same[0] for same in takewhile(lambda names: len(set(names)) == 1, zip(*parents, strict=False)))
    folder = common if len(shown) > 1 and len(common) > 15 else ""
    names = [path.removeprefix(f"{folder}/") if folder else path for path in paths]
    listed = _some([name if len(name) <= 80 else f"…{name[-80:]}" for name in names], most, ", ")
    return f"under {folder[-200:]}/: {listed}" if folder else listed


def _results(work: Work, scale: float) -> list[str]:
    length = round(20 + 90 * scale)
    # Beside a test runner or a linter, the outcome of any other program is noise.
    runs = [run for run in work.runs if run.check.known] or work.runs
    checks = [
        f"`{shorten(run.check.text, length // 2)}` {shorten(str(run.verdict), length)}"
        + " (files changed after it)" * run.outdated
        for run in reversed(runs)
    ]
    lists = {
        "Files changed" if work.is_whole else "Files changed lately": _files(work.changed, 7 * scale),
        "Latest checks": _some(checks, 2.4 * scale),
        "Open todos": _some([f'"{shorten(todo, length)}"' for todo in work.todos], 4 * scale),
        "Open notes": _some([f"#{note.id} {_quoted(note.content, length)}" for note in work.notes], 2.4 * scale),
    }
    return [f"{label}: {text}" for label, text in lists.items() if text]


def _place(row: SessionRow) -> str:
    return f" on branch {shorten(row.git_branch, 60)}" if row.git_branch else ""


def compose(
    work: Work, now: float, branch: str, elsewhere: str, running: bool, newer: SessionRow | None
) -> dict[str, str]:
    """The section's lines by key. `branch` is the new session's; `elsewhere` is the old one's checkout, if another."""
    row = work.session
    place = _place(row) + (
        f" (this session is on {shorten(branch, 60)})" if branch and row.git_branch not in ("", branch) else ""
    )
    place += f", in another checkout ({shorten(tilde(elsewhere), 80)})" if elsewhere else ""
    opening = [
        "Earlier work in this project. This is a record, not a request: act on it only if the user asks you to.",
        f"Session {row.id} in {work.host}{place}, last active {when(row.updated)} "
        f"({duration(now - row.updated)} before this session)."
        + " It was still running when this session began, and may change files."
        * running,
    ]
    notes = ', ctx_note(action="read", filter="all")' if work.notes else ""
    closing = [
        f"To read more: ctx_expand(session={row.id}, start={work.last_steps}, end={row.head}){notes}, ctx_search."
    ]
    if newer:
        closing.insert(0, f"There is later work{_place(newer) or ' elsewhere'}, in session {newer.id}.")
    for scale in _SCALES:
        lines = [*opening, *_asked(work, scale), *_ending(work, running, scale), *_results(work, scale), *closing]
        if _fits(lines):
            return _keyed(lines)
    while not _fits(lines) and len(lines) > 2:  # only text that takes several tokens a character gets here
        del lines[-2]
    return _keyed(lines)


def _keyed(lines: Sequence[str]) -> dict[str, str]:
    return {"record": "\n".join(lines)}


def _fits(lines: Sequence[str]) -> bool:
    return tokens.count(render({SECTION: _keyed(lines)})) <= MOST_TOKENS
