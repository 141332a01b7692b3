"""The few lines that tell a reader what a file or a search holds, and where to look for the rest.

It goes by indentation and by the words that most languages share, so it needs no parser and works on part of a file.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator

from magic_context.transcript.touches import Span

_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\(\w+\))?|public|private|protected|internal|static|final|abstract|async"
    r"|override|readonly|sealed|unsafe) +)"
)
_HOLDS_MEMBERS = re.compile(
    rf"{_MODIFIERS}*(?:class|interface|struct|enum|trait|impl|type|namespace|module|mod|object|record|protocol|message)\b"
    r"(?![(\[.,]| ?=)"
)
_DEFINES = re.compile(
    rf"{_MODIFIERS}*(?:def|defp|function\*?|func|fn|fun|sub)\b(?![.,]| ?=)|{_MODIFIERS}+[\w<\[#]"
    r"|describe(?:\.\w+)?\(['\"`]"
    r"|(?!if|for|while|switch|catch|return|else)\w+(?:<.*>)?\([^\"']*\)(?:: .+)? \{$"
    r"|(?:const|let) \w+ = (?:async )?\(.*=>"
)
_TOP_LEVEL = re.compile(
    r"(?:import|from \S+ import|use|using|package|require|const|let|var|val|#include|#define|CREATE|FROM)\b|\} from "
    r"|[\w.-]+(?:: .+)? ?= |[\w.-]+:(?: \S+)?$|\[[^\]]+\]+$|.*[{(]$"
)
_NOISE = re.compile(r"[\W_]*$|//|/\*|\*|#(?!include|define)|--|<!--|\"\"\"|'''|@|end$")
_DETAIL = re.compile(r"\s+(?://|#) .*|\b(?:public|private|protected|readonly|async|final) |,omitempty")
_HEADING = re.compile(r"#{1,4} +\S|[-*] \[[ xX]\] ")
_PROSE = (".md", ".mdx", ".txt", ".rst")
_HIT = re.compile(r"(?:([\w./@~+\[\]-]+\.\w+)[:-])?(?:(\d+)[:-])?(.*)")
_PATH = re.compile(r"(?<![\w/:.@-])[\w./@~+-]{0,200}[\w-]\.[A-Za-z]\w{0,4}(?=$|[\s:|])")
_WIDTH = 110  # characters of a line
_MOST_LINES = 3000  # of an output that are looked at


def _tidy(line: str) -> str:
    line = " ".join(_DETAIL.sub("", line[: 4 * _WIDTH]).split()).rstrip(" {;,")
    return line if len(line) <= _WIDTH else line[:_WIDTH].rpartition(" ")[0] + " …"


def _placed(place: int | str, line: str) -> str:
    return f"{place}: {line}" if place else line


def _defines(code: str) -> bool:
    return bool(_HOLDS_MEMBERS.match(code) or _DEFINES.match(code))


def _code_lines(span: Span) -> Iterator[str]:
    """What stands at the top level, each type's members, and every function."""
    enclosing: list[tuple[int, bool]] = []  # the indentation of each line around this one, and if it holds members
    in_text = False
    for number, line in enumerate(span.text.split("\n"), span.start):
        code = line[: 4 * _WIDTH].strip()
        was_in_text, in_text = in_text, in_text != (line.count('"""') % 2 == 1)
        if was_in_text or (_NOISE.match(code) and code != "{" and not code.startswith((")", "@"))):
            continue
        indent = len(line) - len(line.lstrip())
        while enclosing and enclosing[-1][0] >= indent:
            enclosing.pop()
        if code.startswith("@"):  # the arguments of a decorator are no members
            enclosing.append((indent, False))
            continue
        is_function = bool(_DEFINES.match(code)) and "(" in code
        shown = (not indent and bool(_TOP_LEVEL.match(code))) or _defines(code) or bool(enclosing and enclosing[-1][1])
        holds = bool(_HOLDS_MEMBERS.match(code)) or (
            code.endswith("(") if is_function else not indent and code[0] != ")"
        )
        enclosing.append((indent, shown and holds))
        if shown and _tidy(code).strip("):"):
            is_numbered = span.start and _defines(code) and (is_function or not indent)
            yield " " * min(len(enclosing) - 1, 2) + _placed(number if is_numbered else "", _tidy(code))


def is_prose(path: str) -> bool:
    return path.lower().endswith(_PROSE)


def of_file(path: str, spans: Iterable[Span]) -> list[str]:
    if not is_prose(path):
        return [line for span in spans for line in _code_lines(span)]
    lines = ((span.start and at, line) for span in spans for at, line in enumerate(span.text.split("\n"), span.start))
    return [_placed(at, line.strip()[:_WIDTH]) for at, line in lines if _HEADING.match(line)]


def of_output(output: str) -> tuple[list[str], list[str]]:
    """For a search, a listing or a diff: the paths that it names, and the definitions that it shows."""
    paths: dict[str, None] = {}
    definitions: dict[str, str] = {}
    for line in output.split("\n", _MOST_LINES)[:_MOST_LINES]:
        hit = _HIT.match(line[: 4 * _WIDTH])
        assert hit
        path, number, rest = hit.groups()
        for found in [path] if path else [found for found in _PATH.findall(rest) if "/" in found or found == rest]:
            paths[re.sub(r"^[ab.]/", "", found)] = None
        code = re.sub(r"^(?:@@.*@@|\+| *\d+\t)", "", rest).strip()
        if _defines(code):
            place = ":".join(filter(None, (posixpath.basename(path or ""), number)))
            definitions.setdefault(_tidy(code), place)
    return list(paths), [_placed(place, code) for code, place in definitions.items()]
