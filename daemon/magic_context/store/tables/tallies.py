"""Running sums of the ledger, so that totals and charts cost the same however many requests there have been."""

from peewee import CompositeKey, FloatField, ForeignKeyField, IntegerField

from magic_context.store.database import Table
from magic_context.store.tables.sessions import SessionRow

SLOT = 900  # seconds; in every time zone, hours and days begin where a slot does


class TallyRow(Table):
    """The sums of a session's RequestRows in one slot of time and at one price. Only the triggers below write it."""

    session = ForeignKeyField(SessionRow, on_delete="CASCADE", index=False)
    time = IntegerField(index=True)  # the slot's start
    dollars = FloatField()  # the price of one input token, or 0 when unknown
    requests = IntegerField()
    failed = IntegerField()
    input = IntegerField()
    cache_read = IntegerField()
    cache_write = IntegerField()
    output = IntegerField()
    cost = FloatField()
    baseline = FloatField()
    price = FloatField()
    reread = FloatField()
    output_cost = FloatField()

    class Meta:
        table_name = "tally"
        primary_key = CompositeKey("session", "time", "dollars")


def _share(row: str) -> dict[str, str]:
    """What one request adds to each column."""
    reported = {name: f"COALESCE({row}.{name}, 0)" for name in ("input", "cache_read", "cache_write", "output")}
    known = {name: f"{row}.{name}" for name in ("cost", "baseline", "price", "reread", "output_cost")}
    return {"failed": f"({row}.error IS NOT NULL)"} | reported | known


_NEW, _OLD = _share("new"), _share("old")
_SLOT = f"CAST(new.time / {SLOT} AS INTEGER) * {SLOT}"
_lines = ",\n            ".join

# A request keeps its session, time and price. It is deleted only with its session, which takes its tallies along.
SQL = (
    f"""CREATE TRIGGER IF NOT EXISTS tally_new AFTER INSERT ON request BEGIN
        INSERT INTO tally (session_id, time, dollars, requests,
            {", ".join(_NEW)})
        VALUES (new.session_id, {_SLOT}, new.dollars, 1,
            {_lines(_NEW.values())})
        ON CONFLICT (session_id, time, dollars) DO UPDATE SET requests = requests + 1,
            {_lines(f"{name} = {name} + excluded.{name}" for name in _NEW)};
    END""",
    f"""CREATE TRIGGER IF NOT EXISTS tally_changed AFTER UPDATE ON request BEGIN
        UPDATE tally SET
            {_lines(f"{name} = {name} - {_OLD[name]} + {_NEW[name]}" for name in _NEW)}
        WHERE session_id = new.session_id AND time = {_SLOT} AND dollars = new.dollars;
    END""",
    "CREATE INDEX IF NOT EXISTS request_rebuilds ON request (session_id, cause) WHERE cause IS NOT NULL",
)
