"""Whether a match is close to the request, or only the nearest thing on file."""

import re

from magic_context.base import words
from magic_context.search import query as queries
from magic_context.search import terms
from magic_context.search.hits import Hit, Results
from magic_context.transcript.message import Json

COVERAGE = 0.35  # the share of the query's weight that a keyword match must hold
SUBJECT_SHARE, SUBJECT_TERMS = 0.25, 2  # or how much of a memory's own words the request must use
STRANGER_COVERAGE, STRANGER_SIMILARITY = 0.8, 0.05  # the stricter bars for a question about an unknown name
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")


class Judge:
    def __init__(self, query: str, results: Results, now: float) -> None:
        self._results, self._now = results, now
        self._terms = self._content(query)
        # "What is Marta's favourite colour?" is not answered by Dana's, however many words they share.
        names = {f" {words.stem(words.fold(name))} " for name in _NAME.findall(query)} & self._terms
        on_file = terms.of(" ".join(hit.text for hit in results.hits)) if names else ""
        self._stranger = query.endswith("?") and any(name not in on_file for name in names)
        self.bar = None if results.bar is None else round(results.bar + STRANGER_SIMILARITY * self._stranger, 2)

    def _content(self, text: str) -> set[str]:
        return {term.exact for term in queries.parse(text, self._now).terms if term.weight == 1}

    def _about_its_subject(self, hit: Hit) -> bool:
        """A long request has many words that no memory could hold, so ask how much of the memory it holds."""
        own = self._content(hit.text)
        return len(own & self._terms) >= max(SUBJECT_TERMS, SUBJECT_SHARE * len(own))

    def relevant(self, hit: Hit) -> bool:
        if not hit.matched:
            return False
        if hit.mended and not hit.mended.failed_again:  # it answers only someone who asks for that very failure
            return hit.coverage >= STRANGER_COVERAGE
        if self.bar is not None and hit.similarity is not None and hit.similarity >= self.bar:
            return True
        if self._stranger:
            return hit.coverage >= STRANGER_COVERAGE
        return hit.coverage >= COVERAGE or (hit.source != "message" and self._about_its_subject(hit))

    def verdict(self, relevant: bool) -> Json:
        """With the similarity, unless keywords overruled it."""
        nearest = max((hit.similarity for hit in self._results.hits if hit.similarity is not None), default=None)
        if nearest is None or self.bar is None or (nearest >= self.bar) != relevant:
            return {"relevant": relevant}
        return {"relevant": relevant, "similarity": round(nearest, 2), "bar": self.bar}
