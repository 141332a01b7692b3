"""JSON-RPC messages behind Content-Length headers. pygls's own reader has no size limit and stalls on a bad header."""

import json
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import asyncio

MAX_BYTES = 256 * 2**20
END_OF_HEADERS = b"\r\n\r\n"
_LENGTH = re.compile(rb"(?:^|\n)content-length:[ \t]*(\d{1,18})[ \t]*\r\n", re.IGNORECASE)
_BAD_HEADER = "Each message must start with `Content-Length: N` and a blank line, both ended by CRLF."


class BadFrame(Exception):
    """The stream is out of step, and nothing after this point can be trusted."""


class TooLarge(Exception):
    """One message was skipped. The stream is still in step."""

    def __init__(self, size: int, start: bytes) -> None:
        super().__init__(f"A message of {size:,} bytes is over the limit of {MAX_BYTES:,}. Send less at a time.")
        self.start = start


def encode(message: dict[str, Any]) -> bytes:
    body = json.dumps({"jsonrpc": "2.0"} | message).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def length(headers: bytes) -> int:
    if match := _LENGTH.search(headers):
        return int(match[1])
    raise BadFrame(_BAD_HEADER)


async def read(reader: "asyncio.StreamReader") -> bytes | None:
    """The next body, or None at the end of the stream."""
    try:
        size = length(await _headers(reader))
        if size <= MAX_BYTES:
            return await reader.readexactly(size)
        start = await reader.readexactly(min(size, 200))
        left = size - len(start)
        while left:
            left -= len(await reader.readexactly(min(left, 2**20)))
    except (EOFError, OSError):
        return None
    raise TooLarge(size, start)


async def _headers(reader: "asyncio.StreamReader") -> bytes:
    headers = b""
    while not headers.endswith(END_OF_HEADERS):
        try:
            line = await reader.readline()
        except ValueError:
            raise BadFrame(_BAD_HEADER) from None
        if not line.endswith(b"\n"):
            raise EOFError
        if not headers and not line.strip():
            continue  # a newline after the last body
        headers += line
        if not line.endswith(b"\r\n") or len(headers) > 4096:
            raise BadFrame(_BAD_HEADER)
    return headers
