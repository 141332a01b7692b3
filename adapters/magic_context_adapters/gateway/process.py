"""Runs the host as if the shell had started it: same terminal, same signals, same exit status."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Mapping, Sequence
from typing import NoReturn

_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_PASSED_ON = (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


def become(command: Sequence[str]) -> NoReturn:
    for number in _IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], list(command))


async def run(command: Sequence[str], env: Mapping[str, str]) -> int:
    """The exit status, or the negated number of the signal that ended it."""
    loop = asyncio.get_running_loop()
    ended: asyncio.Future[int] = loop.create_future()

    def pass_on(number: int) -> None:
        # A key press has reached the host already, and it would take a second Ctrl-C as "quit".
        if not ended.done() and not (number in _FROM_KEYBOARD and _in_foreground()):
            os.kill(pid, number)

    def reap() -> None:
        if not ended.done() and (result := os.waitpid(pid, os.WNOHANG))[0]:
            ended.set_result(os.waitstatus_to_exitcode(result[1]))

    for number in _PASSED_ON:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup, where the host should inherit that
            loop.add_signal_handler(number, pass_on, number)
    loop.add_signal_handler(signal.SIGCHLD, reap)
    pid = os.posix_spawnp(command[0], list(command), env, setsigdef=_IGNORED_BY_PYTHON)
    return await ended


def _in_foreground() -> bool:
    with contextlib.suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
