"""When a schedule comes round, in local time."""

from datetime import datetime

from cronsim import CronSim

_SLIP = 3 * 3600


def following(expression: str, last: float) -> float | None:
    if not expression:
        return None
    # In the hour that repeats when summer time ends, a later time of day can be an earlier moment.
    moments = (moment.timestamp() for moment in CronSim(expression, datetime.fromtimestamp(last).replace(fold=0)))
    return next((moment for moment in moments if moment > last), None)


def was_set_back(last: float, now: float) -> bool:
    """A small step back is waited out, so that nothing runs twice. After a large one the schedule starts afresh."""
    return last - now > _SLIP
