"""A form names a method in `do`, and its fields are that method's parameters."""

import json
from typing import get_origin

import msgspec
from yarl import URL

from magic_context.dashboard.visit import Form, Visit
from magic_context.errors import UserError
from magic_context.rpc.table import METHODS
from magic_context.transcript.message import Json

_PICKED_UP = " Running sessions are told with their next request."
OUTCOMES = {
    "memory.add": "Saved as #{id}." + _PICKED_UP,
    "memory.edit": "Saved #{id}." + _PICKED_UP,
    "memory.merge": "Merged into #{id}." + _PICKED_UP,
    "memory.archive": "Archived #{id}. It can be restored at any time.",
    "memory.restore": "Restored #{id}.",
    "memory.revert": "Brought back, as version {version}.",
    "primer.add": "Saved primer #{id}.",
    "primer.edit": "Saved primer #{id}.",
    "note.add": "Saved note #{id}.",
    "note.edit": "Saved note #{id}.",
    "note.dismiss": "Dismissed note #{id}.",
    "workspace.create": "Created the workspace.",
    "workspace.share": "Saved what the workspace shares.",
    "workspace.add": "Added the project.",
    "workspace.remove": "Took the project out.",
    "workspace.delete": "Deleted the workspace. Its projects keep their memories.",
    "dream.run": "Started. A run that finds nothing to do leaves no record.",
    "dream.undo": "{detail}",
    "dream.approve": "Applied the changes.",
    "dream.reject": "Discarded the changes.",
    "config.set": "Saved in your magic-context.jsonc.",
}


def _setting(text: str) -> object:
    """JSON, or bare words for a string. Nothing at all brings the default back."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text.strip() or None


def _params(method: str, form: Form) -> Json:
    kind, given = METHODS[method].params, dict[str, object]()
    for field in msgspec.structs.fields(kind):
        values = form.get(field.name, [])
        if get_origin(field.type) in (list, tuple) or len(values) > 1:
            given[field.name] = values  # with no box ticked, a browser sends nothing
        elif values:
            given[field.name] = _setting(values[0]) if (method, field.name) == ("config.set", "value") else values[0]
    try:
        params: Json = msgspec.to_builtins(msgspec.convert(given, kind, strict=False))
    except msgspec.ValidationError as error:
        raise UserError(f"Nothing was saved, because a field is not right: {error}") from error
    return params


async def submit(visit: Visit, form: Form) -> tuple[str, URL]:
    """What to tell the user, and on which page."""
    method = form.get("do", [""])[-1]
    if method not in OUTCOMES:
        raise UserError("This form names no action. Load the page again.")
    result = await visit.call(method, **_params(method, form))
    await visit.choose_project(required=False)
    place = visit.link(f"/mem/{result['id']}") if method == "memory.merge" else visit.here()
    return OUTCOMES[method].format_map(result if isinstance(result, dict) else {}), URL(place)
