"""Reads a provider's error text for the two refusals that a different view can mend."""

import re
from typing import NamedTuple

from magic_context.config.context import ReasoningPolicy

_OVERFLOW = re.compile(
    r"prompt (is )?too long|input is too long|context[_ ](length|window)[_ ]exceeded|maximum (context|prompt) length"
    r"|exceeds the (context window|available context size|maximum number of tokens|limit of \d)|model token limit"
    r"|reduce the length of the messages|context window exceeds|greater than the context length|exceed context limit",
    re.IGNORECASE,
)
_NOT_TOKENS = re.compile(r"^\W*(429|413)\b|rate.?limit|per (minute|min|day)\b|request_too_large", re.IGNORECASE)
_LIMIT = re.compile(
    r"> ?(\d+)(?: maximum)?|length is (\d+)|allowed \((\d+)|token limit:? (\d+)|limit of (\d+)|with (\d+) maximum"
    r"|context size \((\d+)"
)
_SIZE = re.compile(r"(\d+) tokens >|resulted in (\d+)|\((\d+) in the messages|count \((\d+)|requested: (\d+)")
_REASONING: dict[ReasoningPolicy, re.Pattern[str]] = {
    "strip": re.compile(r"bound to a different conversation|invalid .?signature.? in|invalid_encrypted_content", re.I),
    "keep_turn": re.compile(r"expected .?thinking.? or|latest assistant message.* cannot be modified", re.I),
    "keep": re.compile(r"reasoning_content.*(passed back|is missing)|without its required .?reasoning", re.I),
}


class Overflow(NamedTuple):
    size: int  # 0 where the provider does not say
    limit: int


def _number(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.search(text)
    return int(next(filter(None, found.groups()))) if found else 0


def overflow(error: str) -> Overflow | None:
    text = re.sub(r"(?<=\d)[,_](?=\d{3})", "", error[:2000])
    if not _OVERFLOW.search(text) or _NOT_TOKENS.search(text):
        return None
    return Overflow(_number(_SIZE, text), _number(_LIMIT, text))


def reasoning_policy(error: str) -> ReasoningPolicy | None:
    """The policy that the provider is asking for."""
    return next((policy for policy, pattern in _REASONING.items() if pattern.search(error[:2000])), None)
