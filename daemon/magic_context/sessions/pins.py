"""Keeping things in view on request: pins for files and tags, and a pause on all hiding."""

import re
from collections.abc import Sequence

from magic_context.errors import UserError
from magic_context.planner.intents import taken_in
from magic_context.planner.situation import Intent
from magic_context.planner.view import View
from magic_context.sessions.session import Session
from magic_context.transcript.files import matches
from magic_context.transcript.ranges import parse_tags

Pin = int | str

_TAGS = re.compile(r"(?:[§#]?\d+§?[\s,–-]*)+")
MOST_TAGS = 50


def _upcoming(session: Session) -> View:
    """The view with what has been asked for since the last request."""
    return taken_in(session.view, [intent for _, intent in session.intents.values()])


def _of_tags(session: Session, tags: Sequence[int]) -> list[Pin]:
    """A tag on a file's text stands for the file: the text alone would go out of date."""
    if len(tags) > MOST_TAGS:
        raise UserError(f"At most {MOST_TAGS} tags can be kept at once. Name the ones that matter most.")
    found: list[Pin] = []
    for tag in tags:
        if not 0 < tag <= session.tree.last_tag:
            raise UserError(f"There is no tag {tag}. Use the §N§ number beside a result.")
        visits = session.timeline.files.visited_with(tag)
        found += [file.path for file, visit in visits if visit.touch.kind != "rewrite"] or [tag]
    return found


def read(session: Session, text: str) -> list[Pin]:
    """Tags, or paths and patterns with commas between them."""
    if _TAGS.fullmatch(text.strip()):
        return _of_tags(session, parse_tags(text))
    pins: list[Pin] = []
    for name in filter(None, (each.strip(" \"'`").removeprefix("@") for each in re.split(r",|\s+(?=@)", text))):
        pins += _of_tags(session, parse_tags(name)) if _TAGS.fullmatch(name) else [name.removeprefix("./")]
    return pins


def _spelt(pins: Sequence[Pin]) -> str:
    return ", ".join(f"§{pin}§" if isinstance(pin, int) else pin for pin in dict.fromkeys(pins))


def _pinned(session: Session) -> list[Pin]:
    view = _upcoming(session)
    return [*view.pinned_files, *sorted(view.pinned_tags)]


def described(session: Session) -> list[str]:
    """Lines for /ctx-status."""
    pins = [*_pinned(session), *session.settings.compaction.keep_files]
    paused = ["Paused: nothing more is hidden unless a request cannot fit. /ctx-pause off ends that."]
    return [f"Pinned: {_spelt(pins)}"] * bool(pins) + paused * _upcoming(session).paused


async def pin(session: Session, text: str, call_id: str = "") -> str:
    if not (pins := read(session, text)):
        return f"Pinned: {_spelt(_pinned(session)) or 'nothing'}. To add one: /ctx-pin FILE, PATTERN or TAG."
    await session.intend(Intent(pin=tuple(pins)), call_id)
    known = session.timeline.files.by_path
    unread = [each for each in pins if isinstance(each, str) and not any(matches(path, each) for path in known)]
    waiting = f" {_spelt(unread)} has not been read in this session, so that begins when it is." * bool(unread)
    return f"Keeping {_spelt(pins)} in view for as long as it fits.{waiting}"


async def unpin(session: Session, text: str) -> str:
    """With no name, or "all", every pin goes."""
    pinned = _pinned(session)
    named = pinned if text.strip() in ("", "all") else read(session, text)
    paths = [each for each in named if isinstance(each, str)]
    gone = [each for each in pinned if each in named or any(matches(str(each), path) for path in paths)]
    if not gone:
        raise UserError(
            f"That is not pinned. Pinned: {_spelt(pinned) or 'nothing'}. "
            "Patterns in compaction.keep_files are changed in the config."
        )
    await session.intend(Intent(unpin=tuple(gone)))
    return f"No longer pinned: {_spelt(gone)}."


async def pause(session: Session, text: str) -> str:
    choices = {"": True, "on": True, "off": False}
    if (wanted := choices.get(text.strip().lower())) is None:
        raise UserError("Type /ctx-pause to pause hiding, and /ctx-pause off to go on with it.")
    await session.intend(Intent(pause=wanted))
    if wanted:
        return "Nothing more is hidden in this session, unless a request cannot fit. /ctx-pause off ends that."
    return "Old content is hidden again when that pays."
