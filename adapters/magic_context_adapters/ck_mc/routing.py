"""Which conversation a request belongs to, and whether it moves that conversation on."""

import hashlib
from collections.abc import Mapping

from magic_context_adapters.ck_mc.anthropic.request import asked_window
from magic_context_adapters.ck_mc.names import session_key
from magic_context_adapters.gateway.bodies import dumps
from magic_context_adapters.gateway.wire import Request, Route

_SIDE_CLASSES = ("auxiliary", "compaction")


def route(headers: Mapping[str, str], request: Request, *, any_client: bool = False, window: int = 0) -> Route | None:
    """None for a request that is none of our business.

    Whatever Claude Code starts inherits the gateway's address, the user's own programs included. So a request that
    names no session is only managed with `any_client`.
    """

    def header(name: str) -> str:
        return headers.get(f"x-magic-context-{name}") or headers.get(f"x-claude-code-{name}", "")

    session, agent, kind = header("session-id"), header("agent-id"), header("request-class")
    if not request.messages or not (session or any_client):
        return None
    # An agent has tools. A title or a classifier has none, and no history of its own to share.
    if not request.tools and kind in ("", "auxiliary"):
        return None
    session = session or hashlib.sha256(dumps(request.messages[0])).hexdigest()[:32]
    window = window or asked_window(list(headers.items()))
    return Route(session_key(session, agent), kind not in _SIDE_CLASSES, session if agent else "", window)
