"""Finds the questions that recur in a project's sessions. No model is called."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from magic_context.base import secrets
from magic_context.dreamer import wording
from magic_context.store.tables.sessions import MessageRow, SessionRow
from magic_context.transcript import activity
from magic_context.transcript.message import Message
from magic_context.transcript.text import untag

WINDOW = 30 * 86_400
SAME = 0.6
_LONGEST_PROMPT = 2000  # a longer one is pasted material, whose questions are not the user's
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_REQUEST = re.compile(r"(?i)(?:can|could|would|will|did|have|are) you\b(?! (?:explain|remind|tell))|shall we\b")


@dataclass(frozen=True)
class Question:
    text: str
    day: date
    host: str
    words: frozenset[str]


def _asked(message: Message) -> Iterator[str]:
    """What the user asked, and what the agent searched its memory for."""
    for part in message.parts:
        if part.kind == "text" and message.role == "user" and len(part.text) <= _LONGEST_PROMPT:
            sentences = (sentence.strip() for sentence in _SENTENCE_END.split(untag(part.text)))
            yield from (one for one in sentences if one.endswith(("?", "？")) and not _REQUEST.match(one))
        elif part.kind == "call" and part.tool.endswith("ctx_search"):
            yield from activity.strings(activity.arguments(part), ("query",))


def recent(project: str, now: float) -> list[Question]:
    """Runs in the store."""
    asks = (MessageRow.role == "user") & (MessageRow.body.contains("?") | MessageRow.body.contains("？"))
    searches = (MessageRow.role == "assistant") & MessageRow.body.contains('ctx_search"')
    sessions = SessionRow.select().where(SessionRow.project == project, SessionRow.updated > now - WINDOW)
    found = []
    for session in sessions.where(~SessionRow.subagent):
        own = MessageRow.select().where(MessageRow.session == session.id, MessageRow.time > now - WINDOW)
        for row in own.where(~MessageRow.inherited, asks | searches):
            for text in _asked(row.entry().message):
                if len(text) <= 300 and len(words := wording.words(text)) >= 3 and not secrets.find(text):
                    found.append(Question(text, date.fromtimestamp(row.time), session.host, words))
    return found


def recurring(questions: Iterable[Question]) -> list[list[Question]]:
    """Groups of like questions that were asked on more than one day, the most persistent first."""
    groups: list[list[Question]] = []
    by_word: defaultdict[str, list[int]] = defaultdict(list)
    for question in questions:
        near = sorted({number for word in question.words for number in by_word[word]})
        score, best = max(((wording.likeness(question.words, groups[n][0].words), n) for n in near), default=(0, 0))
        if score >= SAME:
            groups[best].append(question)
            continue
        for word in question.words:
            by_word[word].append(len(groups))
        groups.append([question])
    return sorted((group for group in groups if days(group) > 1), key=days, reverse=True)


def days(group: list[Question]) -> int:
    return len({question.day for question in group})
