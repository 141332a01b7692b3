"""The daily cap. A call reserves its worst case first, so neither parallel calls nor a crash can get around it."""

from datetime import date, datetime, time, timedelta

from msgspec import Struct
from peewee import fn

from magic_context.store.tables.spending import CapRow, SideCallRow

TOKENS = fn.SUM(SideCallRow.input + SideCallRow.output + SideCallRow.reserved)


class Spending(Struct):
    """Today's tokens."""

    spent: int
    cap: int
    reached: bool  # a call has been refused
    resets: float
    by_purpose: dict[str, int]


def _day(now: float) -> str:
    return date.fromtimestamp(now).isoformat()


def midnight(now: float, days_on: int) -> float:
    return datetime.combine(date.fromtimestamp(now) + timedelta(days_on), time()).timestamp()


def today(now: float, cap: int) -> Spending:
    resets = midnight(now, 1)
    rows = SideCallRow.select(SideCallRow.purpose, TOKENS.alias("input")).where(
        SideCallRow.time >= midnight(now, 0), SideCallRow.time < resets
    )
    by_purpose = {row.purpose: row.input for row in rows.group_by(SideCallRow.purpose)}
    reached = CapRow.get_or_none(day=_day(now), cap=cap) is not None
    return Spending(sum(by_purpose.values()), cap, reached, resets, by_purpose)


def reserve(row: SideCallRow, cap: int) -> bool:
    """Record a call that is about to be made, if the day has room for it."""
    if today(row.time, cap).spent + row.reserved > cap:
        CapRow.insert(day=_day(row.time), cap=cap).on_conflict_ignore().execute()
        return False
    row.save()
    return True


def first_telling(now: float, cap: int) -> bool:
    untold = CapRow.update(told=True).where(CapRow.day == _day(now), CapRow.cap == cap, ~CapRow.told)
    return bool(untold.execute())


def notice(cap: int) -> str:
    return (
        f"Background model calls have reached today's cap of {cap:,} tokens, so they wait until tomorrow. "
        "To allow more, raise side_calls.daily_tokens in your own magic-context.jsonc."
    )
