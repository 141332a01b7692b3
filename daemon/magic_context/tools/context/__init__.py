"""The agent's own summaries, rebuilds and molts. Each is an intent that the planner takes up at the next request."""

import json
from importlib import resources
from typing import Literal

import msgspec

from magic_context import paths
from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.sessions import workdir
from magic_context.sessions.session import Session
from magic_context.tools.arguments import parse
from magic_context.tools.base import Call, Definition, Reply, Tool
from magic_context.tools.context.given import Input
from magic_context.tools.context.molt import molt
from magic_context.tools.context.summaries import largest, rebuild, summarize


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    action: Literal["summarize", "rebuild", "molt", "manual"]
    input: Input = msgspec.field(default_factory=Input)
    reasoning: str = ""
    summarize: bool = False


def define(client: Client) -> Definition | None:
    if not client.switches.context_tool:
        return None
    text = {"type": "string"}
    item = {"type": "object", "properties": {"tool_call_id": text | {"description": "or §N§"}, "summary": text}}
    fields = {
        "items": {"type": "array", "items": item},
        "summary": text,
        "session_journal_path": text,
        "keep_tool_calls": {"type": "array", "items": text},
        "keep_last": {"type": "integer"},
    }
    return Definition(
        "summarize: record your summaries of past results (items). rebuild: apply them; costs the cache, so do it "
        "once. molt: start afresh from your handoff (summary). manual: your largest results, and the "
        "procedure; read it before a molt.",
        {
            "action": {"type": "string", "enum": ["summarize", "rebuild", "molt", "manual"]},
            "input": {"type": "object", "properties": fields},
        },
        ("action",),
        "Where a tool takes summarize=true, you get only a summary of its result, keeping what you ask in reasoning.",
    )


def _manual(call: Call, session: Session) -> str:
    thresholds = (
        f"  Old content is hidden when that pays. At {call.settings.execute_threshold_percentage:g}% of the usable "
        "window it is hidden whatever that costs,\n  at 85% forcibly, and at 95% the request is cut to fit."
        if call.client.switches.compaction
        else "  Nothing is hidden automatically. You are reminded from 85% of the usable window."
    )
    return (
        (resources.files(__package__) / "manual.txt")
        .read_text(encoding="utf-8")
        .format(
            events=workdir.event_log(session.id),
            spills=paths.work_dir(session.id) / workdir.SPILLS,
            largest=largest(session),
            model=session.view.model,
            window=session.sizing.window,
            thresholds=f"{thresholds}\n  The last request had about {session.size} tokens.",
        )
    )


async def run(call: Call) -> str | Reply:
    given = parse(call.arguments, Arguments)
    if (session := call.session) is None:
        raise UserError("no_chat_session: this conversation is not managed by Magic Context.")
    if given.action == "manual":
        return _manual(call, session)
    action = {"summarize": summarize, "rebuild": rebuild, "molt": molt}[given.action]
    receipt = await action(call, session, given.input)
    return Reply(json.dumps(receipt, ensure_ascii=False), error=receipt["status"] == "error")


TOOL = Tool("context", define, run, frozenset({"host"}), holds_session=True)
