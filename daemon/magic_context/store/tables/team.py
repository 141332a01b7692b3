"""Which projects share their memories through git, and what we know of their files."""

from peewee import CompositeKey, FloatField, ForeignKeyField, IntegerField, JSONField, TextField

from magic_context.store.database import Table
from magic_context.store.tables.memory import MemoryRow


class SharingRow(Table):
    """A project for which the user has turned sharing on."""

    project = TextField(primary_key=True)
    since = FloatField()

    class Meta:
        table_name = "sharing"


class CheckoutRow(Table):
    """One folder of such a project, as the last sync left it."""

    project = TextField()
    root = TextField()
    added = FloatField()
    head = TextField(default="")  # its commit
    files = JSONField(default=dict)  # the digest of each memory file, by name

    class Meta:
        table_name = "checkout"
        primary_key = CompositeKey("project", "root")


class MemoryFileRow(Table):
    """Ties a memory to its file: `version` of the memory says the same as the text that has `digest`."""

    project = TextField()
    name = TextField()
    memory = ForeignKeyField(MemoryRow, null=True, unique=True, on_delete="SET NULL")  # null once it is forgotten
    version = IntegerField()
    digest = TextField()  # empty for a file that was deleted

    class Meta:
        table_name = "memory_file"
        primary_key = CompositeKey("project", "name")
