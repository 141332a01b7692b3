"""Tells Claude Code's own words from the user's. A request mixes them, with only their wording to go by."""

import re
from collections.abc import Iterable, Sequence

from magic_context.transcript.message import Json

SUMMARY = "This session is being continued from a previous conversation"
LOADED_ALREADY = r"Skill /\S+ is already loaded above"
_OPEN, _CLOSE = "<system-reminder>\n", "</system-reminder>"
_ADDED = re.compile(
    r"\s*<(?:system-reminder|local-command-\w+|task-notification)>|\[Request interrupted by user|Tool loaded\.\s*\Z"
    r"|<command-name>[^<]*</command-name>\s*<command-message>[^<]*</command-message>\s*<command-args></command-args>"
)
_STANDING = re.compile(
    r"(?:Codebase and user instructions|# claudeMd|Contents of .*(?:(?:CLAUDE|AGENTS)[.\w]*|/\.claude/rules/.*)\.md"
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
_OUTPUT = re.compile(rf"(?:{_OPEN})?(?:Result of calling the |<task-notification>|<local-command-std)")
_LAUNCH = re.compile(r"Launching skill(?: from an MCP server)?: (\S+)")
_COMMAND = re.compile(r"<command-message>[^<]*</command-message>\s*<command-name>/?([^<]+)")
_NO_SKILL = re.compile(r"<command-|\[Tool call refused by user\]|\(Re-invocation of /.*\Z")
_LOADED_ALREADY = re.compile(LOADED_ALREADY)
_REMINDER = re.compile(f"^(?={_OPEN})", re.MULTILINE)


def is_added(text: str) -> bool:
    """Whether this block of a user's message is the host's."""
    return bool(_ADDED.match(text)) and not _QUEUED.match(text)


def is_output(text: str) -> bool:
    """Whether the host's block holds a mentioned file, a command's output or the news of a task."""
    return bool(_OUTPUT.match(text))


def launched_skills(results: Iterable[Json]) -> list[str]:
    """The names of the skills whose texts follow these results."""
    contents = (block.get("content") for block in results)
    return [found[1] for text in contents if isinstance(text, str) and (found := _LAUNCH.match(text))]


def skill_texts(texts: Sequence[str], launched: Sequence[str]) -> dict[int, str]:
    """Which of a message's texts are those of skills and slash commands, with their names. They look like prompts."""
    possible = [at for at, text in enumerate(texts) if text and not (_NO_SKILL.match(text) or _QUEUED.match(text))]
    possible = [at for at in possible if not is_added(texts[at])]
    # A note that the user typed while allowing the call can come first.
    likeliest = sorted(possible, key=lambda at: not texts[at].startswith(("Base directory for", "Skill /")))
    names = dict(zip(likeliest, launched, strict=False))
    names |= {at: found[1] for at in possible if at and (found := _COMMAND.match(texts[at - 1]))}
    return {at: name for at, name in names.items() if not _LOADED_ALREADY.match(texts[at])}


def unwrapped(text: str) -> str:
    """A prompt that was typed in mid-turn, or the news of a task, as the transcript has it: without the explanation."""
    found = _QUEUED.match(text) or _NOTIFICATION.match(text)
    return found[1] if found else text


def riders(result: str) -> list[str]:
    """The mid-turn prompts and standing instructions at the end of a tool's result.

    They go there for a model that takes no system messages. A tool could print the same words, so they must stay
    within the result and never count as the user's.
    """
    if not result.rstrip().endswith(_CLOSE):
        return []
    reminders = (piece.rstrip() for piece in _REMINDER.split(result)[1:])
    lasting = (piece for piece in reminders if _QUEUED.match(piece) or _STANDING.match(piece, len(_OPEN)))
    return [f"\n\n{piece}" for piece in lasting if piece.endswith(_CLOSE)]
