"""How the user speaks in OpenCode 1 and 2, and what they say only once.

Prompts, steering messages and the text of a slash command are plain text, and need no route.
"""

from collections.abc import Iterator

from magic_context.transcript.message import Kind
from magic_context.transcript.routes import Meaning, Route


def _either(name: str, meaning: Meaning, pattern: str, topic: str = "") -> Iterator[Route]:
    """Version 2 gives some messages the shape of a prompt, depending on how they were sent."""
    kinds: tuple[Kind, ...] = ("text", "context")
    return (Route(name, meaning, kind, pattern=pattern, topic=topic) for kind in kinds)


_ANSWER = r"\A(?:User has answered your questions: )?(?P<text>(?s:.+?))(?:\. You can now continue with the user's|\Z)"
_REASON_1 = r"\AThe user rejected permission to use this specific tool call with the following feedback: "
_REASON_2 = r'\A\{"error":\{"type":"permission\.rejected","message":"(?!Permission denied: )'
_SKILL = r'\A<skill_content name="(?P<topic>[^"]+)">'
_SKILL_AS_COMMAND = (
    r"\A(?!<skill_content)(?P<text>(?s:.*?)\nBase directory for this skill: (?:.*/)?(?P<topic>[^/\n]+)\nRelative .*)"
)
_FILE = r"Instructions from: (?P<topic>.+)"
_FILE_IN_READ = rf"\n</content>\n\n(?P<text><system-reminder>\n{_FILE}(?s:.*))"
_APPROVED = r"\AThe plan at .+ has been approved"
_TO_OBJECTIVE = r"(?s:.{0,600}?)\n<untrusted_objective>\n"
_DATE = r"Today's date .*\Z"
_NEWS = (
    r"\A(?:The following shell command was executed|<(?:shell|subagent|task) |\s*Attached (?:file|directory): "
    r"|Called the Read tool|<path>)"
)

ROUTES = (
    Route("an answer to a question", "user", "result", "question", error=False, pattern=_ANSWER),
    *(
        Route("the reason for refusing a call", "user", "result", error=True, pattern=pattern, forgeable=True)
        for pattern in (f"{_REASON_1}(?P<text>(?s:.+))", rf'{_REASON_2}(?P<text>(?>[^"\\]+|\\.)+)')
    ),
    Route("a comment on lines of a file", "user", pattern=r"\AThe user made the following comment regarding "),
    Route("a skill that the agent loaded", "instruction", "result", "skill", pattern=_SKILL, topic="skill"),
    *_either("a skill that the user named", "instruction", _SKILL, "skill"),
    Route("a skill that the user named", "instruction", "text", pattern=_SKILL_AS_COMMAND, topic="skill"),
    Route("a subfolder's AGENTS.md", "instruction", pattern=rf"\A{_FILE}", topic="file"),
    Route("a subfolder's AGENTS.md", "instruction", pattern=_FILE_IN_READ, topic="file", forgeable=True),
    Route(
        "a subfolder's AGENTS.md", "instruction", "result", "read", pattern=_FILE_IN_READ, topic="file", forgeable=True
    ),
    Route(
        "a change of AGENTS.md, skills, tools or MCP instructions",
        "instruction",
        label="system",
        pattern=rf"\A(?!{_DATE})",
    ),
    Route("the date", "instruction", label="system", pattern=rf"\A{_DATE}", topic="date"),
    Route("plan mode", "instruction", pattern=r"\A<system-reminder>\nYou are in Plan mode\.", topic="plan mode"),
    Route(
        "the end of plan mode",
        "revocation",
        pattern=r"\A<system-reminder>\nYou are NO LONGER in Plan",
        topic="plan mode",
    ),
    # Version 1's experimental plan mode says these with a prompt, which its codec labels.
    Route("a prompt", "user", "text", label="(?:start|end) of plan mode"),
    Route("plan mode", "instruction", "text", label="start of plan mode", topic="plan mode"),
    Route("the end of plan mode", "revocation", "text", label="end of plan mode", topic="plan mode"),
    Route("the end of plan mode", "revocation", pattern=_APPROVED, topic="plan mode"),
    Route("an approved plan's file", "instruction", pattern=_APPROVED, topic="plan"),
    Route("a goal", "instruction", pattern=rf"\A(?!<|\s|The following shell){_TO_OBJECTIVE}", topic="goal"),
    Route(
        "a goal's objective",
        "user",
        pattern=rf"\AA goal is now active{_TO_OBJECTIVE}(?P<text>(?s:.*?))(?:\n</untrusted_objective>|\Z)",
    ),
    *_either("a new working folder", "instruction", r"\AThe working directory has been changed to ", "folder"),
    *_either("an attached file, the output of a `!` command, news of a job or a subagent", "report", _NEWS),
    Route(
        "a request to go on", "boilerplate", pattern=r"\A(?:Continue if you have next steps|Summarize the task tool)"
    ),
)
