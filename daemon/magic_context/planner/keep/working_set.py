"""The files and other results that the agent is working with, and the form in which each stays."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from magic_context.planner import tuning
from magic_context.planner.keep.idleness import INSTRUCTION_FILES, Idleness
from magic_context.planner.keep.limits import Limits
from magic_context.planner.layout import call_size, is_open, part_size
from magic_context.planner.stand_ins import Kind, Reason
from magic_context.planner.state import State
from magic_context.transcript.file_text import FileText
from magic_context.transcript.files import NO_END, File, Visit
from magic_context.transcript.message import Part
from magic_context.transcript.tool_call import ToolCall


class KeptFile(NamedTuple):
    """What becomes of a file's older calls. With no `text`, and not `in_place`, only its outline stays."""

    current: list[Visit]  # those in view that nothing later supersedes
    known: FileText  # all that they and earlier ones showed
    in_place: bool = False  # the calls stay as they are
    text: FileText | None = None  # we show this, usually in place of them
    reason: Reason = Reason.MOVED


@dataclass
class WorkingSet:
    files: dict[File, KeptFile] = field(default_factory=dict)
    results: set[int] = field(default_factory=set)  # tags; they stay in their steps
    reasons: dict[int, Reason] = field(default_factory=dict)  # by tag, why each of the others goes


class Form(NamedTuple):
    """One way to keep something."""

    tokens: int
    hold: float  # idle replies for which it is worth that
    in_place: bool = False  # as in KeptFile
    text: FileText | None = None


class Candidate(NamedTuple):
    subject: File | ToolCall | Part
    idle: int
    tag: int
    forms: list[Form]  # the fullest first
    pinned: bool = False

    @property
    def rank(self) -> tuple[bool, float, int]:
        return not self.pinned, self.idle / self.forms[0].hold, -self.tag


def text_size(text: FileText) -> int:
    return sum(len(span.text) for span in text.spans) // tuning.BYTES_PER_TOKEN


def _repeats(later: Visit, read: Visit) -> bool:
    if read.touch.spans:
        return all(any(span.text in other.text for other in later.touch.spans) for span in read.touch.spans)
    return later.item.call.text == read.item.call.text


def _current(state: State, file: File) -> list[Visit]:
    """Oldest first: from the last visit that showed the whole file, without the reads that a later one repeats.

    Of those in front of the view, one is enough to tell that the calls in view do not say everything.
    """
    found: list[Visit] = []
    first_in_view = min((visit.step for visit in state.visits_in_view.get(file, ())), default=NO_END)
    for visit in state.visits(file):
        if visit.touch.kind == "read" and any(_repeats(later, visit) for later in found):
            continue
        found.append(visit)
        if visit.touch.whole or (visit.step < first_in_view and visit.touch.kind != "rewrite"):
            break
    return found[::-1]


def _is_understood(visit: Visit) -> bool:
    return bool(visit.touch.spans or visit.touch.edits) or visit.touch.kind == "rewrite"


def _calls_suffice(state: State, older: list[Visit], known: FileText) -> bool:
    """Whether the calls, as they stand, are all in view, are true, and say each line about once."""
    touches = [visit.touch for visit in older]
    unchanged = touches[0].kind != "edit" and all(touch.kind == "read" for touch in touches[1:])
    read = sum(len(span.text) for touch in touches for span in touch.spans) // tuning.BYTES_PER_TOKEN
    repeated = read - text_size(known)
    return all(map(state.shows, older)) and unchanged and not known.is_doubted and repeated < tuning.LEAST_GAIN


def _file_forms(state: State, idleness: Idleness, file: File, older: list[Visit], known: FileText) -> list[Form]:
    """Calls stay as they are while they suffice, and where we do not understand them."""
    in_view = [visit for visit in older if state.shows(visit)]
    chance = tuning.CHANCE_HIGH if file.name in INSTRUCTION_FILES else tuning.CHANCE_USUAL
    calls, size = sum(call_size(visit.item, state.view) for visit in in_view), text_size(known)
    if _calls_suffice(state, older, known):
        forms = [Form(calls, idleness.hold(calls, chance), in_place=True)]
    elif all(map(_is_understood, in_view)):
        forms = [Form(size, idleness.hold(size, chance), text=known)]
    elif file in state.inserted_sizes:  # the calls in view lack what our own text of it has
        forms = [Form(calls + size, idleness.hold(calls + size, chance), in_place=True, text=known)]
    else:
        forms = [Form(calls, idleness.hold(calls, chance), in_place=True)]
    if known.focused.spans:
        part = text_size(known.focused)
        forms.append(Form(part, idleness.hold(part, tuning.CHANCE_HIGH), text=known.focused))
    return forms


def _file_candidates(state: State, recent: int, idleness: Idleness, found: WorkingSet) -> Iterator[Candidate]:
    for file in state.files:
        current = _current(state, file)
        older = [visit for visit in current if visit.step < recent]
        in_view = [visit for visit in current if state.shows(visit)]
        if all(visit.touch.kind == "rewrite" for visit in older):
            found.files[file] = KeptFile(in_view, FileText(), reason=Reason.SUPERSEDED)
            continue
        known = state.known(file, recent)
        found.files[file] = KeptFile(in_view, known)
        forms = _file_forms(state, idleness, file, older, known)
        yield Candidate(file, idleness.of_file(file, current), current[-1].tag, forms, state.is_pinned(file))


def _lookup_candidates(state: State, recent: int, idleness: Idleness, found: WorkingSet) -> Iterator[Candidate]:
    """Results that are no file's text: searches, the output of commands, reports and fetched pages."""
    view, asked, now = state.view, set[tuple[str, str]](), state.timeline.steps[-1].reply_count
    calls = [(step, item) for step in state.steps for item in step.items]
    for step, item in reversed(calls):
        tag, question = item.call.tag, (item.call.tool, item.call.text)
        is_repeated = question in asked
        asked.add(question)
        about_file = tag not in view.dropped and any(touch.kind != "rewrite" for touch in item.touches)
        if step.ordinal >= recent or about_file or not item.result or not is_open(tag, view):
            continue
        if is_repeated or item.kind == "todo":
            found.reasons[tag] = Reason.SUPERSEDED
            continue
        size, stand_in = call_size(item, view), view.pending_stand_ins.get(tag) or view.stand_ins.get(tag)
        if stand_in and stand_in.kind == Kind.HIDDEN:
            continue
        if stand_in and stand_in.kind == Kind.SUMMARY:
            idle, chance = idleness.of_lookup(step.ordinal), tuning.CHANCE_HIGH
        elif item.kind in ("other", "fetch"):
            idle, chance = idleness.of_lookup(step.ordinal), tuning.CHANCE_USUAL
        else:
            idle, chance = now - step.reply_count, tuning.CHANCE_LOW
        yield Candidate(item, idle, tag, [Form(size, idleness.hold(size, chance))])


def _attachment_candidates(state: State, recent: int, idleness: Idleness) -> Iterator[Candidate]:
    """Long text that the host added, such as a mentioned file. What came with the latest prompt is in hand."""
    asked = next((step.reply_count for step in reversed(state.steps) if step.is_prompt), None)
    for step in state.steps:
        for part in step.user_parts if step.ordinal < recent else ():
            if part.kind == "context" and state.view.kind_of(part.tag) != Kind.HIDDEN:
                size = part_size(part, state.view)
                idle = 0 if step.reply_count == asked else idleness.of_lookup(step.ordinal)
                yield Candidate(part, idle, part.tag, [Form(size, idleness.hold(size, tuning.CHANCE_USUAL))])


def working_set(state: State, limits: Limits, recent: int) -> WorkingSet:
    found, idleness, room = WorkingSet(), Idleness(state, state.files), limits.results
    candidates = [
        *_file_candidates(state, recent, idleness, found),
        *_lookup_candidates(state, recent, idleness, found),
        *_attachment_candidates(state, recent, idleness),
    ]
    for subject, idle, tag, forms, pinned in sorted(candidates, key=lambda candidate: candidate.rank):
        worthwhile = [form for form in forms if pinned or idle <= form.hold]
        form = next((form for form in worthwhile if form.tokens <= room), None)
        reason = Reason.NO_ROOM if worthwhile and form is not worthwhile[0] else Reason.IDLE
        room -= form.tokens if form else 0
        if isinstance(subject, File):
            kept = found.files[subject]._replace(reason=Reason.MOVED if form is forms[0] else reason)
            found.files[subject] = kept._replace(in_place=form.in_place, text=form.text) if form else kept
        elif form:
            found.results.add(tag)
        else:
            found.reasons[tag] = reason
    for kept in found.files.values():
        if kept.in_place:
            found.results.update(visit.tag for visit in kept.current)
        found.reasons |= {visit.tag: kept.reason for visit in kept.current}
    return found
