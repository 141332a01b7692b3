"""Tells Claude Code's own words from the user's. A request mixes them, with only their wording to go by."""

import re

SUMMARY = "This session is being continued from a previous conversation"
_OPEN, _CLOSE = "<system-reminder>\n", "</system-reminder>"
_ADDED = re.compile(
    r"\s*<(?:system-reminder|local-command-\w+|task-notification)>|\[Request interrupted by user|Tool loaded\.\s*\Z"
    r"|<command-name>[^<]*</command-name>\s*<command-message>[^<]*</command-message>\s*<command-args></command-args>"
)
# Claude Code says each of these once, in a message, and counts on it for the rest of the session.
_STANDING = re.compile(
    r"^(?:Codebase and user instructions|# claudeMd|Contents of .*(?:(?:CLAUDE|AGENTS)[.\w]*|/\.claude/rules/.*)\.md"
    r"|# Environment$|# MCP Server Instructions|The following (?:deferred tools|skills) are|Available agent types)",
    re.MULTILINE,
)
_QUEUED = re.compile(
    rf"(?:{_OPEN})?The user sent a new message while you were working:\n(.*)"
    r"\n\n(?:This is how Claude Code surfaces|IMPORTANT: After completing)",
    re.DOTALL,
)
_NOTIFICATION = re.compile(
    rf"(?>{_OPEN}\[SYSTEM NOTIFICATION.*?(?=<task-notification>))?(<task-notification>.*</task-notification>)",
    re.DOTALL,
)
_REMINDER = re.compile(f"^(?={_OPEN})", re.MULTILINE)


def is_added(text: str) -> bool:
    """Whether this block of a user's message is the host's."""
    return bool(_ADDED.match(text)) and not _QUEUED.match(text)


def is_standing(text: str) -> bool:
    return bool(_STANDING.search(text))


def unwrapped(text: str) -> str:
    """A prompt that was typed in mid-turn, or the news of a task, as the transcript has it: without the explanation."""
    found = _QUEUED.match(text) or _NOTIFICATION.match(text)
    return found[1] if found else text


def riders(result: str) -> str:
    """The mid-turn prompts and standing instructions at the end of a tool's result.

    They go there for a model that takes no system messages. A tool could print the same words, so they must stay
    within the result and never count as the user's.
    """
    if not result.rstrip().endswith(_CLOSE):
        return ""
    reminders = (piece.rstrip() for piece in _REMINDER.split(result)[1:])
    lasting = (piece for piece in reminders if _QUEUED.match(piece) or _STANDING.match(piece, len(_OPEN)))
    return "".join(f"\n\n{piece}" for piece in lasting if piece.endswith(_CLOSE))
