"""What Codex adds to a conversation, and what each kind of text means.

With OpenAI's own provider, each block carries a note of its kind. With another provider, and in older rollouts, there
is only the wording. So the wording decides, and the note is asked only whether the user typed the text.
"""

import re

from magic_context.transcript.message import Json
from magic_context.transcript.routes import Meaning, Route

_NOTES = "internal_chat_message_metadata_passthrough"
_OPENING = re.compile(
    r"\s*(?:</?(?P<tag>[a-z_]+)[ >]|(?P<agents_md># AGENTS\.md instructions)"
    r"|(?P<summary>Another language model started to solve this problem)|(?P<side>Side conversation boundary\.\n))"
)


def _route(label: str, meaning: Meaning, name: str, *, is_replaced: bool = False, pattern: str = "") -> Route:
    """An instruction `is_replaced` if each text with its label is complete, and so ends the one before it."""
    return Route(name, meaning, label=label, pattern=pattern, topic=label if is_replaced else "")


# Codex sends these as the user.
_AS_USER = (
    _route("agents_md", "instruction", "AGENTS.md", is_replaced=True),
    _route("environment_context", "instruction", "the environment"),  # a later one may hold only what changed
    _route("skill", "instruction", "a skill", is_replaced=True, pattern=r"\A\s*<skill>\s*<name>(?P<topic>[^<]*)"),
    _route("codex_internal_context", "instruction", "the goal", is_replaced=True),
    _route("summary", "instruction", "Codex's own summary", is_replaced=True),
    _route("side", "instruction", "the start of a side conversation"),
    _route("user_shell_command", "report", "a command that the user ran"),
    _route("user_action", "report", "a review that the user ran"),
    _route("subagent_notification", "report", "news of a subagent"),
    _route("hook_prompt", "report", "a hook's feedback"),
    _route("turn_aborted", "report", "an interruption"),
    _route("image", "boilerplate", "an image's frame"),
    _route("recommended_plugins", "boilerplate", "a list of plugins"),
)
_AS_DEVELOPER = (
    _route("permissions", "instruction", "the permissions", is_replaced=True),
    _route("collaboration_mode", "instruction", "plan mode or default mode", is_replaced=True),
    _route("model_switch", "instruction", "the new model's instructions", is_replaced=True),
    _route("personality_spec", "instruction", "the personality", is_replaced=True),
    _route("skills_instructions", "instruction", "the list of skills", is_replaced=True),
    _route("multi_agent_role", "instruction", "the agent's role", is_replaced=True),
    _route("multi_agent_mode", "instruction", "the rules for subagents", is_replaced=True),
    _route("command_sessions", "instruction", "the commands that are running", is_replaced=True),
    _route("current_time_reminder", "boilerplate", "the time"),
    _route("context_window_reminder", "boilerplate", "the room that is left"),
    _route("image_resize_notice", "boilerplate", "an image's size"),
)
ROUTES = (
    *_AS_USER,
    *_AS_DEVELOPER,
    _route("developer", "instruction", "Codex's instructions"),  # any that we do not know
    _route("added", "report", "a note from Codex"),  # the same, when it is sent as the user
    _route("tool_hook", "report", "a hook's note on a call"),
    # These are items of their own, labelled by their type.
    _route("additional_tools", "instruction", "tool definitions"),
    _route("tool_search_output", "instruction", "tools that the agent loaded"),
    _route("configuration_update", "instruction", "the reasoning effort", is_replaced=True),
    _route("compaction", "instruction", "Codex's own summary", is_replaced=True),
    _route("agent_message", "instruction", "a subagent's task", pattern=r"\AMessage Type: NEW_TASK|\[encrypted agent_"),
    _route("agent_message", "report", "a message from another agent", pattern=r"\A(?!Message Type: NEW_TASK)"),
    Route("an answer to a question", "user", "result", tool="request_user_input", pattern=r'\A\{"answers":\{"'),
)
_USER_LABELS = frozenset(route.label for route in _AS_USER)
_LABELS = _USER_LABELS | {route.label for route in _AS_DEVELOPER}
REPLACEABLE = frozenset({"user_shell_command", "user_action", "subagent_notification"})  # they can be long


def noted_kind(item: Json, index: int) -> str:
    """Codex's own word for a block, such as user.text, or nothing."""
    kinds = (item.get(_NOTES) or {}).get("content_item_kinds") or ()
    return kinds[index] if index < len(kinds) and kinds[index] != "unknown" else ""


def label(item: Json, index: int, text: str) -> str:
    """Of a block of a user's or a developer's message. Empty for the user's own words."""
    opening, noted = _OPENING.match(text), noted_kind(item, index)
    found = (opening["tag"] or opening.lastgroup or "") if opening else ""
    if item["role"] != "user":
        return found if found in _LABELS else "developer"
    if noted.startswith("user.") and found not in ("image", "side"):
        return ""
    return found if found in _USER_LABELS else "added" if noted else ""
