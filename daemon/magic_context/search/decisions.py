"""Finds the one past decision that a prompt clearly concerns. It prefers saying nothing to being wrong."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from magic_context.search import candidates, excerpts, index, ranking, terms
from magic_context.search.hits import Document, Hit, Sight
from magic_context.search.query import Query, parse
from magic_context.search.ranking import Candidate

# tests/benchmarks/hints.py measures these bars.
QUOTE = 240  # characters
_LONGEST_PROMPT = 600  # characters; no quotation could cover a longer one
_TERMS = 4  # of the prompt, that the quotation itself must hold
_COVERAGE = 0.5  # and the share of the prompt's weight that they must make up
_LEAD = 1.15  # over the best match elsewhere
_SAME_PLACE = 6  # messages
# A prompt that asks outright needs fewer words, and these words are not looked for.
_ASKS = re.compile(
    r"\b(?:why (?:did|do|are)(?:n['’]t)? we|(?:did(?:n['’]t)?|have(?:n['’]t)?) we(?= (?:decid|cho|agree|pick|settl))"
    r"|we(?= (?:decided|chose|agreed|picked|settled))|remind me)\b",
    re.IGNORECASE,
)
_ASKING = re.compile(
    r"\b(?:decide|cho+se|chosen|agree|pick|settle|go with|use|end up|remind me)(?:d|ed)?\b", re.IGNORECASE
)
_ASKED_COVERAGE = 0.6
_DECIDES = re.compile(
    r"\b(?:decid\w+|decision|agreed?|instead|rather than|because|chose|prefer\w*|let'?s (?:go|use)|go with"
    r"|should(?:n'?t)?|never|always|don'?t|do not|must|revert\w*|intentional\w*|on purpose|better|the fix|root cause"
    r"|keep|recommend\w*|so that)\b",
    re.IGNORECASE,
)


def _decides(candidate: Candidate) -> bool:
    if isinstance(candidate.origin, Document):
        return True
    # A long text from the user's side was pasted, or is a skill that the host has loaded.
    passage = excerpts.passage_of(candidate)
    pasted = passage.voice == "user" and (passage.start or len(passage.text) > _LONGEST_PROMPT)
    return not pasted and bool(_DECIDES.search(passage.text))


def _is_beside(one: Candidate, other: Candidate) -> bool:
    return bool(one.session) and one.session == other.session and abs(one.ordinal - other.ordinal) <= _SAME_PLACE


def _may_overrule(other: Candidate, found: Candidate, query: Query) -> bool:
    shared = (term.start for term in query.terms if term.start in found.profile.terms)
    return other.time > found.time and all(term in other.profile.terms for term in shared) and _decides(other)


def find(project: str, prompt: str, documents: Sequence[Document], sight: Sight | None, now: float) -> Hit | None:
    """Runs on a reader thread, on what is indexed already. What is in view competes too, so the hit may be in view."""
    if len(prompt) > _LONGEST_PROMPT:
        return None
    asks = bool(_ASKS.search(prompt))
    query = parse(_ASKING.sub(" ", prompt) if asks else prompt, now)
    least, coverage = (1, _ASKED_COVERAGE) if asks else (_TERMS, _COVERAGE)
    if len(query.terms) < least:
        return None
    shelves = [shelf for shelf in index.shelves(project) if shelf.source == "message"]
    pool = candidates.gather(query, shelves, documents, set(), None, 1)
    voices = ("user", "assistant", "record")
    said = [each for each in ranking.rank(query, *pool) if each.matched and each.candidate.profile.voice in voices]
    if not said:
        return None
    best, *others = said
    rivals = [each for each in others if not _is_beside(best.candidate, each.candidate)]
    if (rivals and best.score < _LEAD * rivals[0].score) or not _decides(best.candidate):
        return None
    if any(_may_overrule(each.candidate, best.candidate, query) for each in rivals):
        return None
    # With no sight the text is masked; with it, a fork's message is named as its own.
    masked, located = (next(excerpts.hits([best], query, pool.weights, each, QUOTE)) for each in (None, sight))
    quoted = terms.of(masked.text)
    held = [weight for term, weight in zip(query.terms, pool.weights, strict=True) if term.start in quoted]
    if len(held) < least or sum(held) < coverage:
        return None
    return replace(masked, session=located.session, ordinal=located.ordinal)
