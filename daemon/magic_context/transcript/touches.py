"""What one tool call shows of files, and what it does to them, whichever tool or shell command it is."""

import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from magic_context.transcript import scripts, shell
from magic_context.transcript.activity import ToolUse, first_string, strings
from magic_context.transcript.message import Json

# Hosts cut a read at about 2000 lines or 50 KB. A result near either may not be the whole file.
_UNCUT_LINES, _UNCUT_CHARACTERS = 1900, 45_000
# Some cut it sooner, or give only an outline, and then end with a note that says so.
_CUT_NOTE = re.compile(r"^[\[(].*\b(Showing|[Mm]ore lines|elided|exceeds|capped|[Tt]runcated)\b.*[\])]$", re.MULTILINE)
# A command's output may be cut anywhere, or replaced by the host's or the program's own words.
_NOT_THE_FILE = re.compile(
    r"\d (?:tokens|lines|chars|characters|bytes) (?:truncated|omitted)|[Oo]utput (?:truncated|too large)"
    r"|truncated output|^\[Showing |<persisted-output>|<system-reminder>|\A\(no output\)\Z"
    r"|\A\w+: .*No such file|^(?:cat|nl|head|tail|sed): ",
    re.MULTILINE,
)
_SHELL_NUMBER = r" *\d+(?:\t|$)"
_PATCH = re.compile(r"\*\*\* Begin Patch(.*?)(?:^\*\*\* End Patch|\Z)", re.DOTALL | re.MULTILINE)
_MOVE = re.compile(r"\*\*\* Move to: (.+)")
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)

WRITE_FAILED = "the command that was to write it failed"


class Span(NamedTuple):
    """Consecutive lines of a file."""

    start: int  # the first line's number, or 0 if that is not known
    text: str
    doubt: str = ""  # why it may be out of date

    @property
    def end(self) -> int:
        return self.start + self.text.count("\n")


class Touch(NamedTuple):
    """A read or write with no `spans`, or an edit with no `edits`, is one that we do not understand."""

    kind: Literal["read", "write", "edit", "rewrite"]  # a rewrite is a command that may have changed the file
    path: str  # for a rewrite, it may be a pattern
    spans: tuple[Span, ...] = ()
    whole: bool = False  # it shows all of the file
    edits: tuple[tuple[str, str], ...] = ()  # old text and new
    every_place: bool = True  # the host refuses an ambiguous edit unless it is meant for every place


def _numbered_spans(output: str, prefix: str) -> tuple[Span, ...]:
    runs: list[tuple[int, list[str]]] = []
    for found in re.finditer(f"(?m)^(?P<prefix>{prefix})(?P<line>.*)$", output):
        number = int(digits[0]) if (digits := re.search(r"\d{1,9}", found["prefix"])) else 0
        if runs and number in (0, runs[-1][0] + len(runs[-1][1])):
            runs[-1][1].append(found["line"])
        else:
            runs.append((number, [found["line"]]))
    return tuple(Span(start, "\n".join(lines)) for start, lines in runs)


def _is_uncut(output: str) -> bool:
    return len(output) < _UNCUT_CHARACTERS and output.count("\n") < _UNCUT_LINES and not _CUT_NOTE.search(output[-600:])


def _first_line(partial: bool, use: ToolUse, given: Json) -> int:
    """Of a read whose lines are not numbered; 0 if we cannot tell."""
    if not use.first_line:
        return 0 if partial else 1
    offset = next((given[name] for name in use.first_line if given.get(name)), 1)
    return max(offset, 1) if isinstance(offset, int) else 0


def _read(path: str, partial: bool, use: ToolUse, given: Json, output: str | None) -> Touch:
    if output is None:
        return Touch("read", path)
    spans: tuple[Span, ...] = ()
    if use.line_number:
        spans = _numbered_spans(output, use.line_number)
    elif use.footer:
        spans = (Span(_first_line(partial, use, given), re.sub(f"(?:{use.footer})\\Z", "", output)),)
    # With no numbered line, the result is a note such as "unchanged since the last read".
    return Touch("read", path, spans, not partial and _is_uncut(output) and bool(spans or not use.line_number))


def _shares(printed: list[shell.Printed], output: str) -> list[tuple[Span, ...]]:
    """Each program's share of the output, or nothing if they cannot be told apart."""
    if len(printed) == 1:
        return [_numbered_spans(output, _SHELL_NUMBER) if printed[0].numbered else (Span(printed[0].first, output),)]
    if all(each.numbered for each in printed):
        spans = _numbered_spans(output, _SHELL_NUMBER)
        return [(span,) for span in spans] if [span.start for span in spans] == [x.first for x in printed] else []
    lines, ends = output.split("\n"), list(itertools.accumulate(each.most for each in printed))
    if len(lines) != ends[-1] or any(each.numbered or not each.most for each in printed):
        return []
    return [
        (Span(each.first, "\n".join(lines[end - each.most : end])),) for each, end in zip(printed, ends, strict=True)
    ]


def _printed(command: str, output: str | None) -> Iterator[Touch]:
    printed = shell.printed(command)
    is_plain = printed and output and not _NOT_THE_FILE.search(output)
    if output and is_plain and (shares := _shares(printed, output.removesuffix("\n"))):
        for lines, spans in zip(printed, shares, strict=True):
            # A host may trim the output, so a few lines short of the limit need not be the end of the file.
            reaches_end = not lines.most or any(span.end + 4 < lines.most for span in spans[-1:])
            yield Touch("read", lines.path, spans, lines.first == 1 and reaches_end and _is_uncut(output))
    else:
        yield from (Touch("read", path) for path in shell.shown_files(command) if "*" not in path)


def _side(hunk: str, signs: str) -> str:
    lines = re.split(r"\r?\n", hunk.removesuffix("\n"))
    return "\n".join(line[1:] for line in lines if line[:1] in signs)


def _patch(patch: str) -> Iterator[Touch]:
    pieces = _PATCHED_FILE.split(patch)[1:]
    for action, path, body in zip(pieces[::3], map(str.strip, pieces[1::3]), pieces[2::3], strict=True):
        if action == "Add":
            yield Touch("write", path, (Span(1, _side(body, "+")),), whole=True)
        elif action == "Delete":
            yield Touch("edit", path)
        elif moved := _MOVE.match(body):
            yield from (Touch("edit", path), Touch("edit", moved[1].strip()))
        else:
            hunks = filter(None, re.split(r"(?m)^@@.*\n", body))
            edits = tuple((_side(hunk, " -"), _side(hunk, " +")) for hunk in hunks)
            yield Touch("edit", path, edits=edits, every_place=False)


def _patches_within(command: str, failed: bool) -> Iterator[Touch]:
    for found in _PATCH.finditer(command):
        folder, pipeline = shell.last_pipeline(command[: found.start()].rstrip("\"'"))
        is_plain = bool(pipeline) and pipeline[-1][0] == "apply_patch"
        if is_plain and not failed:
            yield from (_within(folder, touch) for touch in _patch(found[1]))
        elif not is_plain or len(shell.pipelines(command)) > 1:  # it may be another program that failed
            yield from (Touch("rewrite", touch.path) for touch in _patch(found[1]))


def _command(command: str, output: str | None, failed: bool) -> Iterator[Touch]:
    """One that failed may have done any part of its work."""
    yield from _printed(command, None if failed else output)
    documents = list(shell.here_documents(command))
    for folder, path, text, appends in documents:
        span = Span(0 if appends else 1, text, WRITE_FAILED if failed else "")
        yield Touch("write", posixpath.join(folder, path), (span,), whole=not appends)
    if "apply_patch" in command:
        yield from _patches_within(command, failed)
        command = _PATCH.sub("", command)
    written = [document.path for document in documents]
    changed = Counter(shell.changed_files(command)) - Counter(written)
    named = scripts.perhaps_changed(command) - set(map(posixpath.basename, written))
    yield from (Touch("rewrite", path) for path in (*changed, *sorted(named)))


def path_of(use: ToolUse, given: Json) -> tuple[str, bool]:
    """The file that a call names, and whether it asks for only a part of it."""
    path, partial = first_string(given, use.path), any(given.get(name) for name in use.span)
    if use.path_pattern and (found := re.search(use.path_pattern, path or "\n".join(strings(given)))):
        # Whatever follows the file's name in a path selects part of it.
        partial, path = partial or found.end(1) < len(path), found[1]
    return path.removeprefix("./"), partial


def touches(use: ToolUse, given: Json, output: str | None, failed: bool = False) -> Iterator[Touch]:
    """`output` is None where it is not plain text, or cannot be told from that of other calls."""
    folder = first_string(given, use.folder)
    return (_within(folder, touch) for touch in _touches(use, given, output, failed))


def _within(folder: str, touch: Touch) -> Touch:
    """A rewrite goes by the file's name alone."""
    return touch if touch.kind == "rewrite" else touch._replace(path=posixpath.join(folder, touch.path))


def _touches(use: ToolUse, given: Json, output: str | None, failed: bool) -> Iterator[Touch]:
    if output and use.header:
        output = re.sub(f"\\A(?:{use.header})", "", output)
    path, partial = path_of(use, given)
    patch = next((text for text in strings(given) if "*** Begin Patch" in text), "")
    if use.kind == "command":
        yield from _command(first_string(given, use.subject), output, failed)
    elif failed:
        return
    elif use.kind == "edit" and patch and not use.old:
        yield from (touch for found in _PATCH.finditer(patch) for touch in _patch(found[1]))
    elif not path:
        return
    elif use.kind == "read":
        yield _read(path, partial, use, given, output)
    elif use.kind == "write":
        yield Touch("write", path, tuple(Span(1, text) for text in strings(given, use.new))[:1], whole=True)
    elif use.kind == "edit":
        olds, news = list(strings(given, use.old)), list(strings(given, use.new))
        yield Touch("edit", path, edits=tuple(zip(olds, news, strict=True)) if len(olds) == len(news) else ())
        if use.path_pattern and not first_string(given, use.path):  # one patch may change several files
            named = (found[1].removeprefix("./") for found in re.finditer(use.path_pattern, "\n".join(strings(given))))
            yield from (Touch("edit", other) for other in dict.fromkeys(named) if other != path)
