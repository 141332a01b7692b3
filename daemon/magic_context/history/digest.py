"""A compartment made by code, for a span that no model has summarised."""

from collections.abc import Iterable, Sequence

from magic_context.history.compartment import Compartment
from magic_context.transcript.steps import Step
from magic_context.transcript.text import shorten, untag


def _line(label: str, values: Iterable[str], most: int, width: int) -> list[str]:
    """The newest few distinct values."""
    distinct = list(dict.fromkeys(filter(None, values)))
    shown = [shorten(value, width) for value in distinct[-most:]]
    more = f" (and {len(distinct) - most} more)" if len(distinct) > most else ""
    return [f"{label}: {'; '.join(shown)}{more}"] if shown else []


def digest(steps: Sequence[Step]) -> Compartment:
    """The user's words, the files and the checks' verdicts are not in it: history gives those beside it."""
    items = [item for step in steps for item in step.items]
    others = [item for item in items if item.kind in ("other", "fetch")]
    replies = [step for step in steps if step.is_reply]
    earlier = [step.text for step in steps if step.entries[0].message.role == "summary"]
    news = [f"{shorten(text, 80)} (message {step.ordinal})" for step in steps for text in step.news]
    lines = [
        *_line("Earlier summary", earlier, 1, 2000),
        *_line("You said", (step.text for step in replies), 4, 300),
        *_line("You thought", (step.thought[-300:] for step in replies), 3, 300),
        *_line("Ran", (item.subject for item in items if item.kind == "command" and not item.touches), 4, 80),
        *_line("Also used", (f"{item.call.tool} (message {item.ordinal})" for item in others), 6, 60),
        *_line("Added by the host", news, 6, 110),
    ]
    changed = (path for item in items if item.result for path in (*item.changed_paths, *item.scripted_paths))
    names = list(dict.fromkeys(path.rpartition("/")[2] for path in changed))
    title = f"Changed {', '.join(names[:4])}" if names else f"{len(items)} tool calls" if items else "Conversation"
    return Compartment(steps[0].ordinal, steps[-1].end, title, untag("\n".join(lines)), by_code=True)
