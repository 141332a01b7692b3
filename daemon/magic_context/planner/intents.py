"""Takes what the agent and the user have asked for into the view. What needs a rebuild waits there for one."""

import functools
from collections.abc import Sequence

from msgspec.structs import replace

from magic_context.planner.situation import Intent
from magic_context.planner.stand_ins import Kind, StandIn
from magic_context.planner.view import View
from magic_context.transcript.files import matches
from magic_context.transcript.steps import Timeline


def _with_intent(view: View, intent: Intent) -> View:
    pins, unpins = intent.pin, intent.unpin
    files = dict.fromkeys(each for each in (*view.pinned_files, *pins) if isinstance(each, str) and each not in unpins)
    tags = {each for each in (*view.pinned_tags, *pins) if isinstance(each, int) and each not in unpins}
    return replace(
        view,
        pending_stand_ins={tag: each for tag, each in view.pending_stand_ins.items() if tag not in pins}
        | intent.replace,
        dropped=view.dropped.difference(pins).union(intent.replace),
        dropped_files=view.dropped_files | intent.drop_files,
        pinned_files=tuple(files),
        pinned_tags=frozenset(tags - intent.replace.keys()),
        paused=view.paused if intent.pause is None else intent.pause,
    )


def taken_in(view: View, intents: Sequence[Intent]) -> View:
    return functools.reduce(_with_intent, intents, view)


def with_newly_pinned(view: View, timeline: Timeline, intents: Sequence[Intent]) -> View:
    """To pin a file takes back the agent's earlier drops of it."""
    patterns = [each for intent in intents for each in intent.pin if isinstance(each, str)]
    if not patterns:
        return view
    files = [file for file in timeline.files.by_path.values() if any(matches(file.path, each) for each in patterns)]
    paths, tags = {file.path for file in files}, {tag for file in files for tag in file.reads}
    return replace(
        view,
        dropped=view.dropped - tags,
        dropped_files={path: through for path, through in view.dropped_files.items() if path not in paths},
        pending_stand_ins={tag: each for tag, each in view.pending_stand_ins.items() if tag not in tags},
    )


def with_new_results(view: View, new: dict[int, StandIn]) -> View:
    """What the model is shown only in short is not shown in full later."""
    if not new:
        return view
    unseen = {tag for tag, stand_in in new.items() if stand_in.kind != Kind.TIDIED}
    return replace(view, stand_ins=view.stand_ins | new, dropped=view.dropped | unseen)
