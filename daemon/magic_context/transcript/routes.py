"""What a text is: the user's words, an instruction that holds until further notice, or something passing.

An adapter lists its host's routes as data. The planner acts only on their meanings.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from magic_context.transcript.message import Kind, Part

Meaning = Literal[
    "user",  # the user's own words; they stay word for word, in their step or quoted in history
    "instruction",  # said once, and meant until a later text on its topic replaces or revokes it; its step stays
    "revocation",  # ends the instructions on its topic, and stays for as long as one of them is in view
    "report",  # news that is not the user's, such as a subagent's result; the historian is shown it
    "boilerplate",  # a routine reminder; the historian is not shown it
]


class Route(Struct, frozen=True):
    """One way in which a text reaches the model. A part takes every route whose conditions it meets."""

    name: str  # for people: "an approved plan"
    meaning: Meaning
    kind: Kind = "context"  # of the part: context, text or result
    tool: str = ""  # for a result, a regular expression for the whole name of the tool that gave it
    error: bool | None = None  # for a result, whether it must be an error
    label: str = ""  # a regular expression for the part's whole label; it too may have a group named `topic`
    # Regular expressions, searched in the part's text and in the JSON arguments of a result's call. A group named
    # `text` narrows the route to that stretch of the part, and one named `topic` is added to the topic.
    pattern: str = ""
    call_pattern: str = ""
    topic: str = ""  # without one, an instruction is replaced only by the very same text
    forgeable: bool = False  # a tool's output could hold the same words, so they never become a rule or a memory
    for_one_turn: bool = False  # an instruction that the host repeats at each prompt, and ends by leaving it out


class Said(NamedTuple):
    """A part, or a stretch of one, with its meaning."""

    meaning: Meaning
    text: str
    part: Part
    name: str = "a prompt"
    topic: str = ""
    forgeable: bool = False
    call: Part | None = None  # what it answers, if it came as a result
    for_one_turn: bool = False

    @property
    def is_standing(self) -> bool:
        return self.meaning in ("instruction", "revocation")

    @property
    def is_in_output(self) -> bool:
        """Whether the host put it into a result, beside the tool's own output."""
        return self.part.kind == "result" and self.forgeable and self.meaning != "user" and self.text != self.part.text


def _fits(route: Route, part: Part, call: Part | None) -> bool:
    return (
        route.kind == part.kind
        and route.error in (None, part.error)
        and (not route.label or bool(re.fullmatch(route.label, part.label)))
        and (not route.tool or bool(call and re.fullmatch(route.tool, call.tool)))
    )


def _taken(route: Route, part: Part, call: Part | None) -> Iterator[Said]:
    if not (in_call := re.search(route.call_pattern, call.text if call else "")):
        return
    for found in re.finditer(route.pattern or r"\A", part.text):
        in_label = re.fullmatch(route.label, part.label)
        groups = (in_label.groupdict() if in_label else {}) | in_call.groupdict() | found.groupdict()
        text = (groups["text"] or "") if "text" in groups else part.text
        topic = f"{route.topic} {groups.get('topic') or ''}".strip() or topic_of(text)
        yield Said(route.meaning, text, part, route.name, topic, route.forgeable, call, route.for_one_turn)
        if not groups:
            return


def topic_of(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def classify(routes: Sequence[Route], part: Part, call: Part | None = None) -> list[Said]:
    """For any part but the model's own. Of a text or an attachment, what no route takes is the user's."""
    found = [said for route in routes if _fits(route, part, call) for said in _taken(route, part, call)]
    if part.kind not in ("text", "media") or any(said.meaning == "user" for said in found):
        return found
    rest = without(part.text, found)
    return [Said("user", rest, part), *found] if rest or not found else found


def without(text: str, stretches: Sequence[Said]) -> str:
    for said in stretches:
        text = text.replace(said.text, "", 1)
    return text.strip() if stretches else text
