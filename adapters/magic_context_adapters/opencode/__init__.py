"""OpenCode 1 and 2. They share a config folder and a plugin file, and differ in hooks, messages and tables."""

from magic_context.adapter import Adapter
from magic_context.transcript.activity import ToolUse
from magic_context_adapters.opencode.codec1 import Codec1
from magic_context_adapters.opencode.codec2 import Codec2
from magic_context_adapters.opencode.installer import PluginInstaller
from magic_context_adapters.opencode.reader import DatabaseReader
from magic_context_adapters.opencode.routes import ROUTES

_FILE = ("filePath", "path")  # version 1's name, then version 2's
_SHELL = ToolUse("command", subject=("command",))
_SEARCH = ToolUse("search", subject=("pattern",))
_PATCH = ToolUse("edit", path_pattern=r"\*\*\* (?:Add|Update) File: (.+)")

OPENCODE = Adapter(
    name="opencode",
    title="OpenCode",
    codecs={"v1": Codec1(), "v2": Codec2()},
    tools={
        "read": ToolUse("read", path=_FILE, span=("offset", "limit"), line_number=r"\d+: "),
        "write": ToolUse("write", path=_FILE, new=("content",)),
        "edit": ToolUse("edit", path=_FILE, old=("oldString",), new=("newString",)),
        "apply_patch": _PATCH,
        "patch": _PATCH,
        "bash": _SHELL,
        "shell": _SHELL,
        "grep": _SEARCH,
        "glob": _SEARCH,
        "webfetch": ToolUse("fetch", subject=("url",)),
        "websearch": ToolUse("fetch", subject=("query",)),
        "todowrite": ToolUse("todo"),
    },
    routes=ROUTES,
    reader=DatabaseReader(),
    installer=PluginInstaller(),
    next_step="Restart OpenCode. With version 2, run `opencode service stop` as well.",
    extends_tools=True,
)
