"""The standing text in front of the history, and the updates that spare us rewriting it."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from magic_context.planner.view import Briefing, Notice, View
from magic_context.transcript.text import escape

GUIDANCE = "user-guidance"  # changes only at a full rebuild
_MOST_CHANGES = 30


def _wrap(name: str, lines: list[str]) -> str:
    return "\n".join([f"<{name}>", *map(escape, lines), f"</{name}>"])


def render(briefing: Briefing) -> str:
    return "\n".join(_wrap(name, list(lines.values())) for name, lines in briefing.items() if lines)


def update(told: Briefing, current: Briefing) -> str:
    """What has changed, or nothing."""
    parts = []
    for name in sorted({*told, *current} - {GUIDANCE}):
        before, after = told.get(name, {}), current.get(name, {})
        lines = [line for key, line in after.items() if before.get(key) != line]
        if len(lines) > _MOST_CHANGES:
            lines[_MOST_CHANGES:] = [f"…and {len(lines) - _MOST_CHANGES} more; ctx_search finds them."]
        if gone := [key for key in before if key not in after]:
            lines.append(f"No longer listed: {', '.join(gone)}")
        if lines:
            parts.append(_wrap("memory-updates" if name == "project-memory" else name, lines))
    return "\n".join(parts)


def replaced(told: Briefing, current: Briefing) -> Briefing:
    """What it takes to get back from `current` to `told`."""
    found: Briefing = {}
    for name in sorted({*told, *current}):
        before, after = told.get(name, {}), current.get(name, {})
        found[name] = {key: before.get(key, "") for key in before | after if before.get(key) != after.get(key)}
    return found


def taken_as_told(view: View, ordinal: int, current: Briefing, keys: Collection[str]) -> View:
    """The view with these lines counted as told, in a notice without text.

    Like any notice it ends with the message that carries it, so the lines are told after all if that leaves the view.
    """
    told = view.briefing_with_updates
    known: Briefing = {}
    for name in {**told, **current}:
        others = {key: line for key, line in told.get(name, {}).items() if key not in keys}
        if lines := others | {key: line for key, line in current.get(name, {}).items() if key in keys}:
            known[name] = lines
    if not keys or known == told:
        return view
    return replace(
        view, notices=(*view.notices, Notice(ordinal, "", replaced(told, known))), briefing_with_updates=known
    )


def with_notices(view: View, staying: Sequence[Notice]) -> View:
    """The view with only its first notices. What the others told has to be told again."""
    told = view.briefing_with_updates
    for notice in reversed(view.notices[len(staying) :]):
        sections = ((name, told.get(name, {}) | lines) for name, lines in notice.replaced.items())
        told = told | {name: {key: line for key, line in lines.items() if line} for name, lines in sections}
    return replace(view, notices=tuple(staying), briefing_with_updates=told)
