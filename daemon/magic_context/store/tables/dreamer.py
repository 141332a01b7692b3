"""The dreamer's runs and what it has already looked at. What a run changed is in the `version` table."""

from peewee import BooleanField, CompositeKey, FloatField, ForeignKeyField, IntegerField, JSONField, TextField
from playhouse.sqlite_ext import AutoIncrementField

from magic_context.store.database import Table
from magic_context.store.tables.memory import NoteRow


class TickRow(Table):
    """When a task's schedule last came round, or when we first knew of the task."""

    task = TextField(primary_key=True)
    time = FloatField()

    class Meta:
        table_name = "dream_tick"


class RunRow(Table):
    """One task in one project. Open runs are also the queue."""

    id = AutoIncrementField()  # never reused: users type it, and versions name it
    task = TextField()
    project = TextField()
    status = TextField(default="due", index=True)  # see dreamer.runs.Status
    detail = TextField(default="")
    manual = BooleanField(default=False)
    retry = FloatField(null=True)  # when a waiting run goes on by itself
    held = JSONField(default=list)  # the edits that it asks about
    started = FloatField()
    updated = FloatField()

    class Meta:
        table_name = "dream_run"
        indexes = ((("task", "project"), False),)


class ReviewRow(Table):
    """A task has seen a memory or primer. That holds for as long as the item keeps its wording."""

    kind = TextField()  # see memory.reviews.Kind
    item = IntegerField()
    project = TextField(index=True)
    basis = TextField()  # digest of that wording
    files = JSONField(default=dict)  # the digest of each file behind it, by path
    checked = BooleanField(default=True)  # false while it is only linked to the files that it names
    doubt = TextField(default="")  # what speaks against a memory that the dreamer may not change

    class Meta:
        table_name = "dream_review"
        primary_key = CompositeKey("kind", "item")


class SettledRow(Table):
    """A question that got a primer, or turned out to need none."""

    project = TextField()
    digest = TextField()

    class Meta:
        table_name = "dream_question"
        primary_key = CompositeKey("project", "digest")


class CheckRow(Table):
    """A smart note's compiled condition, and how it last came out."""

    note = ForeignKeyField(NoteRow, primary_key=True, on_delete="CASCADE")
    note_id: int
    condition = TextField()  # the wording that this row is about
    since = FloatField()  # when it was written; "new" and "changed" count from here
    check = JSONField(null=True)  # dreamer.checks.language.Check
    baselines = JSONField(default=dict)  # what a check saw the first time
    result = TextField(default="")
    checked = FloatField(null=True)
    failures = IntegerField(default=0)  # in a row
    failing_since = FloatField(null=True)
    not_before = FloatField(default=0)  # set by a rate limit, or by a model that fails

    class Meta:
        table_name = "dream_check"
