"""What a command line does to files, as far as its words tell. Nothing is run."""

import functools
import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

ANY_FILE = "*"

_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]{1,80}\.[A-Za-z]\w{0,7}\b")
_FILE_PATH = re.compile(r"[\w./*~@+\[\]()-]*\.[A-Za-z]\w{0,7}")
_HERE_DOCUMENT = re.compile(
    r"<<(?P<dash>-?) *(?P<quote>['\"]?)(?P<end>\w+)['\"]?(?P<rest>[^\n]*)\n"
    r"(?P<text>.*?)(?:^(?P<indent>[ \t]*)(?P=end)(?=[)\"' \r]*$)|\Z)",
    re.DOTALL | re.MULTILINE,
)
_DESCRIPTOR = re.compile(r"(?<=\s)(?:\d?>&\d|[\d&]?> ?/dev/null)")
_DRESSING = re.compile(r"\w+=.*|time|timeout|env|sudo|nice|command|do|then|else|!|\{|\d+[smh]?", re.DOTALL)
_LONGEST_COMMAND = 8000  # characters
_ROUTINE = re.compile(
    r"cd|ls|pwd|echo|printf|cat|nl|head|tail|sed|awk|e?grep|rg|fd|find|tree|wc|which|stat|file|sort|jq|diff|date|sleep"
    r"|wait|export|set|source|true|test|\[+|\}|if|fi|for|while|done|mkdir|touch|cp|mv|rm|chmod|ln|tee|git|ps|p?kill|-.*"
)
_PRINTERS = ("cat", "nl", "head", "tail", "sed")
_IN_PLACE = re.compile(r"\b(?:sed|perl)(?: -\w+){0,3} -(?:\w{0,3}i|-in-place)")
_FORMATS = re.compile(r" --(?:write|fix)\b|^(?:black|isort|rustfmt|gofmt -\w*w)\b|^(?:\S+ ){1,2}(?:fmt|format)\b")
_GIT = re.compile(
    r"git (?:checkout(?! -b)|switch(?! -c)|restore|reset --hard|stash(?! list| show)|pull|merge |rebase|revert|apply"
    r"|cherry-pick|mv|rm)"
)
_SED_RANGES = re.compile(r"(\d{1,9})(?:,(\d{1,9}|\$))?p((?:; ?\d+(?:,\d+)?p)*);?")

Words = list[str]


class Printed(NamedTuple):
    """The lines of one file that a command prints."""

    path: str
    first: int = 1  # 0 if the command does not say
    most: int = 0  # lines; 0 for all the rest
    numbered: bool = False


class Document(NamedTuple):
    """A here-document that `cat` writes to a file."""

    folder: str
    path: str
    text: str
    appends: bool


def file_names(text: str, within: int | None = 4000) -> frozenset[str]:
    return frozenset(_FILE_NAME.findall(text[:within]))


@functools.lru_cache(maxsize=64)
def pipelines(command: str) -> list[list[Words]]:
    """Each pipeline of a command line, as the words of its programs. Empty if the line cannot be read."""
    command = _HERE_DOCUMENT.sub(r"\g<rest>", command).replace("\\\n", " ")[:_LONGEST_COMMAND]
    lexer = shlex.shlex(_DESCRIPTOR.sub("", command), posix=True, punctuation_chars=";&|()<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    found: list[list[Words]] = [[[]]]
    try:
        for word in lexer:
            if word == "|":
                found[-1].append([])
            elif word and not word.strip(";&|()\n"):
                found.append([[]])
            elif found[-1][-1] or not _DRESSING.fullmatch(word):
                found[-1][-1].append(word)
    except ValueError:
        return []
    return [pipeline for pipeline in found if all(pipeline) and not pipeline[0][0].startswith("#")]


def is_routine(words: Words) -> bool:
    """Whether a program only looks around or moves files, and so gives no verdict on the work."""
    return bool(_ROUTINE.fullmatch(words[0])) or (words[0] == "gh" and "checks" not in words)


def _in_folders(command: str) -> Iterator[tuple[str, list[Words]]]:
    """Each pipeline but `cd`, with the folder that it runs in."""
    folder = ""
    for pipeline in pipelines(command):
        if pipeline[0][0] == "cd":
            folder = posixpath.join(folder, pipeline[0][-1])
        else:
            yield folder, pipeline


def _files_among(words: Words) -> list[str]:
    return [word for word in words[1:] if _FILE_PATH.fullmatch(word) and not word.startswith("-")]


def _prints(words: Words) -> bool:
    return words[0] in _PRINTERS and not {">", ">>", "<"} & {*words} and not _IN_PLACE.match(" ".join(words))


def _narrowed(lines: Printed, words: Words) -> Printed | None:
    """What is left of these lines after one more program, whose file name has been taken out."""
    program, options = words[0], " ".join(words[1:])
    count = re.fullmatch(r"(?:-n ?|-)(\+?)(\d{1,9})", options or "-10")
    if program == "cat" and not options:
        return lines
    if (program, options) in (("cat", "-n"), ("nl", "-ba")):
        return lines._replace(numbered=True) if lines.first == 1 else None
    if program == "head" and count:
        return lines._replace(most=min(int(count[2]), lines.most or int(count[2])))
    if program == "tail" and count:
        return lines._replace(first=int(count[2]) if count[1] and lines.first == 1 else 0)
    if program == "sed" and (ranges := _SED_RANGES.fullmatch(options.removeprefix("-n "))) and "-n" in words:
        if ranges[3] or lines.most:  # only line numbers could tell the ranges apart
            return lines._replace(first=0) if lines.numbered else None
        first, last = int(ranges[1]), ranges[2] or ranges[1]
        most = 0 if last == "$" else int(last) - first + 1
        return lines._replace(first=lines.first and lines.first + first - 1, most=most)
    return None


def _printed_by(folder: str, pipeline: list[Words]) -> Printed | None:
    (*reader, path), *filters = pipeline
    lines = Printed(posixpath.join(folder, path)) if reader and re.fullmatch(r"[^-*$`?][^*$`?]*", path) else None
    for words in (reader, *filters):
        lines = lines and _narrowed(lines, words)
    return lines


def printed(command: str) -> list[Printed]:
    """For a command whose whole output is lines of files, unchanged and one after another. Empty for any other."""
    found = [_printed_by(folder, each) if _prints(each[0]) else None for folder, each in _in_folders(command)]
    return [lines for lines in found if lines] if all(found) else []


def last_pipeline(command: str) -> tuple[str, list[Words]]:
    """For the start of a command line: the pipeline that it ends in, and the folder in which that runs."""
    return [("", []), *_in_folders(command)][-1]


def here_documents(command: str) -> Iterator[Document]:
    """Only those whose text reaches the file exactly as it stands."""
    for found in _HERE_DOCUMENT.finditer(command):
        is_literal = found["quote"] or not re.search(r"[$`\\]", found["text"])
        if not is_literal or found["dash"] or found["indent"] != "":
            continue
        folder, pipeline = last_pipeline(command[: found.start()] + re.split(r";|&&|\|\|", found["rest"])[0])
        match pipeline:
            case [["cat", ">" | ">>" as sign, path]] if "$" not in path:
                yield Document(folder, path, found["text"].removesuffix("\n"), sign == ">>")


def fed_texts(command: str) -> Iterator[tuple[list[Words], str]]:
    """Each here-document, with the pipeline that reads it."""
    return ((last_pipeline(command[: found.start()])[1], found["text"]) for found in _HERE_DOCUMENT.finditer(command))


def shown_files(command: str) -> list[str]:
    """The files that a command prints in any way."""
    readers = ((folder, pipeline[0]) for folder, pipeline in _in_folders(command) if _prints(pipeline[0]))
    return [posixpath.join(folder, path) for folder, words in readers for path in _files_among(words)]


def _changed_by(words: Words) -> list[str]:
    line, operands = " ".join(words), [word for word in words[1:] if not word.startswith(("-", "<", ">"))]
    redirected = [words[at + 1] for at, word in enumerate(words[:-1]) if word in (">", ">>", "&>")]
    if words[0] in ("mv", "rm", "tee", "cp"):
        return operands[-1:] if words[0] == "cp" else operands
    formats = _FORMATS.search(line) and not is_routine(words) and "--check" not in words
    if formats or _IN_PLACE.search(line) or _GIT.match(line) or words[0] == "patch":
        return [path for path in _files_among(words) if not path.endswith((".patch", ".diff"))] or [ANY_FILE]
    return redirected


def changed_files(command: str) -> list[str]:
    """The paths and patterns, such as *.py, of the files that a command says that it changes, once for each change."""
    return [path for pipeline in pipelines(command) for words in pipeline for path in _changed_by(words)]
