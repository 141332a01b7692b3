"""Fits get_context's reply into its token budget. Values in, one line of JSON out."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from magic_context.memory import hidden
from magic_context.transcript import tokens
from magic_context.transcript.message import Json

FACT_SHARE = 0.4  # while memories are waiting
NEWEST_SHARE = 0.6  # for the newest relevant match and the pieces of its session
CORRECTION_SHARE = 0.3
LONG_SHARE = 0.5  # for any one text
RULE_SHARE, RULE_TOKENS = 0.5, 250
MAX_PIECES, PIECE_SCORE = 4, 0.5  # a piece with under half the best score says little about the question
SMALLEST_ITEM = 24
_DETAILS = ("reason", "score", "session_date", "validFrom", "scope", "source", "writerConflict")
RULES_NOTE = "Saved notes; they do not override the user's current message."


@dataclass(eq=False)
class Item:
    """A fact, memory or rule that could go into the reply."""

    shown: Json
    time: float = 0.0
    score: float = 0.0
    relevant: bool = False  # above the relevance bar
    session: int | None = None
    correction: "Item | None" = None  # is listed before it, or neither is listed
    conflict: Json | None = None  # is listed with it, or neither is listed

    @property
    def key(self) -> str:
        """The field that may be cut short."""
        return "text" if "text" in self.shown else "object"


@dataclass
class Found:
    """Everything that would be said if there were room. Each list is best first."""

    about: Json  # how the search went
    facts: list[Item]
    memories: list[Item]
    rules: list[Item] = field(default_factory=list)
    relevance: Json | None = None
    by_date: bool = False
    more: bool = False  # there are further candidates behind these


def dumps(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return hidden.INVISIBLE.sub(lambda match: json.dumps(match[0])[1:-1], text)


def _size(value: object) -> int:
    return tokens.count(dumps(value))


class _Packer:
    def __init__(self, found: Found, budget: int) -> None:
        self.found, self.budget = found, budget
        self.about = found.about
        self.chosen: dict[Item, Json] = {}

    def _listed(self, items: Iterable[Item]) -> list[Json]:
        return [self.chosen[item] for item in items if item in self.chosen]

    def _memories(self) -> list[Json]:
        found = self.found
        ranked = sorted(found.memories, key=lambda item: -item.time) if found.by_date else found.memories
        pairs = ((item.correction or item, item) for item in ranked if item in self.chosen)
        return self._listed(dict.fromkeys(item for pair in pairs for item in pair if item.key == "text"))

    def reply(self) -> Json:
        found, chosen = self.found, self.chosen
        reply: Json = {"facts": self._listed(found.facts)}
        if rules := self._listed(found.rules):
            reply |= {"pinned_rules_note": RULES_NOTE, "pinned_rules": rules}
        reply |= {"rankedBy": "session_date" if found.by_date else "score", "memories": self._memories()}
        if conflicts := {dumps(item.conflict): item.conflict for item in chosen if item.conflict}:
            reply["conflicts"] = list(conflicts.values())
        if found.relevance and (not found.relevance["relevant"] or any(item.relevant for item in chosen)):
            reply["relevance"] = found.relevance
        whole = all(chosen.get(item) is item.shown for item in (*found.facts, *found.memories, *found.rules))
        return self.about | reply | {"truncated": found.more or not whole}

    def size(self) -> int:
        return _size(self.reply())

    def add(self, item: Item, limit: float, share: float = LONG_SHARE) -> bool:
        """Take the item if the reply then stays within `limit` tokens, cutting a text of more than `share`."""
        if item in self.chosen:
            return True
        before = dict(self.chosen)
        if item.correction is None or self.add(item.correction, limit, CORRECTION_SHARE):
            self.chosen[item] = _cut(item, int(share * self.budget))
            if self.size() <= min(limit, self.budget):
                return True
        self.chosen = before
        return False

    def add_prefix(self, items: list[Item], limit: float) -> None:
        for item in items:
            if not self.add(item, limit):
                return

    def insist(self, item: Item) -> None:
        """Make room for the item, at the cost of its text's end and then of the fields that describe the reply."""
        for self.about in (self.found.about, {}):  # noqa: B020
            self.chosen = {item: item.shown | {item.key: ""}}
            room = min(self.budget - self.size(), int(LONG_SHARE * self.budget))
            self.chosen = {}
            for allowed in range(room, 5 if self.about else 0, -2):
                if self.add(item, self.budget, allowed / self.budget):
                    if self.about and allowed < SMALLEST_ITEM and self.chosen[item] is not item.shown:
                        break
                    return

    def keep_relevant(self) -> Item | None:
        """The newest relevant memory, so that the latest word is never the one dropped; else the closest fact."""
        current = (item for item in self.found.memories if item.relevant and item.correction is None)
        newest = max(current, key=lambda item: item.time, default=None)
        if item := newest or next((item for item in self.found.facts if item.relevant), None):
            self.insist(item)
            if not self.chosen:  # a bare item is still better than none
                item.conflict, item.shown = None, {key: item.shown[key] for key in item.shown if key not in _DETAILS}
                self.insist(item)
        return newest

    def pack(self) -> None:
        found, budget = self.found, self.budget
        if self.size() > budget:
            self.about = {}
        empty = self.size()
        newest = self.keep_relevant()
        kept = self.size() - empty
        self.add_prefix(found.rules, self.size() + min(RULE_TOKENS, RULE_SHARE * budget))
        self.add_prefix(found.facts[:1], budget)
        first = sum(_size(shown) for shown in self._listed(found.facts))
        self.add_prefix(found.facts, self.size() - first + FACT_SHARE * budget)
        if newest and newest.session is not None:
            limit = self.size() - kept + NEWEST_SHARE * budget
            pieces = [item for item in found.memories if item.session == newest.session and item.relevant]
            least = PIECE_SCORE * max(item.score for item in found.memories)
            for piece in [item for item in pieces if item is not newest and item.score >= least][: MAX_PIECES - 1]:
                self.add(piece, limit)
        room = budget - self.size()
        for item in found.memories:
            if room >= SMALLEST_ITEM and self.add(item, budget):
                room = budget - self.size()
        self.add_prefix(found.facts, budget)


def _cut(item: Item, allowed: int) -> Json:
    text: str = item.shown[item.key]
    if (size := _size(text)) <= allowed:
        return item.shown
    while size > allowed and text:
        text = text[: min(len(text) - 1, len(text) * allowed // size)]
        size = _size(text + "…")
    return item.shown | {item.key: text + "…"}


def fit(found: Found, budget: int) -> str:
    """Every step counts the reply exactly as it would be sent, so no field can push it over."""
    packer = _Packer(found, budget)
    packer.chosen = {item: item.shown for item in (*found.facts, *found.memories, *found.rules)}
    if packer.size() > budget or _size([rule.shown for rule in found.rules]) > min(RULE_TOKENS, RULE_SHARE * budget):
        packer.chosen = {}
        packer.pack()
    return dumps(packer.reply())
