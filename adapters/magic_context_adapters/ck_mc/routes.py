"""How the user speaks in Claude Code, and what the host says only once.

The host's reminders arrive in three ways. A model that takes system messages gets several in one, parted by blank
lines. Any other gets each within <system-reminder>: as a block of a user's message, or at the end of a tool's result.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from magic_context.transcript.routes import Meaning, Route
from magic_context_adapters.ck_mc.wording import LOADED_ALREADY


class _Reminder(NamedTuple):
    name: str
    meaning: Meaning
    opening: str  # a regular expression; a group named `topic` is added to the topic
    topic: str = ""
    for_one_turn: bool = False


_FILE = r"Contents of (?P<topic>[^\n]+?\.\w+)(?: \([^\n()]*\))?:"
_LIST = (
    r"The following (?:deferred tools?|skills|tools|agent types|MCP servers) (?:are|is|have disconnected|were invoked)"
    r"|Available agent types|New agent types|New skills discovered|Definitions of the following tools"
)
_CONTEXT = (
    r"As you answer the user's questions|The session context (?:has changed|was re-read)|# Plugin Rules$"
    r"|# Team Coordination$|The command sandbox has been|While bypass permissions mode is active:"
)
_REMINDERS = (
    _Reminder("plan mode", "instruction", r"Plan mode is active\. ", "plan mode"),
    # This one refers to the full text, and so must not replace it.
    _Reminder("the short reminder of plan mode", "instruction", r"Plan mode still active ", "plan mode again"),
    _Reminder("the end of plan mode", "revocation", r"## Exited Plan Mode$", "plan mode"),
    _Reminder("the end of plan mode", "revocation", r"## Exited Plan Mode$", "plan mode again"),
    _Reminder("a plan, after a compaction", "instruction", r"A plan (?:file )?exists from plan mode", "plan"),
    _Reminder("auto mode", "instruction", r"While auto mode is active:|## Auto Mode Active$", "auto mode"),
    _Reminder("the end of auto mode", "revocation", r"## Exited Auto Mode$", "auto mode"),
    _Reminder("an instruction file, such as CLAUDE.md", "instruction", _FILE, "file"),
    _Reminder(
        "how instruction files apply, and which were removed",
        "instruction",
        r"Codebase and user instructions|# claudeMd$|Instructions no longer present: ",
    ),
    _Reminder("a list of deferred tools, skills or subagents, and its changes", "instruction", _LIST),
    _Reminder("an MCP server's instructions", "instruction", r"# MCP Server Instructions$"),
    _Reminder("an output style", "instruction", r"# Output Style: ", "style"),
    _Reminder("the end of an output style", "revocation", r"The output style was reset", "style"),
    _Reminder("the language to answer in", "instruction", r"# Language\nAlways respond in ", "language"),
    _Reminder("the end of that language", "revocation", r"The language preference was cleared", "language"),
    _Reminder("the environment", "instruction", r"# Environment$(?!\n\n)", "environment"),
    _Reminder(
        "a change of the environment", "instruction", r"# Environment update\n(?P<topic> - [\w ]*)?", "environment:"
    ),
    _Reminder("the model's name", "instruction", r"You are powered by the model ", "model"),
    _Reminder("the date", "instruction", r"Today's date is |The date has changed\. ", "date"),
    _Reminder("how to sign commits", "instruction", r"Attribution for git commits ", "attribution"),
    _Reminder("git status, plugins' rules, the team and the sandbox", "instruction", _CONTEXT),
    _Reminder("a SessionStart hook's context", "instruction", r"(?:Session|Subagent)Start\S* hook (?:succ|addi)"),
    _Reminder(
        "a UserPromptSubmit hook's context",
        "instruction",
        r"UserPromptSubmit hook (?P<topic>succ|addi)",
        "prompt hook",
        for_one_turn=True,
    ),
)
_NEWS = (
    r"(?!(?:Session|Subagent)Start|UserPromptSubmit)\w+(?::\S+)? hook (?:success|additional|blocking|stopped|feedback)"
    r"|Note: .* (?:changed on disk|was modified)|<new-diagnostics>|Called the \w+ tool"
    r"|The user (?:selected the|opened the file)|The text below is the output of a hook"
    r"|(?:The coordinator|Another Claude session|A peer session) sent a message"
)
_ROUTINE = (
    r"The (?:task tools|TodoWrite tool) ha\w+n't been used|Here are the existing tasks:|<total_tokens>|Token usage: "
    r"|.{1,80} output style is active\.|The user hasn't heard from you|Whenever you read a file"
    r"|## Re-entering Plan Mode|<local-command-caveat>|Tool loaded\.$"
)
_PASSING = (
    _Reminder("a changed file, diagnostics, other hooks, another agent's message", "report", _NEWS),
    _Reminder("a reminder of the task list, the output style or the tokens left", "boilerplate", _ROUTINE),
)
_NOT_OUTPUT = "(?!output).*"  # a subagent's report may quote anything
_ANY_OPENING = "|".join(each.opening.replace("?P<topic>", "?:") for each in (*_REMINDERS, *_PASSING))
_TO_NEXT_REMINDER = rf"(?>.*(?:\n(?!</system-reminder>|\n(?:{_ANY_OPENING})).*)*)"
_TO_CLOSING_TAG = r"(?>.*(?:\n(?!</?system-reminder>).*)*)"
# In a result, only other reminders follow a real one.
_CLOSING_TAG = r"\n</system-reminder>(?=\n\n<system-reminder>\n|\s*\Z)"
_TO_FIRST_REMINDER = r"(?>.*(?:\n(?!\n<system-reminder>\n).*)*)"


def _reminders() -> Iterator[Route]:
    for name, meaning, opening, topic, for_one_turn in (*_REMINDERS, *_PASSING):
        route = Route(name, meaning, topic=topic, for_one_turn=for_one_turn)
        in_context = rf"(?m)(?:\A|\n\n|<system-reminder>\n)(?P<text>(?:{opening}){_TO_NEXT_REMINDER})"
        in_result = f"(?m)(?P<text><system-reminder>\n(?:{opening}){_TO_CLOSING_TAG}{_CLOSING_TAG})"
        yield replace(route, label=_NOT_OUTPUT, pattern=in_context)
        yield replace(route, kind="result", pattern=in_result, forgeable=True)


_MID_TURN = (
    r"The user sent a new message while you were working:\n"
    r"(?P<text>(?>.*(?:\n(?!\nThis is how Claude Code surfaces|\nIMPORTANT: After completing|</?system-reminder>).*)*))"
)
_ANSWER = (
    r"\A(?:(?:Your questions have been answered|User has answered your questions|The user (?:answered|responded)): )?"
    r"(?P<text>(?s:.+?))(?:\. You can now continue with|\. Read the answers carefully|\n\n<system-reminder>\n|\Z)"
)
_REFUSED = "The user doesn't want to proceed|Permission for this tool use was denied"
_REASON = rf"\A(?:{_REFUSED}).*? the user said:\n(?P<text>{_TO_FIRST_REMINDER})"
_TASK_ENDS = r'"status": "(?:completed|deleted)"'
_UPDATED_TASK = r"\AUpdated task #(?P<topic>\d+)"
_PLAN = r"\A(?:\[Plan written by Claude and approved by user\]|Implement the following plan:)\n"

_USER = (
    Route("an answer to a question", "user", "result", "AskUserQuestion", error=False, pattern=_ANSWER),
    # Only an MCP server chooses all the words of its own error.
    Route("the reason for refusing a call or a plan", "user", "result", "(?!mcp__).*", error=True, pattern=_REASON),
    Route(
        "the reason for refusing a call or a plan", "user", "result", "mcp__.*", True, pattern=_REASON, forgeable=True
    ),
    Route(
        "the reason for refusing a plan, from a program that embeds the host",
        "user",
        "result",
        "ExitPlanMode",
        error=True,
        pattern=rf"\A(?!<tool_use_error>|{_REFUSED})(?P<text>{_TO_FIRST_REMINDER})",
        forgeable=True,
    ),
    Route("a message in mid-turn", "user", "result", pattern=f"\n\n<system-reminder>\n{_MID_TURN}", forgeable=True),
    Route("a message in mid-turn", "user", label=_NOT_OUTPUT, pattern=rf"(?:\A|\n\n){_MID_TURN}", forgeable=True),
)
_PLANS_AND_TASKS = (
    Route(
        "an approved plan",
        "instruction",
        "result",
        "ExitPlanMode",
        error=False,
        pattern=rf"\A(?P<text>User has approved your plan{_TO_FIRST_REMINDER})",
        topic="plan",
    ),
    Route(
        "an approved plan",
        "instruction",
        "text",
        pattern=rf"{_PLAN}(?P<text>(?>.*(?:\n(?!User feedback on this plan: ).*)*))",
        topic="plan",
    ),
    Route("a goal", "instruction", "text", pattern=r"\AA session-scoped Stop hook is now active", topic="goal"),
    Route("the end of a goal", "revocation", pattern=r"\A<local-command-stdout>Goal cleared", topic="goal"),
    Route("an open task", "instruction", "result", "TaskCreate", pattern=r"\ATask #(?P<topic>\d+)", topic="task"),
    Route(
        "the latest change to an open task",
        "instruction",
        "result",
        "TaskUpdate",
        pattern=_UPDATED_TASK,
        call_pattern=rf"\A(?!.*{_TASK_ENDS})",
        topic="change to task",
    ),
    *(
        Route("the end of a task", "revocation", "result", "TaskUpdate", None, "", _UPDATED_TASK, _TASK_ENDS, topic)
        for topic in ("task", "change to task")
    ),
)
_LOADED = (
    Route("a skill or a slash command's text", "instruction", "text", label="skill (?P<topic>.+)", topic="skill"),
    Route(
        "a note that a skill is loaded already",
        "boilerplate",
        "text",
        pattern=rf"\A(?:{LOADED_ALREADY}|\(Re-invocation of /.*\Z)",
    ),
    Route(
        "a tool that ToolSearch loaded",
        "instruction",
        "result",
        "ToolSearch",
        pattern=r'\{"type": "tool_reference", "tool_name": "(?P<topic>[^"]+)"',
        topic="tool",
    ),
    Route("a tool that was added or removed later", "instruction", pattern=r'\A\{"type": "tool_(?:addition|removal)"'),
)
_SHOWN = r"\A(?:<bash-stdout>|<ide_(?:selection|opened_file)>.*(?:\n.*)*</ide_\w+>\s*\Z)"

ROUTES = (
    *_USER,
    *_PLANS_AND_TASKS,
    *_LOADED,
    *_reminders(),
    Route("a mentioned file, a local command's output, news of a background task", "report", label="output"),
    Route("the output of a `!` command, or what is open in the editor", "report", "text", pattern=_SHOWN),
)
