"""What a model allows and charges: our table, then the host's data, then what we learned, then the user's config.

In models.json every row whose pattern is found in "api provider/id" applies, in order. Prices there are multiples
of plain input; `scale` is the provider's tokens per token of ours, until its usage reports tell us better.
A tier is a size of prompt, and the factors by which a longer one and its reply are dearer.
Limits on bytes and images are 0 where none is known.
"""

import functools
import json
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any

from msgspec.structs import asdict

from magic_context.config.context import ModelOverride, override_for
from magic_context.models.cache_life import CacheLife
from magic_context.models.lessons import Lessons
from magic_context.models.pricing import LONG_CACHE_WRITE
from magic_context.planner.situation import Terms
from magic_context.planner.tuning import BYTES_PER_TOKEN
from magic_context.transcript.message import Model, Prices, Tier

LEAST_ROOM = 1000  # tokens that a conversation needs beside the system prompt and tools
# On this machine the cost is prefill time, and a cached token takes almost none.
LOCAL = {"read": 0.01, "write": 1.0, "output": 10.0, "ttl": 0, "marked": False}
_IN_TABLE = {"cache_read": "read", "cache_write": "write", "cache_ttl_seconds": "ttl"}  # config keys with other names


@functools.lru_cache(maxsize=64)
def _table(description: str) -> dict[str, Any]:
    rows = json.loads((resources.files(__package__) / "models.json").read_text())
    return {key: value for row in rows if re.search(row["match"], description.lower()) for key, value in row.items()}


def advertised_window(model: Model) -> int:
    return model.window or int(_table(f"{model.api} {model.name}")["window"])


def has_room(window: int, fixed: float) -> bool:
    return window >= fixed + LEAST_ROOM


def _usable(lessons: Lessons, advertised: int, fixed: float) -> dict[str, Any]:
    """A limit that leaves the conversation no room is passed over, so that the provider can show if it still holds."""
    learned: dict[str, Any] = {fact: lesson.value for fact, lesson in lessons.items()}
    if (window := lessons.get("window")) and not (window.advertised == advertised and has_room(window.value, fixed)):
        del learned["window"]
    if (size := lessons.get("max_request_bytes")) and not has_room(size.value // BYTES_PER_TOKEN, fixed):
        del learned["max_request_bytes"]
    return learned


def _factors(tier: Tier, usual: Prices) -> tuple[int, float, float]:
    return tier.above, tier.input / usual.input or 1.0, (usual.output and tier.output / usual.output) or 1.0


def terms(
    model: Model,
    overrides: Mapping[str, ModelOverride],
    lessons: Lessons,
    scale: float = 0,
    fixed: int = 0,
    cache: CacheLife | None = None,
) -> Terms:
    """`fixed` is the size of the system prompt and tools, in our tokens. `cache` is what the session has shown."""
    facts = dict(_table(f"{model.api} {model.name}"))
    prices, dollars = model.prices, 0.0
    if prices and prices.input > 0:
        dollars = prices.input / 1e6
        # A price list with no cached rate means that there is no cache.
        facts["read"] = prices.cache_read / prices.input or 1.0
        facts["write"] = max(prices.cache_write / prices.input, 1.0)
        facts["output"] = prices.output / prices.input
        if prices.tiers is not None:
            facts["tiers"] = [_factors(tier, prices) for tier in prices.tiers]
    elif model.local and not facts["marked"]:
        facts |= LOCAL
    cache = (cache or CacheLife()).of(model.name)
    if 0 < facts["ttl"] < (life := cache.bought or model.cache_ttl):
        facts |= {"ttl": life, "write": max(facts["write"], LONG_CACHE_WRITE)}
    if facts["ttl"]:
        facts["ttl"] = max(facts["ttl"], cache.survived)
    facts["marked"] = facts["marked"] and not cache.needs_no_marks
    facts["window"], scale = advertised_window(model), scale or facts["scale"]
    learned, override = _usable(lessons, facts["window"], fixed * scale), override_for(overrides, model.name)
    given = {_IN_TABLE.get(key, key): value for key, value in asdict(override).items() if value is not None}
    facts |= learned | given
    window = facts["window"]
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
        scale,
        given["input_dollars"] / 1e6 if "input_dollars" in given else dollars,
        tuple(Tier(*row) for row in facts["tiers"]),
        max_bytes=facts["max_request_bytes"],
        max_images=facts["max_images"],
        max_image_bytes=facts["max_image_bytes"],
        window_is_learned="window" in learned and "window" not in given,
        head_is_marked=facts["head_is_marked"],
    )
