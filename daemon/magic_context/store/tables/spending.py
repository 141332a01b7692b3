"""What our own model calls have cost."""

from peewee import AutoField, BooleanField, CompositeKey, FloatField, IntegerField, TextField

from magic_context.store.database import Table


class SideCallRow(Table):
    """One model call that we made ourselves."""

    id = AutoField()
    time = FloatField(index=True)
    purpose = TextField()  # historian, tool-summary, or a dreamer task
    project = TextField()
    session = IntegerField(null=True, index=True)  # no foreign key: the day's spending outlives the session
    model = TextField()
    ok = BooleanField()
    input = IntegerField()  # cached tokens included
    output = IntegerField()
    reserved = IntegerField(default=0)  # what else it may cost; counts against the cap until that is known
    estimated = BooleanField(default=False)  # nobody reported its usage
    run = IntegerField(null=True, index=True)  # the dreamer's run
    cost = FloatField(default=0)  # in input-equivalent tokens of its session's model; 0 outside a session
    dollars = FloatField(default=0)  # the price of one such token, or 0 when unknown

    class Meta:
        table_name = "side_call"


class CapRow(Table):
    """A day on which a call was refused."""

    day = TextField()
    cap = IntegerField()
    told = BooleanField(default=False)

    class Meta:
        table_name = "cap"
        primary_key = CompositeKey("day", "cap")
