"""Each file's story on one branch: the calls that showed or changed it."""

import bisect
import fnmatch
import posixpath
from collections import deque
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from magic_context.transcript.file_text import EDIT_NOT_APPLIED, FileText
from magic_context.transcript.shell import ANY_FILE
from magic_context.transcript.text import shorten
from magic_context.transcript.tool_call import ToolCall
from magic_context.transcript.touches import Touch

NO_END = 2**62  # an ordinal beyond all others
_TEXTS_KEPT = 4  # a request asks for up to three texts of a file


class Visit(NamedTuple):
    """One call's touch on one file."""

    touch: Touch
    item: ToolCall
    step: int  # its ordinal
    reply_count: int

    @property
    def tag(self) -> int:
        return self.item.call.tag

    @property
    def doubt(self) -> str:
        if self.item.kind == "other":
            return f"a script (message {self.step}) may have changed it since"
        if self.item.kind != "command":
            return EDIT_NOT_APPLIED
        return f"`{shorten(self.item.subject, 80)}` (message {self.step}) may have changed it since"


class _WorkedOut(NamedTuple):
    """A file's text after the visits from one index up to another."""

    first: int
    last: int
    dropped: Set[int]  # the tags of its reads that do not count
    text: FileText


@dataclass(eq=False)
class File:
    """It may have thousands of visits, so nothing that each request asks for goes through them all."""

    path: str
    visits: list[Visit] = field(default_factory=list)
    reads: dict[int, Visit] = field(default_factory=dict)  # by tag
    _worked_out: deque[_WorkedOut] = field(default_factory=lambda: deque(maxlen=_TEXTS_KEPT))

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def was_edited(self) -> bool:
        return any(visit.touch.kind == "edit" for visit in self.visits)

    def add(self, visit: Visit) -> None:
        self.visits.append(visit)
        if visit.touch.kind == "read":
            self.reads[visit.tag] = visit

    def remove(self, item: ToolCall) -> None:
        self.visits = [visit for visit in self.visits if visit.item is not item]
        self.reads.pop(item.call.tag, None)
        self._worked_out.clear()

    def _index(self, ordinal: int) -> int:
        return bisect.bisect_left(self.visits, ordinal, key=lambda visit: visit.step)

    def latest(self, after: int = 0, before: int = NO_END, dropped: Set[int] = frozenset()) -> Iterator[Visit]:
        """The visits of the steps between two ordinals, newest first, without the reads whose tags are `dropped`."""
        visits = (self.visits[index] for index in reversed(range(self._index(after + 1), self._index(before))))
        return (visit for visit in visits if visit.touch.kind != "read" or visit.tag not in dropped)

    def text(self, after: int = 0, before: int = NO_END, dropped: Set[int] = frozenset()) -> FileText:
        """What the same visits leave known. The last few answers are kept, and usually one only has to be extended."""
        first, last, dropped = self._index(after + 1), self._index(before), self.reads.keys() & dropped
        usable = (each for each in self._worked_out if each.first == first and each.dropped == dropped)
        start = _WorkedOut(first, first, dropped, FileText())
        done = max((each for each in usable if each.last <= last), key=lambda each: each.last, default=start)
        known = done.text
        for visit in self.visits[done.last : last]:
            is_dropped = visit.touch.kind == "read" and visit.tag in dropped
            known = known.checked_against(visit.touch) if is_dropped else known.after(visit.touch, visit.doubt)
        if done.last == last and done is not start:
            self._worked_out.remove(done)
        self._worked_out.append(_WorkedOut(first, last, dropped, known))
        return known


def matches(path: str, pattern: str) -> bool:
    """The agent may spell a path from the root or from the project, and so may the user."""
    pattern = pattern.removeprefix("./").replace("**/", "*")
    if pattern.endswith("/"):
        pattern += "*"
    return any(fnmatch.fnmatchcase(path, each) for each in (pattern, f"*/{pattern}")) or pattern.endswith(f"/{path}")


class Files:
    def __init__(self) -> None:
        self.by_path: dict[str, File] = {}  # under every spelling
        self.by_name: dict[str, list[File]] = {}
        self._by_tag: dict[int, list[tuple[File, Visit]]] = {}

    def visited_by(self, item: ToolCall) -> list[tuple[File, Visit]]:
        return self.visited_with(item.call.tag)

    def visited_with(self, tag: int) -> list[tuple[File, Visit]]:
        return self._by_tag.get(tag, [])

    def touched_by(self, item: ToolCall) -> list[File]:
        return [file for file, _ in self.visited_by(item)]

    def _alike(self, path: str) -> list[File]:
        """The files that this path may be another spelling of."""
        others = self.by_name.get(posixpath.basename(path), ())
        return [file for file in others if f"/{file.path}".endswith(f"/{path}") or path.endswith(f"/{file.path}")]

    def _file(self, path: str) -> File:
        if path not in self.by_path:
            # A bare name is too little to go by: many folders have an index.ts.
            alike = [file for file in self._alike(path) if file.path.startswith("/") != path.startswith("/")]
            if len(alike) == 1 and "/" in min(path, alike[0].path, key=len):
                self.by_path[path] = alike[0]
            else:
                self.by_path[path] = File(path)
                self.by_name.setdefault(posixpath.basename(path), []).append(self.by_path[path])
        return self.by_path[path]

    def _note(self, files: Iterable[File], visit: Visit) -> None:
        for file in files:
            file.add(visit)
            self._by_tag.setdefault(visit.tag, []).append((file, visit))

    def add(self, item: ToolCall, step: int, reply_count: int) -> None:
        for touch in item.touches:
            path, visit = posixpath.normpath(touch.path), Visit(touch, item, step, reply_count)
            if touch.kind == "rewrite":
                name = posixpath.basename(path)
                names = fnmatch.filter(self.by_name, name) if "*" in name else [name]
                others = [file for name in names for file in self.by_name.get(name, ())]
            else:
                self._note([own := self._file(path)], visit)
                others = [file for file in self._alike(path) if file is not own and touch.kind != "read"]
            # One command that may have changed every file says as much as several.
            current = (file for file in others if path != ANY_FILE or file.visits[-1].touch.kind != "rewrite")
            self._note(current, visit._replace(touch=Touch("rewrite", path)))

    def remove(self, item: ToolCall) -> None:
        """Only for the latest calls."""
        for file in dict.fromkeys(file for file, _ in self._by_tag.pop(item.call.tag, ())):
            file.remove(item)
            if not file.visits:
                self.by_name[file.name].remove(file)
                self.by_path = {path: other for path, other in self.by_path.items() if other is not file}
