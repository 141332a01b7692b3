"""Server-sent events, split without changing a byte."""

import re

_LINE_END = re.compile(rb"\r\n|\n|\r")
_EVENT_END = re.compile(rb"(?>\r\n|\n|\r){2}")


class Splitter:
    """Holds back an unfinished event, so that a stream which breaks can still be ended with a whole one."""

    def __init__(self) -> None:
        self.rest = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        """The events that this chunk completes, each with its blank line."""
        searched = max(0, len(self.rest) - 3)
        self.rest += chunk
        events, start = [], 0
        for end in [match.end() for match in _EVENT_END.finditer(self.rest, searched)]:
            events.append(bytes(self.rest[start:end]))
            start = end
        del self.rest[:start]
        return events


def data(event: bytes) -> bytes:
    lines = _LINE_END.split(event)
    return b"\n".join(line[5:].removeprefix(b" ") for line in lines if line.startswith(b"data:"))
