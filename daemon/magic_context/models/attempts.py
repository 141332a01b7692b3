"""How one attempt at a model call ends, and how long a failing model is left alone."""

import contextlib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import msgspec

from magic_context.transcript.message import Prices, Usage

_LONGEST_HINT = 6 * 3600
_LONGEST_BACKOFF = 300
_SPOKEN_HINT = re.compile(
    r"(?:retry|try again)[-_ ]?(?:in|after|delay)[ \"':]+(?:(\d+)m(?=\d))?(\d+(?:\.\d+)?) ?(ms|milli|m|h|s|\b)",
    re.IGNORECASE,
)
_UNITS = {"ms": 0.001, "milli": 0.001, "m": 60, "h": 3600}


class Completion(msgspec.Struct):
    text: str
    model: str = ""
    usage: Usage = Usage()
    truncated: bool = False  # it stopped at max_tokens
    prices: Prices | None = None  # of the model that answered, if the host knows them


@dataclass(eq=False)
class Miss(Exception):
    """An attempt that gave no answer."""

    why: str
    passing: bool = False  # the same request may work in a moment
    wait: float | None = None  # the provider's hint, in seconds
    billed: bool = False  # the provider may have read the prompt
    left: bool = False  # the host went away

    def __str__(self) -> str:
        return self.why


def hint_in_headers(headers: Mapping[str, str], now: float) -> float | None:
    """Seconds to wait. Retry-After holds either a number or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(0, seconds)
    with contextlib.suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - now)
    return None


def hint_in_text(text: str) -> float | None:
    """Hosts pass on only the provider's words, such as "Please try again in 1m20s"."""
    if not (found := _SPOKEN_HINT.search(text)):
        return None
    return int(found[1] or 0) * 60 + float(found[2]) * _UNITS.get(found[3].lower(), 1)


@dataclass
class Backoff:
    failures: int = 0
    since: float = 0
    seconds: float = 0
    why: str = ""

    def fail(self, miss: Miss, now: float) -> None:
        self.failures += 1
        self.since, self.why = now, str(miss)
        if miss.wait is not None:
            self.seconds = min(miss.wait, _LONGEST_HINT)
        else:
            # A lone failure may be the fault of that one request, so it holds up no other.
            self.seconds = min(2**self.failures - 2, _LONGEST_BACKOFF)

    def remaining(self, now: float) -> float:
        return max(0, self.since + self.seconds - now) if now >= self.since else 0  # the clock may have been set back
