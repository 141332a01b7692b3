"""Scripts that an agent types into a command to change files. We can tell which files they name, and no more."""

import posixpath
import re
from collections.abc import Iterator

from magic_context.transcript import shell

_INTERPRETER = re.compile(r"\b(?:python[\d.]*|node|bun|ruby)\b")
_WRITES = re.compile(r"\.write(?:_text|_bytes|lines)?\(|writeFile")
_PATH = r"""["'](?P<path>[\w./~@+-]{0,200}\w\.[A-Za-z]\w{0,7})["']"""
_QUOTED = re.compile(_PATH)
# The text that a script puts into a file is mostly indented, and has names of its own.
_OPENED = re.compile(rf"""(?:^(?=\w)[^"'\n]{{0,80}}|\b(?:Path|open|writeFile\w*)\(){_PATH}""", re.MULTILINE)


def _scripts(command: str) -> Iterator[str]:
    """Each is given to an interpreter as a here-document or as an argument."""
    for pipeline, text in shell.fed_texts(command):
        if pipeline and _INTERPRETER.search(" ".join(pipeline[-1][:3])) and pipeline[-1][0] != "cat":
            yield text
    for words in (words for pipeline in shell.pipelines(command) for words in pipeline):
        if _INTERPRETER.search(" ".join(words[:3])):
            yield from (words[at + 1] for at, word in enumerate(words[:-1]) if word in ("-c", "-e"))


def likely_changed(command: str) -> list[str]:
    """The paths that a script which writes something seems to open."""
    writing = filter(_WRITES.search, _scripts(command)) if _WRITES.search(command) else ()
    return list(dict.fromkeys(found["path"] for script in writing for found in _OPENED.finditer(script)))


def perhaps_changed(command: str) -> set[str]:
    """The names of all files that it could have changed. The script may be saved first, and be given its files."""
    if not (_WRITES.search(command) and _INTERPRETER.search(command)):
        return set()
    return {*shell.file_names(command), *(posixpath.basename(found["path"]) for found in _QUOTED.finditer(command))}
