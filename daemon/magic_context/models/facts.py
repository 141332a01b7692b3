"""What a model allows and charges: our table, then the host's data, then what we learned, then the user's config.

In models.json every row whose pattern is found in "api provider/id" applies, in order. Prices there are multiples
of plain input; `scale` is the provider's tokens per token of ours, until its usage reports tell us better.
"""

import fnmatch
import functools
import json
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any

from msgspec import Struct

from magic_context.config.context import ModelOverride, ReasoningPolicy
from magic_context.planner.situation import Terms
from magic_context.transcript.message import Model

LONG_CACHE_WRITE = 2.0
# On this machine the cost is prefill time, and a cached token takes almost none.
LOCAL = {"read": 0.01, "write": 1.0, "output": 10.0, "ttl": 0, "marked": False}


class Lessons(Struct, frozen=True, omit_defaults=True):
    window: int = 0
    advertised: int = 0  # the window that the host gave at the time; a new one outdates the lesson
    until: float = 0  # a limit may have been one route's or one day's, and we would never send enough to find out
    reasoning: ReasoningPolicy | None = None


@functools.lru_cache(maxsize=64)
def _table(description: str) -> dict[str, Any]:
    rows = json.loads((resources.files(__package__) / "models.json").read_text())
    return {key: value for row in rows if re.search(row["match"], description.lower()) for key, value in row.items()}


def terms(model: Model, overrides: Mapping[str, ModelOverride], lessons: Lessons, scale: float = 0) -> Terms:
    facts = dict(_table(f"{model.api} {model.name}"))
    prices, dollars = model.prices, 0.0
    if prices and prices.input > 0:
        dollars = prices.input / 1e6
        # A price list with no cached rate means that there is no cache.
        facts["read"] = prices.cache_read / prices.input or 1.0
        facts["write"] = max(prices.cache_write / prices.input, 1.0)
        facts["output"] = prices.output / prices.input
    elif model.local and not facts["marked"]:
        facts |= LOCAL
    if facts["ttl"] and model.cache_ttl > facts["ttl"]:
        facts |= {"ttl": model.cache_ttl, "write": max(facts["write"], LONG_CACHE_WRITE)}
    facts["window"] = model.window or facts["window"]
    facts["reasoning"] = lessons.reasoning or facts["reasoning"]
    for pattern, override in overrides.items():
        if fnmatch.fnmatchcase(model.name, pattern) or pattern == model.id:
            given = {
                "window": override.window,
                "read": override.cache_read,
                "write": override.cache_write,
                "output": override.output,
                "ttl": override.cache_ttl_seconds,
                "reasoning": override.reasoning,
            }
            facts |= {key: value for key, value in given.items() if value is not None}
    window = lessons.window if lessons.window and lessons.advertised == facts["window"] else facts["window"]
    reserve = min(model.max_output or window, window // 4) if facts["reserves"] else 0
    return Terms(
        model.name,
        window,
        reserve,
        facts["read"],
        facts["write"],
        facts["output"],
        facts["ttl"],
        facts["marked"],
        facts["reasoning"],
        scale or facts["scale"],
        dollars,
    )
