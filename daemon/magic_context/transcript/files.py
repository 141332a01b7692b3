"""Each file's story on one branch: the calls that showed or changed it."""

import bisect
import fnmatch
import posixpath
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from magic_context.transcript.file_text import EDIT_NOT_APPLIED, FileText
from magic_context.transcript.shell import ANY_FILE
from magic_context.transcript.text import shorten
from magic_context.transcript.tool_call import ToolCall
from magic_context.transcript.touches import Touch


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


@dataclass(eq=False)
class File:
    path: str
    visits: list[Visit] = field(default_factory=list)
    _worked_out: tuple[list[Visit], FileText] = field(default_factory=lambda: ([], FileText()))

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def was_edited(self) -> bool:
        return any(visit.touch.kind == "edit" for visit in self.visits)

    def between(self, after: int, before: int, left_out: Set[int]) -> list[Visit]:
        """The visits of the steps between two ordinals, without the reads whose tags are `left_out`."""
        first, last = (bisect.bisect_left(self.visits, at, key=lambda visit: visit.step) for at in (after + 1, before))
        return [each for each in self.visits[first:last] if each.touch.kind != "read" or each.tag not in left_out]

    def text(self, visits: list[Visit]) -> FileText:
        """What these visits leave known. The last answer is kept, and usually only has to be extended."""
        done, known = self._worked_out
        if visits[: len(done)] != done:
            done, known = [], FileText()
        for visit in visits[len(done) :]:
            known = known.after(visit.touch, visit.doubt)
        self._worked_out = (visits, known)
        return known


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
            file.visits.append(visit)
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
            known = (file for file in others if file.visits)
            current = (file for file in known if path != ANY_FILE or file.visits[-1].touch.kind != "rewrite")
            self._note(current, visit._replace(touch=Touch("rewrite", path)))

    def remove(self, item: ToolCall) -> None:
        """Only for the latest calls."""
        for file, _ in self._by_tag.pop(item.call.tag, ()):
            file.visits = [visit for visit in file.visits if visit.item is not item]
