"""A tool call with its result, and what we can tell of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from magic_context.transcript import scripts, shell, verdicts
from magic_context.transcript.activity import InnerCall, ToolUse, arguments, first_string, job_named, strings
from magic_context.transcript.message import Part
from magic_context.transcript.routes import Said
from magic_context.transcript.text import shorten
from magic_context.transcript.touches import Touch, path_of, touches

_SCRATCH = ("/tmp/", "/dev/", "$")


@dataclass(eq=False)
class ToolCall:
    call: Part
    kind: str = "other"  # or a ToolUse.kind
    path: str = ""
    subject: str = ""  # the command line, pattern or address
    checks: tuple[InnerCall, ...] = ()  # the commands within it that check something
    result: Part | None = None
    ordinal: int = 0  # of the message that holds the result
    touches: tuple[Touch, ...] = ()
    instructions: tuple[str, ...] = ()  # that the host put into the result; they outlast it
    job: str = ""  # the host's name for the command, if it was still running at this result

    @classmethod
    def of(cls, call: Part, tools: Mapping[str, ToolUse]) -> "ToolCall":
        if (use := tools.get(call.tool)) is None:
            return cls(call)
        given = arguments(call)
        if use.inner is None:
            return cls(call, use.kind, path_of(use, given)[0], first_string(given, use.subject))
        if (inner := use.inner(given, "")) is None:
            return cls(call)
        commands = (first_string(each.arguments, tools[each.tool].subject) for each in inner if each.tool in tools)
        return cls(call, use.kind, subject="\n".join(filter(None, commands)))

    def answer(self, result: Part, ordinal: int, tools: Mapping[str, ToolUse], added: Sequence[Said] = ()) -> None:
        """`added` is what the host put into the result, which is no part of a file that the result shows."""
        self.result, self.ordinal = result, ordinal
        self.instructions = tuple(dict.fromkeys(said.text for said in added if said.is_standing))
        if (use := tools.get(self.call.tool)) is None:
            return
        own, self.job = result.text, job_named(use.unfinished, result.text)
        for said in added:
            own = own.replace(f"\n\n{said.text}", "").removeprefix(f"{said.text}\n")
        given, output = arguments(self.call), None if result.media else own
        if use.inner is None:
            self.touches = tuple(touches(use, given, output, result.error))
        elif (inner := use.inner(given, result.text)) is None:  # it may have changed any file that it names
            names = shell.file_names("\n".join(strings(given)), within=None)
            self.touches = tuple(Touch("rewrite", name) for name in sorted(names))
        else:
            known = [each for each in inner if each.tool in tools]
            found = (touches(tools[each.tool], each.arguments, each.output, each.failed) for each in known)
            self.touches = tuple(touch for each in found for touch in each)
            commands = ((each, first_string(each.arguments, tools[each.tool].subject)) for each in known)
            self.checks = tuple(each for each, command in commands if verdicts.check_of(command))

    @cached_property
    def names(self) -> frozenset[str]:
        """The names of the files that it is about."""
        if self.kind == "todo" or self.kind == "other":
            return shell.file_names(self.call.text)
        return shell.file_names(f"{self.subject} {self.path}") | {self.path.rpartition("/")[2]} - {""}

    @property
    def about(self) -> str:
        """A few words that tell a reader which result this is."""
        paths = [touch.path for touch in self.touches if touch.kind != "rewrite"]
        return paths[0] if paths else f"the output of {self.call.tool} {shorten(self.subject, 60)}".strip()

    @cached_property
    def check(self) -> verdicts.Check | None:
        return verdicts.check_of(self.subject) if self.kind == "command" else None

    @cached_property
    def verdict(self) -> verdicts.Verdict | None:
        """Ask only once the result is there."""
        result, check = self.result, self.check
        if not (result and check) or self.job:
            return None
        outputs = [each.output for each in self.checks if each.output is not None]  # the result may have them as JSON
        text = "\n".join(outputs) if outputs and len(outputs) == len(self.checks) else result.text
        return verdicts.verdict(text, result.error or any(each.failed for each in self.checks), check.known)

    @property
    def looks_around(self) -> bool:
        """A search, a listing, a diff and the like."""
        return self.kind == "search" or (self.kind == "command" and not (self.check and self.check.known))

    @property
    def todos_in_progress(self) -> list[str]:
        lists = (value for value in arguments(self.call).values() if isinstance(value, list))
        todos = (todo for each in lists for todo in each if isinstance(todo, dict))
        return [" ".join(strings(todo)) for todo in todos if todo.get("status") == "in_progress"]

    @property
    def shows_file(self) -> bool:
        return any(touch.kind == "read" for touch in self.touches)

    @cached_property
    def changed_paths(self) -> list[str]:
        """Ask only once the result is there."""
        paths = [touch.path for touch in self.touches if touch.kind in ("write", "edit")]
        if self.kind == "command" and self.result and not self.result.error:
            named = shell.changed_files(self.subject)
            paths += [path for path in named if path != shell.ANY_FILE and not path.startswith(_SCRATCH)]
        return paths

    @cached_property
    def scripted_paths(self) -> list[str]:
        """The files that a script within it seems to change. A later command may be what failed, so those count too."""
        paths = scripts.likely_changed(self.subject) if self.kind == "command" else []
        return [path for path in paths if not path.startswith(_SCRATCH)]

    @property
    def changes_files(self) -> bool:
        return bool(self.result and (self.changed_paths or self.scripted_paths))
