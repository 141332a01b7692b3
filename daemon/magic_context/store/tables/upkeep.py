from peewee import FloatField, IntegerField, TextField

from magic_context.store.database import Table


class PrunedRow(Table):
    """A session that retention deleted, so that whoever asks for it can be told."""

    session = IntegerField(primary_key=True)
    project = TextField()
    host = TextField()
    key = TextField()
    time = FloatField()

    class Meta:
        table_name = "pruned"
