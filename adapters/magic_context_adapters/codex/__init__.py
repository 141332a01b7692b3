"""Codex: the gateway on the request path, over OpenAI Responses, and MCP for the tools."""

from collections.abc import Sequence

from magic_context.adapter import Adapter, Compaction
from magic_context.transcript.activity import ToolUse
from magic_context_adapters.codex.codec import CodexCodec
from magic_context_adapters.codex.installer import CodexInstaller
from magic_context_adapters.codex.names import COMPACTS_AT, HOST, PROGRAM
from magic_context_adapters.codex.reader import RolloutReader
from magic_context_adapters.codex.scripts.calls import calls_in
from magic_context_adapters.codex.wording import ROUTES

_HEADER = r"(?:Chunk ID: |Exit code: |Wall time: )(?:.*\n){1,5}?Output:\n"
_PROCESS_RUNS = r"\A(?:.*\n){0,4}Process running with session ID (\d+)"
_SCRIPT_RUNS = r'\AScript running with cell ID (\w+)|"session_id": ?(\d+)'
_PROCESS_ID = r'session_id\\?"?: ?(\d+)'


def _launch(command: Sequence[str]) -> int:
    from magic_context_adapters.codex.launcher import launch  # the daemon loads this package, and needs no web server

    return launch(command)


CODEX = Adapter(
    name=HOST,
    title="Codex",
    codecs={"responses": CodexCodec()},
    tools={
        "exec": ToolUse("command", inner=calls_in, unfinished=_SCRIPT_RUNS, follows=_PROCESS_ID),
        "exec_command": ToolUse(
            "command", subject=("cmd",), folder=("workdir",), header=_HEADER, unfinished=_PROCESS_RUNS
        ),
        "shell_command": ToolUse("command", subject=("command",), folder=("workdir",), header=_HEADER),
        "write_stdin": ToolUse("command", unfinished=_PROCESS_RUNS, follows=_PROCESS_ID),
        "wait": ToolUse("fetch", unfinished=_SCRIPT_RUNS, follows=r'"cell_id": ?"?(\w+)'),
        "apply_patch": ToolUse("edit", path_pattern=r"(?m)^\*\*\* (?:Add|Update) File: (.+)$"),
        "update_plan": ToolUse("todo"),
    },
    reader=RolloutReader(),
    installer=CodexInstaller(),
    next_step="Plain `codex` has memory and search. For endless sessions, use `magic-context run -- codex`.",
    max_result_bytes=36_000,  # the host cuts the middle out of a result of over 10,000 tokens
    launch=_launch,
    compaction=Compaction(margin=0, margin_share=1 - COMPACTS_AT, from_cache=True),
    routes=ROUTES,
    program=PROGRAM,
)
