"""get_context on the day after: a test failed, was mended, and a note was left."""

import pytest

from magic_context.store.tables.sessions import SessionRow
from magic_context.tools.get_context import carrying_on
from tests.unit.memory.support import context
from tests.unit.search.conftest import History
from tests.unit.search.test_current import PASSED, ran

FAILED = f"test_error_limit F{' ' * 60}[100%]\nE  Left contains one more item: error_limit\n==== 1 failed in 0.3s ===="
ENDING = "The limit now stops the run after three errors."
NOTE = "Document error_limit in the README."


@pytest.fixture(autouse=True)
async def yesterday(daemon, project, agent):
    messages = ["Add an error_limit option.", *ran("pytest", FAILED), *ran("pytest", PASSED), ENDING]
    await History(daemon, project).add(*messages)
    await daemon.store.write(SessionRow.update(head=len(messages)).execute)
    await agent.tool("ctx_note", action="write", content=NOTE)


async def test_carrying_on_gets_where_the_work_ended_and_the_open_notes(agent):
    found = await context(agent, "Carry on from where we left off")
    record, note = found["memories"]
    assert ENDING in record["text"] and "11 passed" in record["text"] and "1 failed" not in record["text"]
    assert (note["open_note"], note["text"], found["relevance"]) == (1, NOTE, {"relevant": True})


async def test_in_another_project_there_is_nothing_to_carry_on(neighbour):
    found = await context(neighbour, "Where did we leave off?")
    assert (found["memories"], found["relevance"]) == ([], {"relevant": False})


async def test_what_is_left_to_do_is_the_note_and_the_old_failure_says_that_it_was_mended(agent):
    memories = (await context(agent, "what is left to do on error_limit?"))["memories"]
    assert memories[0]["text"] == NOTE
    (failure,) = (memory for memory in memories if "1 failed" in memory["text"])
    assert failure["mended"] == "this check passed later, at session 1 ordinal 5"
    assert "hidden" not in failure["text"]


async def test_a_mended_failure_is_relevant_only_when_it_is_asked_for(agent):
    assert not (await context(agent, "one more item for the shopping list, left"))["relevance"]["relevant"]
    assert (await context(agent, "Left contains one more item"))["relevance"]["relevant"]


async def test_a_note_is_not_shown_once_dismissed_or_in_another_scope(agent):
    assert NOTE not in str(await context(agent, "README", scope="global"))
    await agent.tool("ctx_note", action="dismiss", note_ids=[1])
    assert NOTE not in str(await context(agent, "README"))


def test_only_phrases_about_the_work_are_taken_for_carrying_on():
    for query in ("continue", "OK, let's pick it up where we stopped yesterday", "What's left?", "where were we"):
        assert carrying_on.read(query) == (True, ""), query
    for query in ("align the left margin", "why does the loop continue?", "parse my resume"):
        assert carrying_on.read(query) == (False, query)
