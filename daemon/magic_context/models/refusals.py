"""Reads a provider's error: what kind it is, and any figures that it gives.

The wordings cover all that the supported hosts recognise. tests/rig/errors.py has an example of each.
"""

import re
from enum import StrEnum

from msgspec import Struct

from magic_context.config.context import ReasoningPolicy


class Kind(StrEnum):
    """The strings are logged and stored, in place of the provider's words, which may quote the conversation."""

    TOKENS = "too many tokens"
    BYTES = "too many bytes"
    IMAGES = "too many images"
    IMAGE = "unacceptable image"
    REASONING = "reasoning refused"
    UNEXPLAINED = "unexplained refusal"
    # What follows has nothing to do with the view.
    LOGIN = "login refused"
    QUOTA = "no credit"
    RATE = "rate limit"
    MODEL = "unknown model"
    POLICY = "content policy"
    SERVER = "server error"
    CONNECTION = "broken connection"


class Refusal(Struct, frozen=True):
    kind: Kind
    status: int = 0  # of HTTP; 0, here and below, where the provider does not say
    size: int = 0  # of the request, in tokens
    limit: int = 0  # in tokens, bytes or images, by kind
    policy: ReasoningPolicy | None = None  # the one that the provider is asking for

    @property
    def is_overflow(self) -> bool:
        return self.kind in (Kind.TOKENS, Kind.BYTES, Kind.IMAGES)

    def __str__(self) -> str:
        return f"{self.kind} (HTTP {self.status})" if self.status else self.kind


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_STATUS = _any(r"^\W*(?:HTTP )?([45]\d\d)\b", r"(?:API error \(|answered |status code )([45]\d\d)\b")
_THROTTLED = _any(
    r"rate.?limit|too many requests|throttling|per (minute|min|day)\b|please wait|rate increased too quickly"
)
_TOKENS = _any(
    r"(prompt|input) (is )?too long|prompt (exceeds max length|超长|filled the context)",
    r"reduce the length of the messages",
    r"context[_ ](length|window|size).{0,80}(exceed|overflow|too small|is only)|maximum (context|prompt) length",
    r"(exceed|longer than|greater than|too long|too large).{0,80}(context[_ ](length|window|size|limit)|n_ctx)",
    r"(prompt|input).{0,80}too (long|large).{0,80}(context|input limit)|configured (context size|input limit)",
    r"requested tokens?.{0,80}(exceed|greater than).{0,80}context",
    r"input (token|length).{0,80}exceeds (the )?maximum|maximum allowed input length|range of input length",
    r"too many tokens|token limit exceeded|model token limit|more than max tokens allowed",
    r"max_new_tokens. must be <=",
    r"exceeds the limit of \d++(?! ?(bytes|[kmg]i?b))|exceeds the \d+-message limit|\b400 (status code )?\(no body\)",
    r"request.too.large.*\btokens?\b|\btokens?\b.*request_too_large",
)
_BYTES = _any(
    r"(request|payload|entity|body)[_ ](is )?too[_ ]large|request exceeds the maximum (size|number of bytes)",
    r"(body|payload|request).{0,40}exceeds.{0,40}\d ?(bytes|[kmg]i?b)\b|too many total text bytes|message size limit",
)
_IMAGES = _any(
    r"too (many|much) (images?|frames?|media)|many-image requests|(number|count) of (images|frames)",
    r"(limit of|maximum of|at most|up to) \d+ (images?|frames?|pdf pages)|images? count|images exceed",
)
_IMAGE = _any(
    r"\b(image|frame|pdf)s?\b.{0,60}(exceed|too (large|big)|not valid|does not match|password protected)",
    r"(could not|unable to|failed to) (process|decode) (the |input )?image|(invalid|unsupported)[_ ]image",
    r"not represent a valid image|image_(parse_error|processing_failed|too_large)|too many pixels",
)
_REASONING: dict[ReasoningPolicy, re.Pattern[str]] = {
    "keep_turn": _any(
        r"expected .?thinking.? or|latest assistant message.* cannot be modified|must start with a thinking block"
    ),
    "keep": _any(
        r"(reasoning|thinking|thought.?signature).{0,80}(passed back|is missing)|missing a .?thought.?signature",
        r"without its required .?reasoning",
    ),
    "strip": _any(
        r"bound to a different conversation|not created in this conversation|invalid .?(signature|data).? in",
        r"thinking\.signature.{0,32}required|thinking block must contain|(invalid|corrupted) thought signature",
        r"invalid_encrypted_content|encrypted content.{0,100}could not be (verified|decrypted)",
        r"reasoning.? was provided without|item with id .rs_\w*. not found",
    ),
}
_ACCOUNT = {
    Kind.QUOTA: _any(r"credit balance|insufficient.(quota|balance|credits)|quota.exceeded|billing|usage.?limit"),
    Kind.LOGIN: _any(r"api.?key|authentication|unauthori[sz]ed|permission.(error|denied)|token.{0,20}expired"),
    Kind.MODEL: _any(r"(no|unknown|invalid) (such )?model|model.{0,80}(not.?found|does not exist)|cannot call \S+/"),
    Kind.POLICY: _any(r"content.(filter|policy|moderation)|usage polic|safety system|sensitive content"),
}
_BY_STATUS = {
    401: Kind.LOGIN,
    402: Kind.QUOTA,
    403: Kind.LOGIN,
    404: Kind.MODEL,
    408: Kind.CONNECTION,
    409: Kind.SERVER,
}
# A local server answers 500 when its chat template cannot take the messages, and our view may be why.
_TEMPLATE = _any(r"jinja|chat.template|roles must alternate")
_SERVER = _any(r"overloaded|unavailable|(server|internal|api).?error|capacity|busy|demand|try again|retry|upstream")
_CONNECTION = _any(
    r"connect|socket|network|stream|timed?.?out|terminated|fetch failed|broke off|\bended\b|closed|cancel|abort",
    r"cannot be reached|getaddrinfo|\bE(CONN|TIMEDOUT|PIPE|NOTFOUND|AI_AGAIN)|empty response|finish.reason|\bJSON\b",
)

_SIZE = _any(
    r"(\d+) tokens >|(\d+) \+ \d+ >|resulted in (\d+)|\((\d+) in the messages|requested:? (\d+)(?! tokens \()",
    r"(?:count|input|input length|request) \((\d+)|(?:request contains|prompt has|prompt contains|count of) (\d+)",
    r"input length (\d+)",
)
_TOKEN_LIMIT = _any(
    r"> ?(\d+)|(?:length|size) is (?:only )?(\d+)|(?:allowed|length|size) \((\d+)(?: tokens)?\)(?! exceeds)",
    r"limit(?: of|:)? (\d++)(?! \+)|(?:length|window) of (\d+)|with (\d+) maximum|should be \[1, (\d+)",
    r"must be <= (\d+)|maximum input length (\d+)",
)
_BYTE_LIMIT = _any(r"(?:exceeds|limit(?: of| is|:)?|maximum(?: size)?(?: of| is)?|>) (\d+(?:\.\d+)?) ?(bytes|[km]i?b)")
_IMAGE_LIMIT = _any(r"(?:limit of|maximum of|at most|up to) (\d+) images?", r"> ?(\d+)|maximum allowed: (\d+)")
_MANY_IMAGES = 20  # above this many, Anthropic allows each image fewer pixels


def _number(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.search(text)
    return int(next(filter(None, found.groups()))) if found else 0


def _bytes(text: str) -> int:
    stated = _BYTE_LIMIT.findall(re.sub(r"bytes: \d+ > \d+", r"\g<0> bytes", text))
    amount, unit = stated[-1] if stated else (0, "b")  # the exact figure follows the round one
    return int(float(amount) * {"b": 1, "k": 1000, "m": 1000**2}[unit[0].lower()])


def _about_the_view(text: str, status: int, overflow: bool) -> Refusal | None:
    if _IMAGES.search(text):
        return Refusal(Kind.IMAGES, status, limit=_MANY_IMAGES if "many-image" in text else _number(_IMAGE_LIMIT, text))
    if _IMAGE.search(text):
        return Refusal(Kind.IMAGE, status, limit=_bytes(text))
    is_tokens = _TOKENS.search(text)
    if not is_tokens and (status == 413 or _BYTES.search(text)):
        return Refusal(Kind.BYTES, status, limit=_bytes(text))
    if is_tokens or overflow:
        return Refusal(Kind.TOKENS, status, _number(_SIZE, text), _number(_TOKEN_LIMIT, text))
    policy = next((policy for policy, pattern in _REASONING.items() if pattern.search(text)), None)
    return Refusal(Kind.REASONING, status, policy=policy) if policy else None


def _other_kind(text: str, status: int) -> Kind:
    if kind := next((kind for kind, pattern in _ACCOUNT.items() if pattern.search(text)), _BY_STATUS.get(status)):
        return kind
    if 400 <= status < 500 or _TEMPLATE.search(text):
        return Kind.UNEXPLAINED
    if status or _SERVER.search(text):
        return Kind.SERVER
    return Kind.CONNECTION if _CONNECTION.search(text) or not text.strip() else Kind.UNEXPLAINED


def read(error: str, status: int = 0, overflow: bool = False) -> Refusal:
    """`overflow` is the host's own verdict, which is believed whatever the words are."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), error[:2000])  # it may be raw JSON
    text = re.sub(r"(?<=\d)[,_](?=\d{3})", "", text)
    status = status if status >= 400 else _number(_STATUS, text)
    # Waiting mends these. A 413 that speaks of tokens per minute is about one request that can never pass.
    if status != 413 and (status == 429 or _THROTTLED.search(text)):
        kind = Kind.QUOTA if _ACCOUNT[Kind.QUOTA].search(text) else Kind.RATE
        return Refusal(Kind.TOKENS if overflow else kind, status)
    is_overloaded = (status in (503, 529) or text.lower().startswith("service unavailable:")) and not overflow
    refusal = None if is_overloaded else _about_the_view(text, status, overflow)
    return refusal or Refusal(_other_kind(text, status), status)
