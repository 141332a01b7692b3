import base64
import contextlib
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from magic_context.errors import UserError
from magic_context_adapters.pi.codec import PiCodec
from magic_context_adapters.pi.reader import OmpReader, PiReader
from tests.rig.sandbox import write

PI, OMP = PiReader(PiCodec()), OmpReader(PiCodec())
HEADER = {"type": "session", "version": 3, "id": "abc", "cwd": "/src/app"}


def said(text, role="user", **entry):
    return {"type": "message", "message": {"role": role, "content": [{"type": "text", "text": text}]}} | entry


def lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def texts(path, reader=PI):
    (session,) = reader.read(path)
    return [part.text for message in session.messages for part in message.parts]


TREE = (
    HEADER,
    said("prompt", "system", id="0", parentId=None),
    said("one é", id="a", parentId="0"),
    said("abandoned", "assistant", id="b", parentId="a"),
    {"type": "branch_summary", "id": "c", "parentId": "a", "summary": "tried it", "timestamp": "2026-01-01T00:00:00Z"},
    {"type": "compaction", "id": "d", "parentId": "c", "summary": "the host's own", "firstKeptEntryId": "c"},
    {"type": "of the future", "id": "e", "parentId": "d"},
    {"type": "custom_message", "id": "f", "parentId": "e", "customType": "x", "content": "injected"},
    said("half \ud83d", "assistant", id="g", parentId="f"),
)
BRANCH = ["one é", "tried it", "injected", "half \ufffd"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", ",\n\n"])
def test_the_current_branch_is_read_from_its_start(tmp_path, encoding, ending):
    path = tmp_path / "a é.jsonl"
    path.write_bytes((lines(*TREE).replace("\n", ending) + '{"type":"mess').encode(encoding))
    assert PI.recognises(path) and not OMP.recognises(path)
    assert texts(path) == BRANCH
    (session,) = PI.read(path)
    assert (session.key, session.directory) == ("abc", "/src/app")
    assert [warning.split(": ")[1] for warning in session.warnings] == ["skipped, the last line is incomplete"]


def test_version_1_has_no_ids(tmp_path):
    path = write(tmp_path / "s", lines({"type": "session", "id": "v1"}, said("a"), said("b", "hookMessage"), said("c")))
    assert texts(path) == ["a", "b", "c"]


def test_a_damaged_line_does_not_cut_off_what_came_before(tmp_path):
    path = write(tmp_path / "s", lines(*TREE).replace('{"type": "of the', "garbage"))
    assert texts(path) == BRANCH
    assert PI.read(path)[0].warnings[0].startswith(f"{path}:7: ")


def test_context_edits_apply(tmp_path):
    hide = {"type": "context_edit", "targetId": "a", "replacement": None}
    swap = {"type": "context_edit", "targetId": "g", "replacement": {"content": "new"}}
    assert texts(write(tmp_path / "s", lines(*TREE, hide, swap))) == ["tried it", "injected", "new"]


def test_omp_has_a_title_line_blobs_and_subagents(home):
    agent, picture = home / ".omp" / "agent", said("look")
    picture["message"]["content"].append({"type": "image", "mimeType": "image/webp", "data": "blob:sha256:" + "a" * 64})
    write(agent / "blobs" / ("a" * 64), "pixels")
    main = write(agent / "sessions/app/main.jsonl", lines({"type": "title", "title": "Fix it"}, HEADER, picture))
    child = write(agent / "sessions/app/main/scout.jsonl", main.read_text())
    assert set(OMP.find()) == {main, child} and not PI.find() and not PI.recognises(main)
    (session,) = OMP.read(main)
    assert (session.title, session.subagent, OMP.read(child)[0].subagent) == ("Fix it", False, True)
    assert base64.b64decode(session.messages[0].parts[1].media[0].data) == b"pixels"


def test_sessions_are_found_in_the_folders_that_the_user_chose(home, project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", "~/shared")
    write(home / ".pi/agent/settings.json", {"sessionDir": "~/mine"})
    write(project / ".pi/settings.json", {"sessionDir": "talks"})
    places = (home / ".pi/agent/sessions/app", home / "shared", home / "mine", project / "talks")
    files = [write(place / "a.jsonl", lines(HEADER)) for place in places]
    titled = write(home / "shared/b.jsonl", lines({"type": "title"}, HEADER))
    write(home / "mine/other.jsonl", lines({"not": "a session"}))
    assert (PI.find(), OMP.find()) == (sorted(files), [titled])


def test_a_folder_that_cannot_exist_counts_as_none(tmp_path):
    [session] = PI.read(write(tmp_path / "a.jsonl", lines(HEADER | {"cwd": "/a\0b"}, said("Hello."))))
    assert session.directory == ""


@pytest.mark.parametrize("text", ["", "hello\n", lines(said("no header"))])
def test_what_is_no_session_is_named(tmp_path, text):
    path = write(tmp_path / "s.jsonl", text)
    assert not PI.recognises(path)
    with pytest.raises(UserError, match=r"s\.jsonl:1.*header"):
        PI.read(path)


words = st.sampled_from(
    [
        "type",
        "id",
        "parentId",
        "message",
        "role",
        "content",
        "text",
        "user",
        "assistant",
        "toolResult",
        "toolCall",
        "toolCallId",
        "toolName",
        "name",
        "image",
        "data",
        "timestamp",
        "context_edit",
        "targetId",
        "replacement",
        "custom_message",
        "branch_summary",
        "summary",
    ]
)
junk = st.recursive(
    st.none() | st.integers() | words, lambda x: st.lists(x, max_size=2) | st.dictionaries(words, x), max_leaves=4
)


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_any_field_of_any_type_costs_at_most_its_entry(tmp_path, data):
    entries = json.loads(json.dumps(TREE))
    target = data.draw(st.sampled_from(entries))
    if "message" in target:
        target = data.draw(st.sampled_from([target, target["message"], target["message"]["content"][0]]))
    target[data.draw(st.sampled_from(sorted(target)) | words)] = data.draw(junk)
    with contextlib.suppress(UserError):
        for reader in (PI, OMP):
            assert all(isinstance(text, str) for text in texts(write(tmp_path / "s", lines(*entries)), reader))
