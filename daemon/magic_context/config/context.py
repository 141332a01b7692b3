"""Settings for what the model sees."""

import fnmatch
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec.structs import asdict

from magic_context.config.fields import Section, key

Strategy = Literal["thrifty", "balanced", "generous"]
ReasoningPolicy = Literal["strip", "keep_turn", "keep"]


class Compaction(Section, frozen=True):
    enabled: Annotated[bool, key("Hide old content automatically, and offer ctx_reduce.", restart=True)] = True
    strategy: Annotated[Strategy, key("thrifty costs least; generous keeps most in view.", project=True)] = "balanced"
    defer_drops: Annotated[bool, key("Hold ctx_reduce drops until a rebuild pays for itself.", project=True)] = False
    keep_files: Annotated[
        tuple[str, ...],
        key("Patterns of files that stay in view once they are read, such as docs/plan.md.", project=True),
    ] = ()


class Historian(Section, frozen=True):
    disable: Annotated[bool, key("Call no model for summaries; digests made by code serve instead.")] = False
    model: Annotated[str | None, key("provider/id of the model for summaries. Unset: the session's model.")] = None
    fallback_models: Annotated[tuple[str, ...], key("Models to try, in order, when that one fails.")] = ()


class ModelOverride(Section, frozen=True):
    window: Annotated[int | None, key("Context window in tokens.", ge=1000)] = None
    input_dollars: Annotated[float | None, key("Price of a million tokens of plain input, in dollars.", ge=0)] = None
    cache_read: Annotated[float | None, key("Price of a cached token, as a multiple of plain input.", ge=0)] = None
    cache_write: Annotated[float | None, key("Price of writing a token to the cache, likewise.", gt=0)] = None
    output: Annotated[float | None, key("Price of an output token, likewise.", ge=0)] = None
    cache_ttl_seconds: Annotated[int | None, key("Idle time after which the cache is lost; 0 for never.", ge=0)] = None
    reasoning: Annotated[ReasoningPolicy | None, key("What happens to reasoning that follows an edit.")] = None
    max_request_bytes: Annotated[int | None, key("Size of the largest request; 0 for no limit.", ge=0)] = None
    max_images: Annotated[int | None, key("Most images in one request; 0 for no limit.", ge=0)] = None
    max_image_bytes: Annotated[int | None, key("Size of the largest image, in base64; 0 for no limit.", ge=0)] = None


def override_for(overrides: Mapping[str, ModelOverride], model: str) -> ModelOverride:
    """All that the settings say of `provider/id`. A later pattern wins."""
    given: dict[str, Any] = {}
    for pattern, override in overrides.items():
        if fnmatch.fnmatchcase(model, pattern) or pattern == model.partition("/")[2]:
            given |= {name: value for name, value in asdict(override).items() if value is not None}
    return ModelOverride(**given)


class ContextTool(Section, frozen=True):
    enabled: Annotated[bool, key("Offer the context tool: summarize, rebuild, molt.", restart=True)] = True


class PromptSurface(Section, frozen=True):
    guidance_file: Annotated[str | None, key("A text file shown to the agent, and read again at full rebuilds.")] = None


class Todowrite(Section, frozen=True):
    enabled: Annotated[bool, key("Offer the todowrite tool and /todos in Pi.", restart=True)] = False
    overlay: Annotated[bool, key("Show the list above the editor while the tool is on.", restart=True)] = True
