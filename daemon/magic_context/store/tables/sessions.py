"""Projects, sessions and all that the request path records. Times are seconds since the epoch."""

import msgspec
from peewee import AutoField, BooleanField, FloatField, ForeignKeyField, IntegerField, TextField
from playhouse.sqlite_ext import AutoIncrementField

from magic_context.store.database import Table
from magic_context.transcript.message import Entry, Message

_message = msgspec.json.Decoder(Message)


class ProjectRow(Table):
    id = TextField(primary_key=True)  # git:<first commit> or dir:<resolved path>, with a suffix if that was taken
    root = TextField()  # where it was last seen

    class Meta:
        table_name = "project"


class SessionRow(Table):
    id = AutoIncrementField()  # never reused: agents quote it, and it names the work folder
    host = TextField()
    key = TextField()  # the host's id
    project = TextField(index=True)
    directory = TextField()
    title = TextField(default="")
    subagent = BooleanField(default=False)
    git_branch = TextField(default="")  # the one that it last worked on
    head = IntegerField(default=0)  # ordinal of the newest message on the current branch
    meter = TextField(default="{}")  # planner.state.Meter
    created = FloatField()
    updated = FloatField(index=True)

    class Meta:
        table_name = "session"
        indexes = ((("host", "key"), True),)


class PrunedRow(Table):
    """A session that retention deleted. It holds none of its content."""

    id = IntegerField(primary_key=True)  # the SessionRow's
    host = TextField()
    key = TextField()
    project = TextField()
    setting = TextField()  # the one that it was over
    time = FloatField()

    class Meta:
        table_name = "pruned"


class MessageRow(Table):
    id = AutoIncrementField()  # never reused, so an index can follow it
    session = ForeignKeyField(SessionRow, on_delete="CASCADE", index=False)
    ordinal = IntegerField()
    parent = IntegerField()  # ordinal of the message before it on its branch, or 0
    chain = TextField(index=True)
    role = TextField()
    time = FloatField()
    last_tag = IntegerField()  # the session's highest tag once this message was recorded
    view = IntegerField(default=0)  # number of the view in force at this message, or 0
    inherited = BooleanField(default=False)  # a fork's copy of a message in another session
    body = TextField()  # transcript.message.Message, last because it is large

    class Meta:
        table_name = "message"
        indexes = ((("session", "ordinal"), True), (("session", "last_tag"), False))

    def entry(self) -> Entry:
        return Entry(self.ordinal, self.chain, _message.decode(self.body))


class ViewRow(Table):
    id = AutoField()
    session = ForeignKeyField(SessionRow, on_delete="CASCADE", index=False)
    number = IntegerField()
    body = TextField()  # planner.state.View

    class Meta:
        table_name = "view"
        indexes = ((("session", "number"), True),)


class CompartmentRow(Table):
    """A model's summary of the messages `start` to `end`. It holds on every branch that has `end`."""

    id = AutoField()
    session = ForeignKeyField(SessionRow, on_delete="CASCADE", index=False)
    start = IntegerField()
    end = IntegerField()
    title = TextField()
    summary = TextField()
    created = FloatField()

    class Meta:
        table_name = "compartment"
        indexes = ((("session", "end", "start"), True),)


class IntentRow(Table):
    """What a tool call or a command asked for. The session's next request takes it up."""

    id = AutoField()
    session = ForeignKeyField(SessionRow, on_delete="CASCADE")
    call_id = TextField()
    body = TextField()  # planner.state.Intent

    class Meta:
        table_name = "intent"


class RequestRow(Table):
    """The ledger: one main request. Costs are in input-equivalent tokens."""

    id = AutoField()
    session = ForeignKeyField(SessionRow, on_delete="CASCADE")
    time = FloatField(index=True)
    head = IntegerField()  # with `view`, this gives exactly what the model saw
    view = IntegerField()
    model = TextField()
    window = IntegerField()
    size = IntegerField()  # our estimate of the prompt
    rewritten = IntegerField()  # our estimate of the part of it that was not cached
    unmanaged = IntegerField()  # the size it would have had under the host's own compaction
    cost = FloatField()  # from the reported usage, or our estimate until that arrives
    baseline = FloatField()  # the estimated cost without us
    dollars = FloatField()  # the price of one input token, or 0 when unknown
    cause = TextField(null=True)  # set when the request was a rebuild
    price = FloatField(default=0)  # what that rebuild cost beyond a plain request
    input = IntegerField(null=True)  # reported usage, null until it arrives
    cache_read = IntegerField(null=True)
    cache_write = IntegerField(null=True)
    output = IntegerField(null=True)
    output_cost = FloatField(default=0)  # of the reply; not part of `cost`
    reread = FloatField(default=0)  # the part of `cost` that went on fetching again what we hid
    removed = IntegerField(default=0)  # the tokens that a rebuild took out of the prompt
    error = TextField(null=True)  # the kind of error, if the request failed
    status = IntegerField(null=True)  # its HTTP status, if the host said

    class Meta:
        table_name = "request"


class LessonRow(Table):
    """What a provider's answers taught us about a model."""

    model = TextField(primary_key=True)
    body = TextField()  # models.lessons.Lessons

    class Meta:
        table_name = "lesson"
