"""Anthropic Messages, as the gateway takes it."""

import json

from magic_context_adapters.ck_mc.anthropic.reply import Reply
from magic_context_adapters.ck_mc.anthropic.request import Request, side_call, side_call_headers
from magic_context_adapters.gateway.wire import Wire

_ERROR_TYPES = {400: "invalid_request_error", 403: "permission_error", 404: "not_found_error", 413: "request_too_large"}
_BROKE_OFF = "Magic Context: the model's server broke off in the middle of its answer. Try again."


def _error_body(status: int, message: str) -> bytes:
    error = {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}
    return json.dumps({"type": "error", "error": error}).encode()


MESSAGES = Wire(
    dialect="anthropic",
    path="/v1/messages",
    request=lambda data, _, recent: Request(data, recent),
    reply=Reply,
    error_body=_error_body,
    side_call=side_call,
    side_call_headers=side_call_headers,
    broken_off=b"event: error\ndata: " + _error_body(502, _BROKE_OFF) + b"\n\n",
)
