import json
import sqlite3
from contextlib import closing

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from magic_context.errors import UserError
from magic_context.transcript.message import Message, Model
from magic_context_adapters.opencode import OPENCODE
from tests.unit.opencode.samples import IMAGE, REQUEST2, STORED2, assistant1, tool1, user1

READER = OPENCODE.reader
SESSION = "(id, parent_id, directory, title, revert, time_created)"


class Database:
    """The columns that we read. tests/hosts reads databases that the real hosts wrote."""

    def __init__(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.sql = path, sqlite3.connect(path, isolation_level=None)
        self.sql.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; CREATE TABLE session {SESSION};
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, session_id, data);
            CREATE TABLE session_message (id, session_id, type, seq, time_created, data);"""
        )

    def add1(self, key, *messages, parent=None, title="Work", undo=None):
        revert = undo and json.dumps({"messageID": f"{key}-{undo}"})
        self.sql.execute("INSERT INTO session VALUES (?, ?, '/src/app', ?, ?, 0)", (key, parent, title, revert))
        for n, message in enumerate(messages):
            self.sql.execute(
                "INSERT INTO message VALUES (?, ?, ?, ?)", (f"{key}-{n}", key, n, json.dumps(message["info"]))
            )
            for at, part in enumerate(message["parts"]):
                self.sql.execute("INSERT INTO part VALUES (?, ?, ?, ?)", (at, f"{key}-{n}", key, json.dumps(part)))

    def add2(self, key, *messages):
        self.sql.execute(f"CREATE TABLE IF NOT EXISTS session_v2 {SESSION}")
        self.sql.execute("INSERT INTO session_v2 VALUES (?, NULL, '/src/app', NULL, NULL, 0)", (key,))
        for n, message in reversed(list(enumerate(messages))):
            data = json.dumps({name: value for name, value in message.items() if name != "type"})
            row = (f"msg_{9 - n}", key, message["type"], n, 4000, data)
            self.sql.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", row)


@pytest.fixture
def database(home):
    database = Database(home / ".local/share/opencode/opencode.db")
    with closing(database.sql):
        yield database


def texts(session):
    return [part.text for message in session.messages for part in message.parts if part.kind in ("text", "result")]


def test_version_1_is_read_from_its_start_without_summaries_or_undone_messages(database):
    summary = assistant1({"type": "text", "text": "So far"}, summary=True)
    work = assistant1(tool1("c", output="cut \ud83d", time={"compacted": 5}))
    database.add1("a", user1("first"), work, user1({"type": "compaction"}), summary, user1("on"), user1("oops"), undo=5)
    database.add1("b", user1("task"), parent="a")
    database.add1("empty")
    database.add1("side", user1("summarise"), title="Magic Context side call 42")

    assert list(READER.find()) == [database.path]
    main, child = READER.read(database.path)  # while the host has it open
    assert texts(main) == ["first", "cut \ufffd", "on"]
    assert (main.key, main.directory, main.title, main.model.name) == ("a", "/src/app", "Work", "mock/big")
    assert (main.subagent, child.subagent, main.messages[0].time) == (False, True, 2)


def test_version_2_is_read_as_its_plugin_would_see_it(database):
    database.add1("a", user1("from before the conversion"))
    database.add2("a", *STORED2, {"type": "compaction", "status": "completed", "summary": "So far"})
    [session] = READER.read(database.path)
    live = [OPENCODE.codecs["v2"].decode(raw) for raw in REQUEST2]
    assert [(each.role, each.parts) for each in session.messages] == [(each.role, each.parts) for each in live]
    assert (session.model.name, session.messages[0].time) == ("mock/big", 4)


def test_a_damaged_message_is_named_and_the_rest_is_read(database):
    database.add1("a", user1("one"), user1("two"), user1({"type": "text"}), user1("four"))
    database.sql.execute("UPDATE message SET data = '{\"role' WHERE id = 'a-1'")
    [session] = READER.read(database.path)
    assert texts(session) == ["one", "four"]
    assert [warning.partition(": ")[2] for warning in session.warnings] == [
        "skipped message a-1 of session a, it is not JSON",
        "skipped message a-2 of session a, it has no 'text'",
    ]


def objects_in(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] * isinstance(value, dict) + [found for each in inner for found in objects_in(each)]


@settings(derandomize=True, deadline=None, database=None, max_examples=200, suppress_health_check=list(HealthCheck))
@given(st.data(), st.sampled_from([None, 7, 10**400, "text", [], [7], {}, {"type": "text"}]), st.booleans())
def test_any_field_of_any_type_costs_at_most_its_message(database, data, junk, second):
    first = [user1("hi", IMAGE), assistant1({"type": "text", "text": "On it"}, tool1("c", output="out"))]
    messages = json.loads(json.dumps(STORED2 if second else first))
    columns = () if second else messages  # these are not stored as they stand
    target = data.draw(st.sampled_from([found for found in objects_in(messages) if found not in columns]))
    target[data.draw(st.sampled_from(sorted(target.keys() - {"type"}) or ["type"]))] = junk
    for table in ("session", "message", "part", "session_message"):
        database.sql.execute(f"DELETE FROM {table}")
    database.sql.execute("DROP TABLE IF EXISTS session_v2")
    if second:
        database.add2("a", *(message | {"type": str(message["type"])} for message in messages), STORED2[0])
    else:
        database.add1("a", *messages, user1("hi"))
    [session] = READER.read(database.path)
    assert texts(session)[-1] == "hi"
    msgspec.convert(msgspec.to_builtins([session.model, session.messages]), tuple[Model, list[Message]])


def test_reading_changes_and_creates_no_file(tmp_path):
    database = Database(tmp_path / "odd #1?%" / "opencode.db")
    database.add1("a", user1("hi"))
    database.sql.close()
    before = {path: path.read_bytes() for path in database.path.parent.iterdir()}
    assert READER.recognises(database.path)
    assert len(list(READER.read(database.path))) == 1
    assert {path: path.read_bytes() for path in database.path.parent.iterdir()} == before


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "notes.jsonl").write_text('{"type": "session"}\n' * 100)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE session (id)")
    for name in ("notes.jsonl", "other.db", "missing.db"):
        assert not READER.recognises(tmp_path / name)
        with pytest.raises(UserError, match=name):
            list(READER.read(tmp_path / name))
    assert not (tmp_path / "missing.db").exists()
