"""Ties an MCP call to the conversation whose model asked for it. One MCP server serves them all."""

from dataclasses import dataclass

_REMEMBERED = 4096


@dataclass
class _Call:
    session: str
    tool: str
    claimed: bool = False


class Calls:
    def __init__(self) -> None:
        self._calls: dict[str, _Call] = {}

    def note(self, call_id: str, tool: str, session: str) -> None:
        """Call this before the host can see the call."""
        if call_id not in self._calls or self._calls[call_id].session != session:
            self._calls[call_id] = _Call(session, tool)
        if len(self._calls) > _REMEMBERED:
            del self._calls[next(iter(self._calls))]

    def claim(self, call_id: str, tool: str) -> tuple[str, str]:
        """The call's id and its session, or empty strings. A wrong session would be worse than none.

        For a harness that passes no id, the open calls of that tool decide, if they are all from one conversation.
        """
        if not call_id:
            waiting = {key: call for key, call in self._calls.items() if call.tool.endswith(tool) and not call.claimed}
            call_id = next(iter(waiting)) if len({call.session for call in waiting.values()}) == 1 else ""
        if call := self._calls.get(call_id):
            call.claimed = True
        return call_id, call.session if call else ""

    def close(self, session: str) -> None:
        """The conversation has moved on, so a call of it that was never made will not be."""
        for call in self._calls.values():
            call.claimed |= call.session == session
