"""One session's account. Each request is entered with our estimate, and then perhaps settled or failed."""

from msgspec import Struct
from msgspec.structs import asdict, replace

from magic_context.adapter import Compaction
from magic_context.models.cache_life import CacheLife
from magic_context.planner.situation import Decision, Situation
from magic_context.sessions.accounting.bill import Bill, Books, Entry
from magic_context.sessions.accounting.forecast import Forecast, forecast
from magic_context.sessions.accounting.warming import Pause
from magic_context.transcript.message import Json, Usage
from magic_context.transcript.steps import Timeline

MISCOUNT = 1.25  # how much larger than we think the provider may count the fixed prompt


class Kept(Struct, omit_defaults=True):
    """What is stored of an account, in one object with the planner's meter."""

    books: Books = Books()
    cache_life: CacheLife = CacheLife()
    saving: float = 0.0  # as the ledger last gave it, for the status line


class Account:
    def __init__(self, habit: Compaction, kept: Kept) -> None:
        self.kept, self._habit = kept, habit
        self._latest: Forecast | None = None
        self._before, self._failed = kept.books, False

    def move_to(self, books: Books) -> None:
        """The session is on another branch now, which has these books."""
        self.kept.books, self._before, self._latest, self._failed = books, books, None, False

    def enter(
        self, timeline: Timeline, since: int, decision: Decision, situation: Situation, overhead: int, pause: Pause
    ) -> Json:
        """The request's row in the ledger. `since` is the ordinal with which the last one ended."""
        request = forecast(timeline, since, decision, situation, overhead, pause, afresh=not self.kept.books.prompt)
        if self._latest and self._failed:
            request = request.after_failure(self._latest)
        self._latest, self._before, self._failed = request, self.kept.books, False
        terms = request.terms
        size, rewritten = round(request.size * terms.scale), round(request.rewritten * terms.scale)
        entry = self._bill(request, Usage(cache_read=size - rewritten, cache_write=rewritten)).entry()
        row = {"time": situation.now, "head": timeline.head, "model": terms.name, "window": terms.window}
        row |= {"size": size, "rewritten": rewritten, "dollars": terms.dollars, "cause": request.cause}
        return row | asdict(entry)

    def settle(self, usage: Usage) -> Entry | None:
        """The latest request's figures, now that its usage is known. None if it was made on another branch."""
        if self._latest is None:
            return None
        request, self._failed = self._latest, False
        bill = self._bill(request, usage)
        found = bill.found_history and self._before.history > request.fixed  # in less, a miscount could pass for a hit
        self.kept.cache_life = self.kept.cache_life.of(request.terms.name).learn(usage, request.pause.seconds, found)
        if request.unmarked and request.cause and not request.cold:
            self._learn_from_unmarked_rebuild(request, usage)
        return bill.entry()

    def _learn_from_unmarked_rebuild(self, request: Forecast, usage: Usage) -> None:
        """Such a rebuild is priced as a full miss until one reads more than the fixed prompt from the cache."""
        fixed = request.fixed * usage.prompt / max(request.size, 1)
        reads_history = MISCOUNT * fixed < usage.cache_read < self._before.prompt
        if reads_history or not usage.cache_read:
            self.kept.cache_life = replace(self.kept.cache_life, needs_no_marks=reads_history)

    def fail(self) -> None:
        """The latest request was not billed."""
        self.kept.books, self._failed = self._before, True

    def _bill(self, request: Forecast, usage: Usage) -> Bill:
        bill = Bill(request, usage, self._before, self._habit)
        self.kept.books = bill.books()
        return bill
