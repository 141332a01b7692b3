"""A session that a release stored goes on as it was, whatever the planner would decide today."""

import json
import shutil

import msgspec
import pytest

from magic_context import paths
from magic_context.server import app
from magic_context.transcript.edits import Patch, apply
from tests.conftest import Caller
from tests.releases import FOLDER, RELEASES
from tests.rig import anthropic
from tests.rig.request import Request
from tests.unit.sessions.world import wire

# How each kind of stand-in read when the session was stored.
KINDS = {
    "memory": "Amounts round half to even.",
    "a memory that came later": "Tables are named in the singular.",
    "a molt": "Next: the docs.",
    "history": "The agent worked.",
    "a merged file": "In place of",
    "a drop": "[dropped §",
    "the agent's summary": "[your summary of",
    "a summary asked for in the call": "generated_summary",
    "a clipped text": "characters left out to fit",
    "a spilled result": "spill_path",
}


class Resumed(Caller):
    def __init__(self, daemon, state):
        super().__init__(daemon)
        self.state = state

    async def prepare(self, more=()):
        """Send the last request again, with the fixed prompt that it had, and perhaps more messages."""
        messages = [*self.state["request"]["messages"], *more]
        plan = await self.call("session.prepare", **self.state["request"] | {"messages": messages})
        return plan, apply(messages, msgspec.convert(plan["patches"], list[Patch]))


@pytest.fixture(params=RELEASES)
async def resumed(request):
    shutil.unpack_archive(FOLDER / request.param / "stored.zip", paths.data_dir())
    state = json.loads((paths.data_dir() / "host.json").read_text())
    async with app.running(lambda: state["now"]) as daemon:
        host = Resumed(daemon, state)
        await host.call("initialize", host="pi", directory=state["directory"])
        yield host


async def test_its_last_request_gets_the_same_view(resumed):
    plan, view = await resumed.prepare()
    assert view == resumed.state["view"]
    assert not plan.get("rebuild")
    shown = json.dumps(view, ensure_ascii=False)
    assert [kind for kind, text in KINDS.items() if text not in shown] == []


async def test_what_its_agent_had_asked_for_is_still_done(resumed):
    _, view = await resumed.prepare(resumed.state["unsent"])
    request = Request({"model": "main", "messages": list(map(wire, view))})
    anthropic.validate(request)
    for call, text in resumed.state["pending"].items():
        assert text in request.results[call]


async def test_its_originals_come_back(resumed):
    messages, session = resumed.state["request"]["messages"], resumed.state["request"]["session"]
    for ordinal, message in enumerate(messages, 1):
        reply = await resumed.call("tool.call", name="ctx_expand", arguments={"message": ordinal}, session=session)
        assert all(block.get("text", "")[:20_000] in reply["text"] for block in message["content"])
