"""Whose program is at the other end of a loopback connection. Only Linux says."""

import os
from pathlib import Path

_SOCKETS = Path("/proc/net/tcp")


def is_another_users(their_port: int, our_port: int) -> bool:
    try:
        rows = [line.split() for line in _SOCKETS.read_text().splitlines()]
    except OSError:
        return False
    ends = f":{their_port:04X}", f":{our_port:04X}"
    return any((row[1][-5:], row[2][-5:]) == ends and int(row[7]) not in (0, os.getuid()) for row in rows)
