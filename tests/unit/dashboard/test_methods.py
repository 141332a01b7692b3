"""The methods behind the dashboard's forms and filters."""

import pytest

from magic_context.errors import UserError
from tests.conftest import Caller
from tests.dashboard import sample
from tests.unit.dreamer.support import DONE, Model, dream

REGION = {"subject": "staging", "predicate": "region"}
NO_CONFLICTS = {"conflicts": [], "overwritten": []}


@pytest.fixture
def user(daemon, project):
    user = Caller(daemon)
    user.client.directory = str(project)
    return user


@pytest.fixture
async def rivals(connect):
    """Three agents have each saved their own value, as #1 to #3."""
    for name, value in (("one", "eu-west-1"), ("two", "us-east-1"), ("three", "ap-south-1")):
        await (await connect(name=name)).tool("remember", statement=f"Staging runs in {value}.", object=value, **REGION)


async def current(user):
    return [memory["content"] for memory in (await user.call("memory.list", status="active"))["memories"]]


@pytest.mark.parametrize("earlier", ["", "us-east-1", "eu-west-1"])
async def test_any_of_the_values_that_overwrote_each_other_can_be_kept(user, rivals, earlier):
    await user.call("memory.keep", id=3, earlier=earlier)
    assert await current(user) == [f"Staging runs in {earlier or 'ap-south-1'}."]
    assert await user.call("memory.conflicts") == NO_CONFLICTS


@pytest.mark.parametrize("value", ["eu-west-1", "ap-south-1", "a third"])
async def test_the_user_is_no_rival_writer(user, rivals, value):
    await user.call("memory.add", object=value, **REGION)
    assert await current(user) == [f"staging region {value}"]
    assert await user.call("memory.conflicts") == NO_CONFLICTS


async def test_keeping_a_fact_replaces_those_that_disagree_but_not_a_neighbours(user, project, tmp_path):
    (other := tmp_path / "other").mkdir()
    await user.call("workspace.create", name="ours", directories=[str(project), str(other)])
    await user.call("memory.add", object="eu", **REGION)
    await user.call("memory.add", subject="the staging", predicate="region", object="us")
    await user.call("memory.add", object="ap", category="CONSTRAINTS", directory=str(other), **REGION)
    with pytest.raises(UserError, match="did not overwrite"):
        await user.call("memory.keep", id=1, earlier="us")
    kept = await user.call("memory.keep", id=1)
    assert (kept["replaced"], kept["left"]) == ([2], [3])


async def test_a_new_value_keeps_the_category_and_the_importance(user):
    await user.call("memory.add", object="eu", category="CONFIG_VALUES", importance=90, **REGION)
    added = await user.call("memory.add", object="us", **REGION)
    changed = await user.call("memory.revalue", id=2, version=1, object="ap")
    assert added["replaced"]["object"] == "eu"
    assert {(each["category"], each["importance"]) for each in (added, changed)} == {("CONFIG_VALUES", 90)}
    assert (await user.call("memory.add", object="ap", importance=10, **REGION))["importance"] == 10
    with pytest.raises(UserError, match="changed since"):
        await user.call("memory.revalue", id=2, version=1, object="sa")


@pytest.mark.parametrize(("given", "category"), [({}, "ARCHITECTURE"), ({"category": ""}, "")])
async def test_a_merge_has_the_category_that_was_chosen(host, given, category):
    await sample.remember(host)
    assert (await host.call("memory.merge", ids=[1, 6], content="Minor units.", **given))["category"] == category


async def test_a_note_or_primer_is_added_once_and_a_dismissed_note_comes_back(user):
    note, primer = {"content": "Ship it", "condition": "When v2 is out"}, {"question": "How?", "answer": "So."}
    for method, params in (("note.add", note), ("primer.add", primer)):
        replies = [await user.call(method, **params) for _ in range(2)]
        assert [(reply["id"], reply["new"]) for reply in replies] == [(1, True), (1, False)]
    await user.call("note.dismiss", id=1)
    assert (await user.call("note.restore", id=1))["status"] == "pending"


async def test_an_approval_names_what_it_skipped_and_every_changed_field_is_shown(host):
    await sample.remember(host)
    host.client.peer = model = Model()
    archive = [{"tool": "ctx_memory", "action": "archive", "ids": [id], "reason": "Old"} for id in (3, 4, 5)]
    update = archive[0] | {"action": "update", "ids": [2], "content": "Run `make check` before a commit."}
    model.play([update | {"category": "CONSTRAINTS", "importance": 80}, *archive, DONE])
    asking, fields = await dream(host, "curate"), ["category PROJECT_RULES → CONSTRAINTS", "importance 50 → 80"]
    assert asking["held"][0]["also"] == fields
    assert await host.call("dream.run", task="curate", wait=False, seconds=60) == [asking]
    await host.call("memory.edit", id=4, content="Tables are plural.")
    done = await host.call("dream.approve", run=asking["id"])
    assert "Applied 3 of 4 steps. Skipped the archive of #4: #4 changed" in done["detail"]
    assert done["changes"][0]["also"] == fields


@pytest.mark.parametrize("query", ["übersicht", "ÜBERSICHT", "U\u0308bersicht", "#1"])
async def test_filters_know_every_alphabet_and_numbers(host, query):
    for text in ("Die Übersicht", "Another"):
        await host.call("memory.add", content=text)
        assert [each async for each in sample.play(host, text, [{"role": "user", "content": text}])]
    assert [each["id"] for each in (await host.call("memory.list", query=query))["memories"]] == [1]
    assert [each["id"] for each in (await host.call("ledger.sessions", query=query))["sessions"]] == [1]


async def test_a_command_names_a_session_only_until_a_prompt_does(host):
    texts = ("/mode", "/model sample", "/review the change to the parser", "Thanks")
    titles = [
        (await host.call("ledger.session", id=1))["title"]
        async for _ in sample.play(host, "titles", [{"role": "user", "content": text} for text in texts])
    ]
    assert titles == [*texts[:3], texts[2]]
