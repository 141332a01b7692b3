from peewee import AutoField, BooleanField, FloatField, IntegerField, TextField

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

    class Meta:
        table_name = "side_call"
