import json

import msgspec
import pytest

from magic_context.projects import Projects
from magic_context.store.tables.sessions import MessageRow, SessionRow
from magic_context.transcript.message import Message, Part
from tests.unit.dreamer.support import DAY, DONE, dream

READ = {"tool": "read_file", "path": "auth.py"}
QUESTION = "How are access tokens refreshed?"


def answer(text):
    return [{"tool": "answer", "answer": text, "files": ["auth.py"]}, DONE]


@pytest.fixture
def ask(daemon, project, clock):
    (project / "auth.py").write_text("def renew(): ...\n")

    async def ask(text, days_ago, host="pi", search=False):
        call = Part("call", json.dumps({"query": text}), "c", "ctx_search")
        message = Message("assistant", (call,)) if search else Message("user", (Part("text", text),))
        then, place = clock.now - days_ago * DAY, await daemon.get(Projects).at(str(project))

        def save():
            key = str(SessionRow.select().count())
            session = SessionRow.create(host=host, key=key, project=place.id, directory="", created=then, updated=then)
            body = msgspec.json.encode(message).decode()
            MessageRow.create(
                session=session, ordinal=1, parent=0, chain=key, role=message.role, time=then, last_tag=0, body=body
            )

        await daemon.store.write(save)

    return ask


async def test_a_recurring_question_gets_a_primer_that_follows_its_files(host, model, ask, project):
    await ask(f"I am lost. {QUESTION}", 3)
    await ask("how do we refresh the access token?", 3)
    assert (await dream(host, "promote-primers"))["id"] is None, "one day is not enough"
    await ask("access token refresh", 1, search=True)
    model.play(READ, answer("renew() in auth.py does it."))
    await dream(host, "promote-primers")
    assert "renew() in auth.py" in await host.tool("ctx_search", query="access tokens", sources=["primer"])
    await dream(host, "promote-primers")
    await dream(host, "refresh-primers")
    assert len(model.calls) == 2
    (project / "auth.py").write_text("def rotate(): ...\n")
    model.play(READ, answer("rotate() in auth.py does it."))
    run = await dream(host, "refresh-primers")
    assert "rotate()" in await host.tool("ctx_search", query="access tokens", sources=["primer"])
    await host.call("dream.undo", run=run["id"])
    assert "renew()" in await host.tool("ctx_search", query="access tokens", sources=["primer"])


async def test_an_answer_that_the_user_wrote_is_not_refreshed(host, model, ask, project):
    for days_ago in (1, 2):
        await ask(QUESTION, days_ago)
    model.play(READ, answer("renew() in auth.py does it."))
    await dream(host, "promote-primers")
    await host.call("primer.edit", id=1, answer="The proxy does it, never auth.py.")
    (project / "auth.py").write_text("def rotate(): ...\n")
    model.play(READ, answer("rotate() in auth.py does it."))
    await dream(host, "refresh-primers")
    assert "The proxy does it" in await host.tool("ctx_search", query="access tokens", sources=["primer"])
    assert len(model.calls) == 2


async def test_requests_are_not_questions_and_a_declined_one_is_not_asked_again(host, model, ask):
    for days_ago in (1, 2):
        await ask("Can you run the whole test suite? Is it ok? 为什么测试又失败了？", days_ago)
    [plan] = await host.call("dream.plan", task="promote-primers")
    assert plan["work"] == ["answer a question asked on 2 days: 为什么测试又失败了？"]
    model.play(answer("Made up, without reading."), DONE)
    for _ in range(2):
        assert (await dream(host, "promote-primers"))["changed"] == 0
    assert len(model.calls) == 2


async def test_a_question_goes_only_to_the_kind_of_host_that_heard_it(host, model, ask):
    for days_ago in (1, 2):
        await ask(QUESTION, days_ago, host="opencode")
    assert (await dream(host, "promote-primers"))["status"] == "waiting" and not model.calls
