"""What memory puts in front of an agent."""

import contextlib
import re
from collections.abc import Collection

from magic_context.base import words
from magic_context.config.settings import Settings, Switches
from magic_context.daemon import Daemon
from magic_context.errors import UserError
from magic_context.memory import announce, changes, hidden, memories, provenance, saving, versions, visibility
from magic_context.memory.versions import Stamp
from magic_context.projects import Project
from magic_context.store.tables.memory import MemoryRow, NoteRow, VersionRow
from magic_context.transcript import tokens
from magic_context.transcript.text import escape, shorten

MAX_READY_NOTES = 10
_FRAME_TOKENS = 50  # the wrapper, and the line that says there is more
_SHORTEST_LINE = 8
_FILLER = frozenset("a an the is are be this that it its our we project repo repository".split())  # noqa: SIM905
_NEGATION = frozenset({"not", "no", "never", "t", "without", "avoid"})


def memory_key(number: int) -> str:
    return f"#{number}"


def changed_by(session: int, calls: Collection[str]) -> frozenset[str]:
    """The keys of the memories that are as these tool calls of the session left them."""
    return frozenset(memory_key(row.id) for row in versions.left_by(session, calls))


def note_key(number: int) -> str:
    return f"note #{number}"


def label(row: MemoryRow, project: str) -> str:
    """Its category, and whatever a reader should know about where it is from."""
    marks = [
        row.category or ("fact" if row.predicate else "statement"),
        row.scope if row.scope != visibility.PROJECT else "shared" if row.project != project else "",
        f"from {row.author}" if row.author else "",
        "untrusted" if provenance.untrusted(row) else "",
    ]
    return ", ".join(filter(None, marks))


def _memory_lines(project: str, budget: int) -> dict[str, str]:
    """The most important that fit, in the order of their ids so that a change moves nothing else."""
    wanted = visibility.visible(project) & (MemoryRow.status == "active") & (MemoryRow.category != "")
    order = (
        MemoryRow.importance.desc(),
        MemoryRow.project != project,
        MemoryRow.cited.desc(),
        MemoryRow.written.desc(),
    )
    rows = list(MemoryRow.select().where(wanted).order_by(*order, MemoryRow.id.desc()).limit(budget // _SHORTEST_LINE))
    lines, room = {}, budget - _FRAME_TOKENS
    for row in rows:
        line = f"{memory_key(row.id)} [{label(row, project)}] {' '.join(hidden.label(row.content).split())}"
        if (cost := tokens.count(escape(line)) + 1) <= room:
            lines[row.id], room = line, room - cost
        if room < _SHORTEST_LINE:
            break
    more = {"more": "(More memories are on file: ctx_search finds them.)"} if len(lines) < len(rows) else {}
    return {memory_key(number): lines[number] for number in sorted(lines)} | more


def _note_lines(project: str) -> dict[str, str]:
    ready = NoteRow.select().where(NoteRow.project == project, NoteRow.status == "ready")
    rows = list(ready.order_by(NoteRow.updated.desc()).limit(MAX_READY_NOTES + 1))
    lines = {
        note_key(row.id): f"{note_key(row.id)}: {shorten(hidden.label(row.content), 600)} "
        f"(waited for: {shorten(row.condition or '', 200)}; found: {shorten(row.evidence, 300)})"
        for row in sorted(rows[:MAX_READY_NOTES], key=lambda row: row.id)
    }
    if len(rows) > MAX_READY_NOTES:
        lines["more notes"] = '(More are ready: ctx_note with action "read" and filter "ready" lists them.)'
    return lines


async def compose(
    daemon: Daemon, project: Project, settings: Settings, switches: Switches
) -> dict[str, dict[str, str]]:
    """Lines by key, under the name of their wrapper: {"project-memory": {"#12": "#12 …"}, "ready-notes": {…}}.

    The request path calls this when "memory" or "config" has changed. It escapes the lines, shows them, and
    appends the difference to running sessions. A key is how an update names a line that has gone.
    """

    def read() -> dict[str, dict[str, str]]:
        budget = settings.memory.injection_budget_tokens
        sections = {
            "project-memory": _memory_lines(project.id, budget) if switches.memory else {},
            "ready-notes": _note_lines(project.id),
        }
        return {name: lines for name, lines in sections.items() if lines}

    return await daemon.store.read(read)


def _words(text: str) -> list[str]:
    """A path or a version counts as one word, so that 3.1 is not taken for a part of 3.2.1."""
    found = (" ".join(words.stems(word, without=_FILLER)) for word in re.findall(r"\w+(?:[./-]\w+)*", text))
    return list(filter(None, found))


def _says_no_more(new: list[str], old: list[str]) -> bool:
    """Whether `old` has all of `new` in the same order, little else, and the same negations."""
    rest = iter(old)
    contained = len(new) * 2 >= len(old) and all(word in rest for word in new)
    return contained and _NEGATION.intersection(new) == _NEGATION.intersection(old)


def _unheard(project: str, facts: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Leave out what is on file. That includes what was archived or corrected: old history must not bring it back."""
    ids = MemoryRow.select(MemoryRow.id).where(visibility.visible(project))
    states = VersionRow.select(VersionRow.state).where(VersionRow.kind == "memory", VersionRow.item.in_(ids))
    known = [_words(content) for content in {version.state["content"] for version in states}]
    fresh = []
    for category, text in facts:
        new = _words(text)
        if not any(_says_no_more(new, old) for old in known):
            known.append(new)
            fresh.append((category, text))
    return fresh


async def promote(daemon: Daemon, project: Project, session: int, ordinal: int, facts: list[tuple[str, str]]) -> None:
    """Save the historian's (category, text) facts as memories, without duplicates."""
    settings = daemon.config.get(project.root).memory
    if not (facts and settings.enabled and settings.auto_promote):
        return
    fresh = await daemon.store.read(_unheard, project.id, facts)
    stamp = Stamp("historian", daemon.clock(), checkout=project.root)
    # What an agent or a user chose to save outranks what was only overheard.
    values = {"origin": "historian", "session": session, "ordinal": ordinal, "importance": 40}

    def save() -> list[MemoryRow]:
        saved = []
        for category, text in fresh:
            with contextlib.suppress(UserError):  # one with a credential or a made-up category is left out
                saved.append(memories.add(project.id, text, stamp, category=category or "ARCHITECTURE", **values))
        return [row for row, new in saved if new]

    if fresh and (rows := await changes.commit(daemon, save)):
        await announce.tell(daemon, project.id, await saving.line(daemon, rows))
