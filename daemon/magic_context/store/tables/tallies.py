"""Running sums of the ledger, so that totals and charts cost the same however many requests there have been."""

from peewee import CompositeKey, FloatField, ForeignKeyField, IntegerField

from magic_context.store.database import Table
from magic_context.store.tables.sessions import SessionRow

SLOT = 900  # seconds; in every time zone, hours and days begin where a slot does


class TallyRow(Table):
    """The sums of a session's RequestRows in one slot of time. Only the triggers below write it."""

    session = ForeignKeyField(SessionRow, on_delete="CASCADE", index=False)
    time = IntegerField(index=True)  # the slot's start
    requests = IntegerField()
    input = IntegerField()
    cache_read = IntegerField()
    cache_write = IntegerField()
    output = IntegerField()
    cost = FloatField()
    baseline = FloatField()
    price = FloatField()
    dollars = FloatField()
    dollars_saved = FloatField()

    class Meta:
        table_name = "tally"
        primary_key = CompositeKey("session", "time")


def _count(row: str, sign: str) -> str:
    summed = ("input", "cache_read", "cache_write", "output", "cost", "baseline", "price", "dollars")
    values = {"requests": "1", "dollars_saved": f"({row}.baseline - {row}.cost) * {row}.dollars"}
    values |= {name: f"COALESCE({row}.{name}, 0)" for name in summed}
    return (
        f"INSERT INTO tally (session_id, time, {', '.join(values)}) "
        f"VALUES ({row}.session_id, CAST({row}.time / {SLOT} AS INTEGER) * {SLOT}, "
        f"{', '.join(sign + value for value in values.values())}) "
        f"ON CONFLICT (session_id, time) DO UPDATE SET {', '.join(f'{n} = {n} + excluded.{n}' for n in values)};"
    )


# Requests are deleted only with their session, which takes its tallies along.
SQL = (
    f"CREATE TRIGGER IF NOT EXISTS tally_new AFTER INSERT ON request BEGIN {_count('new', '')} END",
    "CREATE TRIGGER IF NOT EXISTS tally_changed AFTER UPDATE ON request "
    f"BEGIN {_count('old', '-')} {_count('new', '')} END",
    "CREATE INDEX IF NOT EXISTS request_rebuilds ON request (session_id, cause) WHERE cause IS NOT NULL",
)
