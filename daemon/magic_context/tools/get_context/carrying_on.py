"""Requests such as "carry on from where we left off" ask for the latest work, and not for texts with those words."""

import re
from typing import NamedTuple

from magic_context.base import words
from magic_context.base.english import STOP_WORDS

_PHRASE = re.compile(
    r"\b(?:(?:left|leave|leaving) off|carry on|pick(?: \w+)? up where|where (?:were|are) we|where did we stop"
    r"|what(?: is|'s|’s| was)(?: still)? (?:left|open|next|remaining|outstanding)|what remains|left to do"
    r"|what (?:were we|was i) (?:doing|working on)|(?:last|previous) session)\b"
    r"|\A\W*(?:(?:please|ok|okay|now|let's)\W+)*(?:continue|resume|keep going|go on)\b",
    re.IGNORECASE,
)
_EMPTY = STOP_WORDS | {"let", "now", "ok", "okay", "please", "stopped", "task", "time", "last", "work", "yesterday"}


class Reading(NamedTuple):
    carries_on: bool
    subject: str  # what is left to search for


def read(query: str) -> Reading:
    rest, phrases = _PHRASE.subn(" ", query)
    if not phrases:
        return Reading(False, query)
    return Reading(True, rest.strip() if words.stems(rest, without=_EMPTY) else "")
