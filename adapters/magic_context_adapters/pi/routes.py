"""How the user speaks in Pi and OMP, and what they say only once.

Prompts and steering messages are plain text, and need no route. The label of any other message is its role or, for a
custom message, `shown` or `hidden` and its type.
"""

from magic_context.transcript.routes import Meaning, Route


def _custom(name: str, meaning: Meaning, types: str, topic: str = "", pattern: str = "") -> Route:
    return Route(name, meaning, label=rf"\w+ (?:{types})", pattern=pattern, topic=topic)


def _with_each_prompt(name: str, types: str, topic: str) -> Route:
    return Route(name, "instruction", label=rf"\w+ (?:{types})", topic=topic, for_one_turn=True)


# A few lines of a skill, or its later ones, must not replace the text that was read from its start.
_FROM_START = r'\A(?!.*"(?:offset":(?![01]\b)|limit":\d\d?\b))'
_SKILL_FILE = r'"path":"(?:[^"]*/)?(?P<topic>[^"/]+)/SKILL\.md"'


def _read(name: str, call_pattern: str, topic: str) -> Route:
    return Route(name, "instruction", "result", "read", False, call_pattern=call_pattern, topic=topic, forgeable=True)


_SHARED = (
    Route("a prompt with files from the command line", "user", "text", pattern=r'\A<file name="', forgeable=True),
    _read("a skill that the agent read", f"{_FROM_START}.*?{_SKILL_FILE}", "skill"),
    Route("the output of a `!` command", "report", label="bashExecution|pythonExecution"),
    Route("the summary of a branch that was left", "report", label="branchSummary"),
)

PI_ROUTES = (
    *_SHARED,
    Route(
        "a skill that the user named",
        "instruction",
        "text",
        pattern=r'\A(?P<text><skill name="(?P<topic>[^"]+)" location=(?s:.*?)\n</skill>)',
        topic="skill",
    ),
    Route("an extension's hidden message", "instruction", label="hidden (?P<topic>.+)", topic="message"),
    Route("an extension's visible message", "report", label="shown (?!plan-mode-execute$).+"),
    # These come from the extensions that Pi ships as examples.
    Route("an answer to a question", "user", "result", "question|questionnaire", False, pattern=r"\A(?!Error: )"),
    _custom("an approved plan", "instruction", "plan-mode-execute", "plan"),
    _custom("the end of plan mode", "revocation", "plan-mode-execute", "message plan-mode-context"),
    _custom("the end of a plan", "revocation", "plan-complete", "plan"),
    _custom("the end of a plan", "revocation", "plan-complete", "message plan-execution-context"),
)

_APPROVED = r"\APlan approved\."
_RULE = r'<system-(?:interrupt|reminder) reason="rule_violation" rule="(?P<topic>[^"]*)"'
_RULE_IN_RESULT = rf"(?m)^(?P<text>{_RULE}(?>.*(?:\n(?!</?system-reminder).*)*)\n</system-reminder>)"
_NEWS = (
    "async-result|advisor|irc:.+|launch-completion|lsp-late-diagnostic|rewind-report|background-tan-dispatch"
    "|image-attachment-description|video-attachment|interrupted-thinking|session-stop-continuation"
)
_ROUTINE = r".+-(?:nudge|prelude|redirect)|(?!checkpoint).+-reminder|prewalk-.+|goal-budget-limit|ultrathink-notice"

OMP_ROUTES = (
    *_SHARED,
    Route("an answer to a question", "user", "result", "ask", error=False),
    _custom("a guest's or a spoken prompt", "user", "collab-prompt|live-delegation"),
    _custom(
        "the words after a skill's name", "user", "skill-prompt", pattern=r"calls? for it\.\s+User: (?P<text>(?s:.+))"
    ),
    _custom(
        "a skill that the user named",
        "instruction",
        "skill-prompt",
        "skill",
        r'\A(?:\[IMPORTANT: User invoked the "(?P<topic>[^"]+)")?',
    ),
    _read("a skill that the agent read", r'"path":"skill://(?P<topic>[^"/:]+)(?::raw)?"', "skill"),
    _read("a rule that the agent read", r'"path":"rule://(?P<topic>[^"/:]+)(?::raw)?"', "rule"),
    _custom("a rule that the agent broke", "instruction", "ttsr-injection", "rule", _RULE),
    Route(
        "a rule that the agent broke", "instruction", "result", pattern=_RULE_IN_RESULT, topic="rule", forgeable=True
    ),
    _with_each_prompt("plan mode", "plan-mode-context", "plan mode"),
    Route("an approved plan", "instruction", label="developer", pattern=_APPROVED, topic="plan"),
    _custom("an approved plan", "instruction", "plan-mode-reference|plan-yolo-handoff", "plan"),
    Route("the end of plan mode", "revocation", label="developer", pattern=_APPROVED, topic="plan mode"),
    _custom("the end of plan mode", "revocation", "plan-mode-reference|plan-yolo-handoff", "plan mode"),
    Route("the end of plan mode", "revocation", "result", "write", pattern=r"\APlan approved at ", topic="plan mode"),
    _read("a plan's file, once the agent has read it", r'"path":"local://[^":]*(?i:plan)\.md"', "plan file"),
    _with_each_prompt("a goal", "goal-mode-context|goal-continuation", "goal"),
    Route(
        "the end of a goal",
        "revocation",
        "result",
        "goal",
        False,
        call_pattern='"op":"(?:complete|drop)"',
        topic="goal",
    ),
    _with_each_prompt("a way of working that a keyword asked for", "(?:orchestrate|workflow)-notice", "keyword"),
    _custom("a checkpoint", "instruction", "checkpoint-active-reminder", "checkpoint"),
    _custom("the end of a checkpoint", "revocation", "rewind-report", "checkpoint"),
    _custom("a change of the tools or skills", "instruction", "(?:tool-roster|xdev-mount|skillful)-notice"),
    Route(
        "the user's change to the todo list",
        "instruction",
        label="developer",
        pattern=r"\A<system-reminder>\nThe user manually modified the todo list",
        topic="todo list",
    ),
    Route("a fork's limits", "instruction", label="developer", pattern=r'\A<system-notice cause="fork">'),
    Route("a mentioned file", "report", label="fileMention"),
    _custom("news of a job, an advisor or another agent, and diagnostics", "report", _NEWS),
    _custom("a nudge", "boilerplate", _ROUTINE),
    Route(
        "a nudge", "boilerplate", label="developer", pattern=r"\A<system-(?:reminder|notice|injection)>\n(?!The user)"
    ),
)
