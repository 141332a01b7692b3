"""Memories, facts, notes, primers, their versions, and workspaces. Times are seconds since the epoch."""

from peewee import AutoField, BooleanField, FloatField, IntegerField, JSONField, TextField
from playhouse.sqlite_ext import AutoIncrementField

from magic_context.store.database import Table


class MemoryRow(Table):
    """One thing worth knowing. It is a fact when it has a subject, a predicate and an object."""

    id = AutoIncrementField()  # never reused: agents quote it
    project = TextField()  # where it was saved
    scope = TextField(default="project")  # project, global, or the name of a part of the project
    category = TextField(default="")  # without one it is recalled on demand, and never in <project-memory>
    content = TextField()
    digest = TextField(index=True)  # of the content, blind to case and spacing
    subject = TextField(default="")
    predicate = TextField(default="", index=True)
    object = TextField(default="")
    importance = IntegerField(default=50, index=True)  # 1 to 100
    status = TextField(default="active")  # active, archived or replaced
    replaced_by = IntegerField(null=True, index=True)
    displaced = JSONField(default=list)  # other writers' values that this fact overwrote: writer, object, day, by
    origin = TextField(default="agent")  # agent, user, historian, dreamer, import or git
    writer = TextField()  # who gave it its present wording
    source = TextField(default="")  # what the writer called itself or its source
    imported = BooleanField(default=False)  # its wording came from a file, so nobody here vouches for it
    author = TextField(default="")  # the person who wrote it, if its wording arrived through git
    private = BooleanField(default=False)  # it is never written into the repository
    timezone = TextField(default="")  # the writer's, which decides the day it is dated; empty for this machine's
    session = IntegerField(null=True)  # SessionRow.id and message at which it was saved
    ordinal = IntegerField(null=True)
    cited = IntegerField(default=0)  # how many later saves relied on it
    version = IntegerField(default=1)
    created = FloatField(index=True)
    written = FloatField()  # when it got its present wording
    updated = FloatField()

    class Meta:
        table_name = "memory"
        indexes = ((("project", "status", "importance"), False), (("scope", "status"), False))


class NoteRow(Table):
    """Something to come back to. A smart note has a condition, and goes from pending to ready."""

    id = AutoIncrementField()
    project = TextField(index=True)
    session = IntegerField(null=True)  # SessionRow.id
    ordinal = IntegerField(null=True)  # its @msg anchor in that session
    content = TextField()
    condition = TextField(null=True)
    status = TextField(default="active", index=True)  # active, pending, ready or dismissed
    evidence = TextField(default="")  # why it is ready
    writer = TextField()
    version = IntegerField(default=1)
    created = FloatField()
    updated = FloatField()

    class Meta:
        table_name = "note"


class PrimerRow(Table):
    """The standing answer to a question that keeps coming up."""

    id = AutoIncrementField()
    project = TextField(index=True)
    question = TextField()
    answer = TextField()
    status = TextField(default="active")  # active or archived
    writer = TextField()
    version = IntegerField(default=1)
    created = FloatField()
    updated = FloatField()

    class Meta:
        table_name = "primer"


class VersionRow(Table):
    """A memory, note or primer as one change left it."""

    id = AutoField()
    kind = TextField()  # memory, note or primer
    item = IntegerField()
    number = IntegerField()
    state = JSONField()  # the item's columns
    writer = TextField()
    reason = TextField()
    run = IntegerField(null=True, index=True)  # the dreamer run that made the change
    time = FloatField()
    checkout = TextField(default="")  # the project's folder in which it was made
    session = IntegerField(null=True, index=True)  # SessionRow.id and the tool call, if an agent made it
    call = TextField(default="")

    class Meta:
        table_name = "version"
        indexes = ((("kind", "item", "number"), True),)


class WorkspaceRow(Table):
    name = TextField(primary_key=True)
    categories = JSONField()  # what its members may read of each other

    class Meta:
        table_name = "workspace"


class MemberRow(Table):
    project = TextField(primary_key=True)
    workspace = TextField(index=True)

    class Meta:
        table_name = "workspace_member"
