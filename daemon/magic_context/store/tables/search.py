"""The search index. All of it can be rebuilt from the messages and the repositories."""

from peewee import (
    AutoField,
    BlobField,
    BooleanField,
    CompositeKey,
    FloatField,
    ForeignKeyField,
    IntegerField,
    TextField,
)
from playhouse.sqlite_ext import AutoIncrementField

from magic_context.store.database import Table
from magic_context.store.tables.sessions import CompartmentRow, MessageRow

SHELF_BITS = 40


class ShelfRow(Table):
    """One project's messages and summaries, or its commits. Its passages have a range of ids, for FTS5 to seek to."""

    id = AutoIncrementField()  # never reused, so what is cached of one shelf cannot pass for another's
    project = TextField()
    source = TextField()  # message or git_commit
    issued = IntegerField(default=0)  # how many ids it has handed out; none is used twice
    passages = IntegerField(default=0)
    length = IntegerField(default=0)  # of all its passages
    embedded = IntegerField(default=0)  # id of the last passage that the embedding model has seen

    class Meta:
        table_name = "shelf"
        indexes = ((("project", "source"), False),)  # a project may take over the shelf of a folder

    @property
    def span(self) -> tuple[int, int]:
        return self.id << SHELF_BITS, (self.id + 1 << SHELF_BITS) - 1


class CommitRow(Table):
    id = AutoField()
    project = TextField()
    hash = TextField()
    author = TextField()
    text = TextField()  # the message, then the files that it changed

    class Meta:
        table_name = "git_commit"
        indexes = ((("project", "hash"), True),)


class PassageRow(Table):
    """A stretch of a message, summary or commit. Its terms are in `passage_terms`, under the same id."""

    id = IntegerField(primary_key=True)
    message = ForeignKeyField(MessageRow, null=True, on_delete="CASCADE", index=False)
    git_commit = ForeignKeyField(CommitRow, null=True, on_delete="CASCADE")
    compartment = ForeignKeyField(CompartmentRow, null=True, on_delete="CASCADE", index=False)
    session = IntegerField()  # a copy from the message or summary; 0 for a commit
    ordinal = IntegerField()  # a copy from the message; otherwise 0
    piece = IntegerField()  # its place among the passages of that text
    time = FloatField()
    voice = TextField()  # from here on, see search.passages.Profile
    label = TextField()
    length = IntegerField()

    class Meta:
        table_name = "passage"
        indexes = ((("message", "piece"), True), (("session", "ordinal", "piece"), False))


class CheckRunRow(Table):
    """A command that gives a verdict on the work, such as a test run."""

    message = ForeignKeyField(MessageRow, on_delete="CASCADE", index=False)  # the one with its result
    call_id = TextField()
    project = TextField()
    time = FloatField()
    program = TextField()
    check = TextField()  # transcript.verdicts.Check
    passed = BooleanField(null=True)  # null where its output does not say

    class Meta:
        table_name = "check_run"
        primary_key = CompositeKey("message", "call_id")
        indexes = ((("project", "program", "time"), False),)


class VectorRow(Table):
    passage = ForeignKeyField(PassageRow, primary_key=True, on_delete="CASCADE")
    sketch = BlobField()
    vector = BlobField()

    class Meta:
        table_name = "vector"


class DocumentVectorRow(Table):
    digest = BlobField(primary_key=True)  # of the text of a memory, fact, note or primer
    vector = BlobField()

    class Meta:
        table_name = "document_vector"


class IndexStateRow(Table):
    """The only row."""

    id = IntegerField(primary_key=True)
    message = IntegerField(default=0)  # id of the last message that was indexed
    model = TextField(default="")  # what made the vectors
    edition = TextField(default="")  # what made the terms: see search.indexer.EDITION
    outdated = IntegerField(default=0)  # id of the last message whose passages are still of an earlier edition

    class Meta:
        table_name = "index_state"


SQL = (
    "CREATE UNIQUE INDEX passage_of_compartment ON passage (compartment_id, piece) WHERE compartment_id IS NOT NULL",
    # Terms arrive folded, stemmed and spaced, so FTS5 has only to split them.
    "CREATE VIRTUAL TABLE IF NOT EXISTS passage_terms USING fts5(terms, tokenize=\"ascii tokenchars '+#'\")",
    f"""CREATE TRIGGER IF NOT EXISTS passage_deleted AFTER DELETE ON passage BEGIN
        DELETE FROM passage_terms WHERE rowid = old.id;
        UPDATE shelf SET passages = passages - 1, length = length - old.length WHERE id = old.id >> {SHELF_BITS};
    END""",
    # A fork's copy of a message is not indexed, so it takes over the passages of an original that is deleted.
    f"""CREATE TRIGGER IF NOT EXISTS passage_inherited BEFORE DELETE ON message BEGIN
        UPDATE OR IGNORE passage SET message_id = heir.id, session = heir.session_id, ordinal = heir.ordinal
        FROM (
            SELECT copy.id, copy.session_id, copy.ordinal FROM message copy
            JOIN session ON session.id = copy.session_id
            JOIN passage own ON own.message_id = old.id
            JOIN shelf ON shelf.id = own.id >> {SHELF_BITS} AND shelf.project = session.project
            WHERE copy.chain = old.chain AND copy.inherited AND copy.session_id != old.session_id
            ORDER BY copy.id LIMIT 1
        ) heir
        WHERE passage.message_id = old.id;
    END""",
)
