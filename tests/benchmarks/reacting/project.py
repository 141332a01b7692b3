"""The code that an agent works on: modules of Python's own library, copied into the sandbox's project."""

import ast
import functools
import itertools
import json
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from tests.rig.sandbox import write

LIBRARY = Path(sysconfig.get_path("stdlib"))
LEFT_OUT = {"site-packages", "test", "tests", "idlelib", "lib2to3", "encodings", "turtledemo", "distutils"}
LEAST_BYTES, MOST_BYTES = 2000, 36_000  # every host shows such a file in one read
LEAST_LINES, MOST_LINES = 6, 45  # of a function that the agent works on
LEAST_FUNCTIONS = 4
EDITED_LINES = 7


@dataclass(frozen=True)
class Function:
    """As its file has it now."""

    path: str
    name: str
    first: int  # the number of its first line
    lines: tuple[str, ...]
    excerpt: str  # some whole lines from the start of one of its statements, found nowhere else in the file


def _functions(path, text):
    lines = text.splitlines()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef) and LEAST_LINES <= node.end_lineno - node.lineno < MOST_LINES:
            start = node.body[len(node.body) // 2].lineno - 1
            excerpt = "\n".join(lines[start : min(start + EDITED_LINES, node.end_lineno)]).rstrip()
            if len(node.body) > 1 and text.count(excerpt) == 1:
                yield Function(path, node.name, node.lineno, tuple(lines[node.lineno - 1 : node.end_lineno]), excerpt)


@functools.cache
def _is_usable(source):
    data = source.read_bytes()
    fits = LEAST_BYTES <= len(data) <= MOST_BYTES and data.isascii()
    return fits and len(list(_functions("", data.decode()))) >= LEAST_FUNCTIONS


class Project:
    def __init__(self, root, rng):
        self.root, self.copied_bytes = root, 0
        sources = sorted(path for path in LIBRARY.glob("*.py"))
        for package in sorted(path for path in LIBRARY.iterdir() if path.is_dir() and path.name not in LEFT_OUT):
            sources += sorted(path for path in package.rglob("*.py") if not LEFT_OUT & {*path.parts[-3:]})
        start = rng.randrange(len(sources))
        self._sources = filter(_is_usable, itertools.cycle(sources[start:] + sources[:start]))
        self._parts, self._cases = itertools.count(1), []
        (root / "tests").mkdir()
        shutil.copy(Path(__file__).with_name("check.py"), root / "tests" / "run.py")

    def add_part(self, count, most_bytes=MOST_BYTES):
        """Copy the next modules into a new folder, each with its tests. Returns the folder and the files."""
        folder, paths = f"src/part{next(self._parts)}", []
        for source in itertools.islice((s for s in self._sources if s.stat().st_size <= most_bytes), count):
            paths.append(path := f"{folder}/{'_'.join(source.relative_to(LIBRARY).parts)}")
            self.copied_bytes += len(write(self.root / path, source.read_text()).read_text())
            for function in self.functions(path)[:LEAST_FUNCTIONS]:
                self.add_test(function, f"def {function.name}")
        return folder, paths

    def text(self, path):
        return (self.root / path).read_text()

    def functions(self, path):
        return list(_functions(path, self.text(path)))

    def add_test(self, function, text, name="", traceback=""):
        """A test that passes while the function's file holds this text. Returns its full name."""
        path = Path(function.path)
        name = f"tests/{path.parent.name}/test_{path.name}::test_{name or function.name.strip('_')}"
        self._cases.append({"name": name, "path": function.path, "text": text, "traceback": traceback})
        (self.root / "tests" / "cases.json").write_text(json.dumps(self._cases))
        return name

    def replace(self, path, old, new):
        write(self.root / path, self.text(path).replace(old, new))

    @staticmethod
    def tests(*arguments):
        """The command that runs them."""
        return shlex.join([sys.executable, "tests/run.py", *arguments])
