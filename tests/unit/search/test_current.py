"""Recall that knows what is current: summaries, reasoning, exact names, and failures that have been mended."""

import json

import pytest

from magic_context.search import engine, index
from magic_context.search.hits import Document, Mended, Sight
from magic_context.search.indexer import Indexer
from magic_context.store.database import db
from magic_context.transcript.message import Message, Part

FAILED = "test_limit.py::test_error_limit\nassert left == right\n==== 2 failed, 9 passed in 0.3s ===="
PASSED = "==== 11 passed in 0.3s ===="
KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def call(command, id="1"):
    return Part("call", json.dumps({"command": command}), id, "bash")


def ran(command, output):
    return Message("assistant", (call(command),)), Message("tool", (Part("result", output, "1", "bash"),))


async def test_a_summary_is_found_from_other_sessions_but_not_from_its_own_or_a_forks(history, connect):
    session = await history.add("one", "two", "three")
    fork = await history.add("one", "two", inherited=2)
    for each in (session, fork):
        await history.summarise(each, 1, 2, "Zebra migration", f"Moved the herd, with GITHUB_TOKEN={KEY}.")
    hit, advice = (await (await connect()).tool("ctx_search", query="zebra migration")).splitlines()
    assert "ordinals 1-2 (summary, 2023-11-1" in hit and "Moved the herd" in hit and KEY not in hit
    assert advice.endswith("start=1, end=2).")
    for own in (session, fork):
        assert await history.hits("zebra migration", sight=Sight(own, 2)) == []
        await history.delete(own)
    assert await history.hits("zebra migration") == []


async def test_a_summary_that_is_written_again_replaces_the_old_one(history, daemon):
    session = await history.add("one", "two")
    await history.summarise(session, 1, 2, "Zebra", "First.")
    await history.search("zebra")
    await daemon.store.write(db.execute_sql, "DELETE FROM compartment")
    await history.summarise(session, 1, 2, "Zebra", "Second.")
    assert await history.texts("zebra") == ["Zebra\nSecond."]


async def test_reasoning_is_found_once_it_has_left_the_view(history):
    thought = "The cache is a dead end. I must report the second bug."
    session = await history.add("Go.", Message("assistant", (Part("reasoning", thought), Part("text", "Looking."))))
    everything = frozenset({1, 2})
    assert await history.hits("dead end", sight=Sight(session, 2, everything)) == []
    (hit,) = await history.hits("dead end", sight=Sight(session, 2, everything, without_reasoning=frozenset({2})))
    assert (hit.detail, hit.text) == ("reasoning", thought)
    assert await history.texts("looking") == ["Looking."]


async def test_an_earlier_editions_index_is_renewed_in_place(history, daemon, monkeypatch):
    thinking = Message("assistant", (Part("reasoning", "A dead end."), Part("text", "Plenty of technology.")))
    await history.add("Go.", thinking, *ran("pytest", FAILED), *ran("pytest", PASSED))
    await history.search("index it")

    def as_released():
        db.execute_sql("DELETE FROM passage WHERE voice = 'reasoning'")
        db.execute_sql("DELETE FROM check_run")
        db.execute_sql("UPDATE passage_terms SET terms = ' an other stem ' WHERE terms LIKE '%plenti%'")
        index.set_state(edition="")
        return ids()

    def ids():
        return {id for (id,) in db.execute_sql("SELECT id FROM passage")}

    before = await daemon.store.write(as_released)
    daemon.get(Indexer)._renewed = False
    with monkeypatch.context() as hurried:
        hurried.setattr(engine, "RENEWAL_PATIENCE", 0)
        assert "being renewed" in (await history.search("technology")).notice
    assert await history.texts("technologies") == ["Plenty of technology."]
    assert await history.texts("dead end") == ["A dead end."]
    assert (await history.hits("left right"))[0].mended
    assert before < await daemon.store.read(ids), "embeddings hang from these ids"
    assert await daemon.get(Indexer).status() == {"unindexed_messages": 0}


@pytest.mark.parametrize(
    ("later", "mended"),
    [
        ([("cd app && python -m pytest -q", PASSED)], Mended(2, 2, True, False)),
        ([("pytest", PASSED), ("pytest", "1 failed")], Mended(2, 2, True, True)),
        ([("pytest test_limit.py", "")], Mended(2, 2, False, False)),
        ([("pytest test_other.py", PASSED), ("ruff check", "All checks passed!")], None),
        ([("pytest", "1 failed")], None),
    ],
)
async def test_a_failure_says_whether_its_check_has_passed_since(history, tmp_path, later, mended):
    await history.add(*ran("pytest", PASSED), *ran("pytest test_limit.py", FAILED), time=1)
    await history.add(*(message for run in later for message in ran(*run)), time=2)
    await history.add(*ran("pytest", PASSED), time=3, directory=tmp_path)
    assert (await history.hits("left right"))[0].mended == mended


async def test_the_agent_is_told_of_a_mended_failure_among_parallel_calls(history, connect):
    results = [Message("tool", (Part("result", text, id),)) for id, text in (("1", "a.py"), ("2", FAILED))]
    await history.add(Message("assistant", (call("ls"), call("pytest", "2"))), *results, *ran("pytest", PASSED))
    reply = await (await connect()).tool("ctx_search", query="left right")
    assert "ordinal 3 (tool bash, 2023-11-1" in reply and "this check passed later, at session 1 ordinal 5)" in reply


async def test_the_advice_after_a_call_names_its_output(history, connect):
    await history.add(*ran("migrate --zebra", "Done."))
    assert (await (await connect()).tool("ctx_search", query="zebra")).endswith("ctx_expand(session=1, message=2).")


async def test_a_decision_and_a_note_outrank_any_amount_of_output_with_their_words(history):
    log = "retry budget: the retry budget is spent, retry budget {}"
    await history.add(*(message for n in range(170) for message in ran("./serve", log.format(n))))
    decision = "We talked it over, and since the mailer is slow we will keep a budget of three for each retry."
    await history.add(decision)
    note = Document("note", 1, "Ask whether the budget should count a retry that timed out.")
    assert set((await history.texts("retry budget", documents=[note]))[:2]) == {decision, note.text}


async def test_a_name_as_written_comes_before_its_parts(history):
    await history.add("error limit: the error limit", "ErrorLimits", "an error at the limit")
    output = "x = 1\n" * 100 + "if n > error_limit: stop({})"
    await history.add(*(message for n in range(12) for message in ran("cat a.py", output.format(n))))
    texts = await history.texts("error_limit", limit=25, width=200)
    assert ["error_limit" in text for text in texts] == [True] * 12 + [False] * 3


async def test_a_pasted_error_finds_its_output_however_much_was_said_about_it(history):
    error = "locator.waitFor: timed out waiting for the dialog"
    await history.add(*ran("./e2e", error + " at step" * 100))
    await history.add(*(f"The dialog's locator had timed out, so try {n} is to wait for longer." for n in range(12)))
    assert (await history.texts(error))[0].startswith(error)
    assert any(error in text for text in await history.texts("dialog timed out locator.waitFor", limit=3))


async def test_a_name_that_nothing_holds_is_said_to_be_missing(history, connect):
    await history.add("Raise error_limit for the user.")
    agent = await connect()
    for query in ("user_error_limit", "where is userLimit set?"):
        assert "No match holds user" in await agent.tool("ctx_search", query=query)
    for query in ("error_limit", "what about the error limit, e.g. for read/write?"):
        assert "No match" not in await agent.tool("ctx_search", query=query)
