"""Claude Code, and other harnesses without a plugin hook: a gateway on the request path, and MCP for the tools."""

from collections.abc import Sequence

from magic_context.adapter import Adapter, Compaction
from magic_context.transcript.activity import ToolUse
from magic_context_adapters.ck_mc.anthropic.codec import MessagesCodec
from magic_context_adapters.ck_mc.installer import ClaudeInstaller
from magic_context_adapters.ck_mc.names import HOST, PROGRAM
from magic_context_adapters.ck_mc.reader import TranscriptReader
from magic_context_adapters.ck_mc.routes import ROUTES
from magic_context_adapters.ck_mc.tasks import open_tasks
from magic_context_adapters.gateway.openai.chat_codec import ChatCodec
from magic_context_adapters.gateway.openai.responses_codec import ResponsesCodec

_SHELL = ToolUse("command", subject=("command",), unfinished=r"\ACommand .{0,120}background.{0,20}ID: (\w+)")


def _launch(command: Sequence[str]) -> int:
    from magic_context_adapters.ck_mc.launcher import launch  # the daemon loads this package, and needs no web server

    return launch(command)


CK_MC = Adapter(
    name=HOST,
    title="Claude Code",
    codecs={"anthropic": MessagesCodec(), "responses": ResponsesCodec(), "chat": ChatCodec()},
    tools={
        "Read": ToolUse("read", path=("file_path",), span=("offset", "limit", "pages"), line_number=r" *\d+[\t→]"),
        "Write": ToolUse("write", path=("file_path",), new=("content",)),
        "Edit": ToolUse("edit", path=("file_path",), old=("old_string",), new=("new_string",)),
        "MultiEdit": ToolUse("edit", path=("file_path",), old=("old_string",), new=("new_string",)),
        "NotebookEdit": ToolUse("edit", path=("notebook_path",)),
        "Bash": _SHELL,
        "PowerShell": _SHELL,
        "TaskOutput": ToolUse(
            "fetch", unfinished=r"<task_id>(\w+)</task_id>[\s\S]{0,80}<status>running<", follows=r'"task_id": ?"(\w+)'
        ),
        "Grep": ToolUse("search", subject=("pattern",)),
        "Glob": ToolUse("search", subject=("pattern",)),
        "WebFetch": ToolUse("fetch", subject=("url",)),
        "WebSearch": ToolUse("fetch", subject=("query",)),
        "TodoWrite": ToolUse("todo"),
    },
    routes=ROUTES,
    open_todos=open_tasks,
    reader=TranscriptReader(),
    installer=ClaudeInstaller(),
    next_step="Plain `claude` has memory and search. For endless sessions, use `magic-context run -- claude`.",
    max_result_bytes=40_000,  # the host moves a longer MCP result to a file
    launch=_launch,
    compaction=Compaction(margin=33_000, largest_window=400_000, from_cache=True),
    program=PROGRAM,
)
