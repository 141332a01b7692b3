"""Pi, and OMP, which is a fork of it."""

from magic_context.adapter import Adapter, Compaction
from magic_context.transcript.activity import ToolUse
from magic_context_adapters.pi import omp_todos, sample
from magic_context_adapters.pi.codec import PiCodec
from magic_context_adapters.pi.installer import OmpInstaller, PiInstaller
from magic_context_adapters.pi.reader import OmpReader, PiReader
from magic_context_adapters.pi.routes import OMP_ROUTES, PI_ROUTES

_CODEC = PiCodec()
_PATH = ("path", "file_path")
_SEARCH = ToolUse("search", path=_PATH, subject=("pattern", "query", "pat"))
_SHARED = {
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
        "write": ToolUse("write", path=_PATH, new=("content",)),
        "powershell": ToolUse("command", subject=("command",)),
        "ls": _SEARCH,
        "todowrite": ToolUse("todo"),
    },
    routes=PI_ROUTES,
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
        # Its usual edits need the tag and line numbers that a read shows, so we declare no format for reads, and
        # they stay as they are. It selects lines within the path (a.py:10-20).
        "read": ToolUse("read", path=_PATH, path_pattern=r"^((?:\w+://)?[^:]+)"),
        "edit": ToolUse(
            "edit",
            path=_PATH,
            old=("old_text", "old_string"),
            new=("new_text", "new_string"),
            # A patch names each of its files in a header: [a.py#1F2E], or *** Update File: a.py
            path_pattern=r"(?m)^(?:\[(?=.*#\w+\]$)|\*\*\* (?:Add|Update|Delete) File: )([^\n#]+)",
        ),
        # A write to xd:// runs a tool, and so names no file.
        "write": ToolUse("write", path=_PATH, new=("content",), path_pattern=r"^((?!xd://).*|)"),
        "ast_edit": ToolUse("edit", path=("paths",)),
        "glob": _SEARCH,
        "ast_grep": _SEARCH,
        "web_search": ToolUse("fetch", subject=("query",)),
        "eval": ToolUse("command", subject=("code",)),
        "todo": ToolUse("todo"),
    },
    routes=OMP_ROUTES,
    open_todos=omp_todos.open_todos,
    reader=OmpReader(_CODEC),
    installer=OmpInstaller("extension.ts"),
    next_step="Restart OMP, and type /ctx-status.",
    compaction=Compaction(margin_share=0.15),
    extends_tools=True,
)
