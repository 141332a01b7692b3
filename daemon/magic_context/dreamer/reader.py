"""A worker's read-only tools, confined to the project."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

import msgspec

from magic_context.base import project_files, secrets
from magic_context.dreamer.worker import WorkerTool
from magic_context.errors import UserError
from magic_context.tools.arguments import parse
from magic_context.transcript.message import Json

_LINES, _HITS, _NAMES, _WIDTH = 200, 40, 150, 400
_PATH = re.compile(r"[\w@.-]+(?:/[\w@.\[\]-]+)*")


class _Read(msgspec.Struct):
    path: str
    start: int = 1


class _Search(msgspec.Struct):
    text: str
    path: str = ""


class _List(msgspec.Struct):
    path: str = ""


def _lines(text: str) -> list[str]:
    """Masked as a whole: a page or a line may hold only part of a key, which is not recognised."""
    return secrets.mask(text).splitlines()


class Reader:
    """Its plain methods block."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.seen: dict[str, str] = {}  # each file that the worker was shown, with its digest at that time

    @functools.cached_property
    def _names(self) -> dict[str, None]:
        return dict.fromkeys(project_files.readable(self.root))

    @functools.cached_property
    def _by_base(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self._names:
            found.setdefault(PurePosixPath(name).name, []).append(name)
        return found

    def relative(self, name: str) -> str:
        return project_files.inside(self.root, name).relative_to(project_files.inside(self.root, ".")).as_posix()

    def named_in(self, text: str) -> dict[str, str]:
        """The digests of the files that a text names, by path or by an ending that only one file has."""
        found = {}
        for word in _PATH.findall(text):
            word = word.rstrip(".").removeprefix("./")
            near = [name for name in self._by_base.get(word.rpartition("/")[2], ()) if name.endswith(f"/{word}")]
            name = word if word in self._names else near[0] if len(near) == 1 else None
            if name and not (word.isalpha() and word.islower()):  # "build" is a word before it is a script
                found[name] = project_files.digest(self.root, name)
        return found

    def evidence(self, names: Iterable[str]) -> dict[str, str]:
        """The digests of the files that a worker says it relied on."""
        found = {}
        for name in map(self.relative, names):
            if name not in self.seen:
                raise UserError(f"You have not seen {name}. Read it first, or leave it out.")
            found[name] = self.seen[name]
        return found

    def _open(self, name: str) -> tuple[str, str, str]:
        name = self.relative(name)  # where a link leads is what counts
        if name not in self._names:
            raise UserError(f"There is no file {name!r} that you may read.")
        return name, project_files.digest(self.root, name), project_files.text(self.root, name)

    def _under(self, path: str) -> list[str]:
        path = self.relative(path)
        patterns = ("*",) if path == "." else (path, f"{path}/*", f"*/{path}", path.replace("**/", ""))
        return [name for name in self._names if name == path or any(fnmatchcase(name, one) for one in patterns)]

    def read(self, arguments: Json) -> str:
        asked = parse(arguments, _Read)
        name, digest, text = self._open(asked.path)
        lines = _lines(text)
        self.seen[name] = digest
        start = max(1, asked.start)
        body = "\n".join(line[:_WIDTH] for line in lines[start - 1 : start - 1 + _LINES])
        return f"{name}, from line {start} of {len(lines)}:\n{body}"

    def _hits(self, asked: _Search) -> Iterator[str]:
        wanted = asked.text.casefold()
        for candidate in self._under(asked.path):
            with contextlib.suppress(UserError):
                name, digest, text = self._open(candidate)
                lines = _lines(text) if wanted in text.casefold() else []
                matching = ((at, line) for at, line in enumerate(lines, 1) if wanted in line.casefold())
                for number, line in itertools.islice(matching, _HITS // 4):
                    self.seen[name] = digest
                    yield f"{name}:{number}: {line.strip()[:_WIDTH]}"

    def search(self, arguments: Json) -> str:
        return "\n".join(itertools.islice(self._hits(parse(arguments, _Search)), _HITS)) or "No match."

    def listing(self, arguments: Json) -> str:
        names = sorted(self._under(parse(arguments, _List).path), key=lambda name: name.count("/"))
        more = [f"and {len(names) - _NAMES} more"] if len(names) > _NAMES else []
        return "\n".join(names[:_NAMES] + more) or "No file."

    def tools(self) -> list[WorkerTool]:
        usages = (
            ("read_file", f"path, start (a line; optional). Gives up to {_LINES} lines.", self.read),
            ("search_files", "text (literal, any case), path (a folder or glob; optional).", self.search),
            ("list_files", "path (a folder or glob; optional).", self.listing),
        )
        return [WorkerTool(name, usage, run, reads=True) for name, usage, run in usages]
