"""How long a session's cache lasts, as far as the provider's usage reports have shown it."""

from msgspec import Struct

from magic_context.transcript.message import Usage

SHORT, LONG = 300, 3600  # seconds


class CacheLife(Struct, frozen=True, omit_defaults=True):
    model: str = ""
    bought: int = 0  # the life for which the last write was billed, if the provider says
    survived: float = 0  # the longest pause after which the history was still there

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
        return CacheLife(self.model, bought, 0 if bought < self.bought else survived)
