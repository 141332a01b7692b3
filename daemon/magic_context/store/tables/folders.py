"""The folders that make up each project. projects/checkout.py defines the terms."""

from peewee import AutoField, BooleanField, FloatField, IntegerField, TextField

from magic_context.store.database import Table


class FolderRow(Table):
    """A checkout as it was last seen. A path has several rows if several repositories have stood there."""

    id = AutoField()
    project = TextField()
    root = TextField()
    origin = TextField()
    repository = TextField()
    first = TextField()
    head = TextField()
    apart = BooleanField(default=False)  # the user split it from the other checkouts of its origin
    last_version = IntegerField()  # the id of the newest version of any item when it was first seen
    since = FloatField()  # both by the system's clock, since they are compared with the times of files
    seen = FloatField()

    class Meta:
        table_name = "folder"
