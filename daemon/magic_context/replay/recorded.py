"""What a session file's usage reports say of the host's requests. The file holds neither system prompt nor tools."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from magic_context.models import cache_life, facts
from magic_context.sessions.sizing import LEAST_SCALE, MOST_SCALE
from magic_context.transcript.message import Message, Model, Usage

HOST_PROMPT = 1600  # tokens, as Pi has, where nothing is recorded
LARGE_WINDOW = 1_000_000  # what hosts offer beyond a model's usual window
EVIDENCE = 5000  # tokens of messages at which the recording counts as much as the scale that we expect
COMPACTED = 0.9  # a prompt under this share of the one before has lost history
SUMMARISED = 0.6  # and under this share, the host has paid for a summary


def usage_of(message: Message) -> Usage | None:
    return message.usage if isinstance(message.usage, Usage) and message.usage.prompt else None


def model_as_used(model: Model, messages: Sequence[Message]) -> Model:
    """With the window and the life of the cache that the reports show."""
    usages = list(filter(None, map(usage_of, messages)))
    largest = max((usage.prompt for usage in usages), default=0)
    if largest > facts.advertised_window(model):
        model = replace(model, window=max(LARGE_WINDOW, largest))
    if 2 * sum(usage.cache_write_long or 0 for usage in usages) > sum(usage.cache_write for usage in usages):
        model = replace(model, cache_ttl=cache_life.LONG)
    return model


class HostRequest(NamedTuple):
    usage: Usage | None
    scale: float  # the provider's tokens per token of ours
    fixed: int  # the system prompt and tools, in our tokens
    missed: int  # what the request before had sent, and the cache did not give back; negative if it gave more
    summarised: int  # the size of the prompt that the host has just compacted, or 0


class Recording:
    """Follows the host's requests in order, and fits our counts to their reported sizes."""

    def __init__(self, expected_scale: float) -> None:
        self._expected = self._scale = expected_scale
        self._fixed: float | None = None
        self._counted = 0
        self._last = 0.0  # the size of the last request
        self._whole = 0.0  # and what it would have been if the host had never compacted

    def next(self, counted: int, usage: Usage | None) -> HostRequest:
        """`counted` is our count of all the messages so far."""
        added, self._counted = (counted - self._counted) * self._scale, counted
        missed = summarised = 0
        if usage and self._fixed is None:
            self._fixed, self._whole = max(0, usage.prompt - counted * self._scale), usage.prompt
        elif usage and usage.prompt >= COMPACTED * self._last:
            self._whole += usage.prompt - self._last
            missed = round(min(self._last, usage.prompt) - usage.cache_read)
        else:
            self._whole += added
            summarised = round(self._last) if usage and usage.prompt < SUMMARISED * self._last else 0
        self._last = usage.prompt if usage else self._last + added
        if self._fixed is None:
            return HostRequest(None, self._scale, HOST_PROMPT, 0, 0)
        scale = (self._whole - self._fixed + EVIDENCE * self._expected) / (counted + EVIDENCE)
        self._scale = min(max(scale, LEAST_SCALE), MOST_SCALE)
        return HostRequest(usage, self._scale, max(0, round(self._whole / self._scale) - counted), missed, summarised)
