"""Keeps Python's garbage collector from stopping every request.

A full collection walks all objects, with every thread stopped: a quarter of a second once two long sessions are open.
So what survives one is frozen, which hides it from the next. Frozen objects are still freed when their last reference
goes. Only those in cycles wait, until a quiet minute.
"""

import asyncio
import gc

from magic_context.daemon import Daemon

_OLDEST = 2  # the generation that a full collection takes
_MINUTE, _LONGEST_WAIT = 60, 60  # seconds; minutes


def _freeze_survivors(phase: str, info: dict[str, int]) -> None:
    if phase == "stop" and info["generation"] == _OLDEST:
        gc.freeze()


async def collect_when_quiet(daemon: Daemon) -> None:
    gc.callbacks.append(_freeze_survivors)
    swept = seen = waited = 0
    try:
        while True:
            await asyncio.sleep(_MINUTE)
            seen, before, waited = daemon.versions.total(), seen, waited + 1
            if seen != swept and (seen == before or waited >= _LONGEST_WAIT):
                gc.unfreeze()
                gc.collect()
                swept = seen
            if seen == swept:
                waited = 0
    finally:
        gc.callbacks.remove(_freeze_survivors)
        gc.unfreeze()
