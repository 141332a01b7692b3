"""Pi, and OMP, which is a fork of it."""

from magic_context.adapter import Adapter
from magic_context.transcript.activity import ToolUse
from magic_context_adapters.pi import sample
from magic_context_adapters.pi.codec import PiCodec
from magic_context_adapters.pi.installer import OmpInstaller, PiInstaller
from magic_context_adapters.pi.reader import OmpReader, PiReader

_CODEC = PiCodec()
_PATH = ("path", "file_path")
_SEARCH = ToolUse("search", path=_PATH, subject=("pattern", "query", "pat"))
_SHARED = {
    "write": ToolUse("write", path=_PATH, new=("content",)),
    "bash": ToolUse("command", subject=("command",)),
    "grep": _SEARCH,
    "find": _SEARCH,
}

PI = Adapter(
    name="pi",
    title="Pi",
    codecs={"pi": _CODEC},
    tools={
        **_SHARED,
        "read": ToolUse(
            "read",
            path=_PATH,
            span=("offset", "limit"),
            first_line=("offset",),
            footer=r"\n\n\[(Showing lines|\d+ more lines) .*\]",
        ),
        "edit": ToolUse("edit", path=_PATH, old=("oldText",), new=("newText",)),
        "ls": _SEARCH,
        "todowrite": ToolUse("todo"),
    },
    reader=PiReader(_CODEC),
    installer=PiInstaller("extension.ts"),
    next_step="Restart Pi, and type /ctx-status.",
    extends_tools=True,
    lacks_todo_tool=True,
    sample=sample.messages,
)

OMP = Adapter(
    name="omp",
    title="OMP",
    codecs={"pi": _CODEC},
    tools={
        **_SHARED,
        # OMP selects lines within the path (a.py:10-20), and names an edited file in a header ([a.py#1f2e]).
        "read": ToolUse("read", path=_PATH, path_pattern=r"^((?:\w+://)?[^:]+)"),
        "edit": ToolUse(
            "edit",
            path=_PATH,
            old=("old_text", "old_string"),
            path_pattern=r"(?m)^\[?([^\s\[\]#]+)(?:#\w+\]|\Z)",
        ),
        "glob": _SEARCH,
        "ast_grep": _SEARCH,
        "web_search": ToolUse("fetch", subject=("query",)),
        "eval": ToolUse("command", subject=("code",)),
        "todo": ToolUse("todo"),
    },
    reader=OmpReader(_CODEC),
    installer=OmpInstaller("extension.ts"),
    next_step="Restart OMP, and type /ctx-status.",
    extends_tools=True,
)
