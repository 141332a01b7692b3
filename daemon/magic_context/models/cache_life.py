"""How long a session's cache lasts, and what a rebuild keeps of it, as far as the provider's usage has shown."""

from msgspec import Struct
from msgspec.structs import replace

from magic_context.transcript.message import Usage

SHORT, LONG = 300, 3600  # seconds


class CacheLife(Struct, frozen=True, omit_defaults=True):
    model: str = ""
    bought: int = 0  # the life for which the last write was billed, if the provider says
    survived: float = 0  # the longest pause after which the history was still there
    needs_no_marks: bool = False  # a rebuild with no breakpoint found the history in front of its change

    def of(self, model: str) -> "CacheLife":
        return self if self.model == model else CacheLife(model)

    def learn(self, usage: Usage, pause: float, found_history: bool) -> "CacheLife":
        """`found_history` leaves out the system prompt, which another session may have kept alive."""
        bought, survived = self.bought, self.survived
        if usage.cache_write and usage.cache_write_long is not None:
            bought = LONG if usage.cache_write_long else SHORT
        if found_history:
            survived = max(survived, pause)
        elif not usage.cache_read and pause <= survived:
            survived = 0
        return replace(self, bought=bought, survived=0 if bought < self.bought else survived)
