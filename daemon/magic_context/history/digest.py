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
    """The user's prompts are not in it: they are quoted beside every compartment."""
    items = [item for step in steps for item in step.items]
    failed = [(item, item.result.text) for item in items if item.result and item.result.error]
    changed = [item.path for item in items if item.kind in ("edit", "write") and item.result and not item.result.error]
    messages = [entry.message for step in steps for entry in step.entries]
    earlier = [part.text for message in messages if message.role == "summary" for part in message.parts]
    said = [p.text for message in messages if message.role == "assistant" for p in message.parts if p.kind == "text"]
    added = [
        f"[{step.ordinal}] {shorten(text, 100)} … {text[-200:]}"
        for step in steps
        if step.entries[0].message.role == "user" and not step.user_parts
        for text in ["".join(part.text for part in step.entries[0].message.parts)]
    ]
    lines = [
        *_line("Earlier summary", earlier, 1, 2000),
        *_line("Changed", changed, 10, 100),
        *_line("Read", (item.path for item in items if item.kind == "read" and item.path not in changed), 6, 100),
        *_line("Ran", (item.subject for item in items if item.kind == "command"), 4, 80),
        *_line(
            "Also used",
            (item.call.tool for item in items if item.kind not in ("read", "edit", "write", "command")),
            6,
            30,
        ),
        *_line("Errors", (f"{item.call.tool}: {text[:1000]}" for item, text in failed), 2, 120),
        *_line("Added by the host", added, 2, 330),
        *_line("Last reply", said[-1:], 1, 400),
    ]
    names = list(dict.fromkeys(path.rpartition("/")[2] for path in changed if path))
    title = f"Changed {', '.join(names[:4])}" if names else f"{len(items)} tool calls" if items else "Conversation"
    return Compartment(steps[0].ordinal, steps[-1].end, title, untag("\n".join(lines)), by_code=True)
