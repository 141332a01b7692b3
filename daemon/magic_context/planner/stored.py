"""Reads stored views and intents. Those of format 1 hold a stand-in's text without its kind."""

from typing import Any

import msgspec

from magic_context.planner.situation import Intent
from magic_context.planner.stand_ins import Kind
from magic_context.planner.view import View

_OPENINGS = {
    "[dropped §": Kind.HIDDEN,
    "[hidden: ": Kind.HIDDEN,
    "[In place of this result: ": Kind.MERGED,
    "[Written. The file has been changed since": Kind.OVERTAKEN,
    '{"status": "spilled"': Kind.SPILLED,
}


def _kind_of(text: str) -> Kind:
    other = Kind.CLIPPED if " characters left out to fit; ctx_expand " in text else Kind.SUMMARY
    return next((kind for opening, kind in _OPENINGS.items() if text.startswith(opening)), other)


def _with_kinds(body: str, *fields: str) -> Any:
    value = msgspec.json.decode(body)
    for stand_ins in (value.get(name, {}) for name in fields):
        stand_ins |= {tag: (_kind_of(text), text) for tag, text in stand_ins.items() if isinstance(text, str)}
    return value


def read_view(body: str) -> View:
    return msgspec.convert(_with_kinds(body, "shown", "queued"), View, str_keys=True)


def read_intent(body: str) -> Intent:
    return msgspec.convert(_with_kinds(body, "replace"), Intent, str_keys=True)
