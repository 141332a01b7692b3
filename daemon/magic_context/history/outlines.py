"""The text that stands for files: the current text of those in use, and outlines of those that have left."""

import functools
import posixpath
import re
from collections.abc import Iterable, Iterator

from magic_context.transcript import outline
from magic_context.transcript.file_text import FileText
from magic_context.transcript.text import escape
from magic_context.transcript.tokens import rough

_IMPORT = re.compile(r"(?:import|from|use|using|#include) .*\S| \"\S+\"$")
_LEAST_FILES = 3  # no one outline takes more than its share of a budget for this many
_HEADING = "# "
_SEARCHED = "Named by searches and listings"

_of_output = functools.lru_cache(maxsize=512)(outline.of_output)


def _opening(path: str) -> str:
    return f'<known-file path="{escape(path)}"'


def file_entry(path: str, text: FileText, tag: int) -> str:
    """`tag` is 0 where tags are not shown."""
    lines = []
    for span in text.spans:
        place = f"from about line {span.start}" if span.start else "at an unknown line"
        notes = [] if text.whole else [place]
        if span.doubt:
            notes.append(f"may be out of date: {span.doubt}")
        lines += [f"[… {'; '.join(notes)} …]", span.text] if notes else [span.text]
    extent = "all of it" if text.whole else "only these parts"
    handle = f' tag="§{tag}§"' if tag else ""
    return "\n".join([f'{_opening(path)} shown="{extent}"{handle}>', *map(escape, lines), "</known-file>"])


def without_file(text: str, path: str) -> str:
    """A text that holds such entries, without the one for this path."""
    return re.sub(f"(?s)\n{re.escape(_opening(path))}.*?</known-file>", "", text)


@functools.lru_cache(maxsize=512)
def _of_file(path: str, text: FileText) -> list[str]:
    return outline.of_file(path, text.spans)


def outline_size(path: str, text: FileText, budget: int) -> int:
    return min(sum(map(len, _of_file(path, text))) // 4, budget // _LEAST_FILES)


def _key(line: str) -> str:
    """Line numbers move."""
    return re.sub(r"^ *(?:[\w.-]*:)?\d+: ", "", line).strip()


class Outlines:
    """Gathers outlines, newest first, within a budget. What an earlier block says is not said again."""

    def __init__(self, earlier: Iterable[str], budget: int) -> None:
        self._room, self._most = budget, budget // _LEAST_FILES
        self._said: dict[str, set[str]] = {}  # by heading
        self._added: set[str] = set()  # headings
        self._files: list[str] = []
        self._names: list[str] = []  # files with no room for an outline
        self._folders: dict[str, list[str]] = {}
        self._definitions: list[str] = []
        self._known: set[str] = set()
        self._earlier = "\n".join(earlier)
        lines = set[str]()
        for line in self._earlier.split("\n"):
            if line.startswith(_HEADING):
                lines = self._said.setdefault(line.removeprefix(_HEADING).partition(" · ")[0], set())
            lines.add(_key(line))

    @property
    def is_full(self) -> bool:
        return self._room <= 0

    def _fitting(self, lines: Iterable[str], most: int) -> Iterator[str]:
        """Lines that an earlier block has are counted too, so that the budget reaches as far back each time."""
        most = min(most, self._room)
        for line in lines:
            if (most := most - rough(line) - 1) < 0:
                return
            self._room -= rough(line) + 1
            yield line

    def add_file(self, path: str, text: FileText, ordinal: int, is_shown_in_part: bool = False) -> None:
        if path in self._added:
            return
        self._added.add(path)
        said, lines = self._said.get(path), _of_file(path, text)
        if sum(map(rough, lines)) > self._most:  # members go before what holds them
            lines = [line for line in lines if re.match(r" *\d+: ", line)] or lines
        # Files import the same few things.
        lines = [line for line in lines if not (_IMPORT.match(line) and line in self._known)]
        shown = list(self._fitting(lines, self._most))
        self._known.update(map(_key, shown))
        is_told = f"{_HEADING}{path} · at message {ordinal}" in self._earlier
        new = [] if is_told else [line for line in shown if not said or _key(line) not in said]
        if new:
            more = ["…"] if len(shown) < len(lines) else []
            about = ", more of it" if said else "" if text.whole else f", {text.ranges}"
            if text.is_doubted:
                about += ", and may be out of date"
            self._room -= rough(path) + 8
            self._files.append("\n".join([f"{_HEADING}{path} · at message {ordinal}{about}", *new, *more]))
        elif said is None and path not in self._earlier and not is_shown_in_part:
            self._names.append(path)

    def add_output(self, output: str) -> None:
        paths, definitions = _of_output(output)
        fresh = [path for path in paths if path not in self._known]
        self._known.update(fresh)
        for path, name in zip(fresh, self._fitting(map(posixpath.basename, fresh), self._most // 2), strict=False):
            if name not in self._earlier:
                folder = posixpath.dirname(path)
                self._room -= 0 if folder in self._folders else rough(folder)
                self._folders.setdefault(folder, []).append(name)
        for line in self._fitting((line for line in definitions if _key(line) not in self._known), self._most // 2):
            self._known.add(_key(line))
            if _key(line) not in self._earlier:
                self._definitions.append(line)

    def text(self) -> str:
        """Empty if there is nothing new to say."""
        searched = [f"{folder or '.'}/: {' '.join(names)}" for folder, names in sorted(self._folders.items())]
        searched += self._definitions
        sections = self._files[::-1]
        if self._names:
            sections.append(f"{_HEADING}Out of view, with no outline: {', '.join(self._names)}")
        if searched:
            sections.append("\n".join([_HEADING + _SEARCHED, *searched]))
        opening = (
            "Outlines of files that have left your view. Before you edit lines that you cannot see, read them again."
        )
        return "\n".join(["<file-outlines>", opening, *map(escape, sections), "</file-outlines>"]) if sections else ""
