"""Groups the blocks between two replies in a way that does not change as the conversation goes on.

After an interrupt or an error, Claude Code adds the next prompt to the message that holds the last results. The daemon
would take that for another message, and go back to the view before it. The API joins neighbouring messages of one
role, so the grouping means nothing to the model.
"""

from collections.abc import Iterable

from magic_context.transcript.message import Json
from magic_context_adapters.ck_mc import wording

SPLIT_OFF = "split_off"  # on a message that was parted from its results: the skills that they launched


def _is_added(block: Json) -> bool:
    return block.get("type") == "text" and wording.is_added(block["text"])


def regroup(messages: Iterable[Json]) -> list[Json]:
    """A prompt is parted from the results before it, and joined to the reminders that were sent ahead of it."""
    grouped: list[Json] = []
    for message in messages:
        content, last = message["content"], grouped[-1] if grouped else {}
        results = max((n for n, block in enumerate(content, 1) if block.get("type") == "tool_result"), default=0)
        if message["role"] != "user":
            grouped.append(message)
        elif results and not all(map(_is_added, content[results:])):
            grouped.append(message | {"content": content[:results]})
            skills = wording.launched_skills(content[:results])
            grouped.append(message | {"content": content[results:], SPLIT_OFF: skills})
        elif not results and last.get("role") == "user" and all(map(_is_added, last["content"])):
            grouped[-1] = last | message | {"content": last["content"] + content}
        else:
            grouped.append(message)
    return grouped


def rejoin(messages: Iterable[Json]) -> list[Json]:
    """Put each prompt that was parted from its results back, or in its own message where they have left."""
    joined: list[Json] = []
    for message in messages:
        if SPLIT_OFF not in message:
            joined.append(message)
        elif joined and joined[-1]["role"] == "user":
            joined[-1] = joined[-1] | {"content": joined[-1]["content"] + message["content"]}
        else:
            joined.append({key: value for key, value in message.items() if key != SPLIT_OFF})
    return joined
