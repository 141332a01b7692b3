"""The agent's summaries of its results, and the rebuild that applies them."""

import json
from typing import Any

import msgspec

from magic_context.errors import UserError
from magic_context.planner import stand_ins
from magic_context.planner.rewrite.reminder import largest_results, result_sizes
from magic_context.planner.situation import Cause, Intent
from magic_context.planner.stand_ins import Kind, StandIn
from magic_context.sessions.briefings import Briefings
from magic_context.sessions.session import Session
from magic_context.tools.arguments import parse
from magic_context.tools.base import Call
from magic_context.tools.context.given import Input, calls_by_name
from magic_context.transcript.activity import arguments
from magic_context.transcript.message import Json

LOOP_STEPS, LOOP_REBUILDS = 8, 2


class Summary(msgspec.Struct):
    tool_call_id: str = ""
    summary: str = ""


def _waiting(session: Session) -> dict[int, StandIn]:
    asked_for = {tag: each for _, intent in session.intents.values() for tag, each in intent.replace.items()}
    return session.view.pending_stand_ins | asked_for


def largest(session: Session) -> str:
    """The results in view that a summary would shorten most, as a reminder lists them."""
    steps = session.steps_in_view()
    return json.dumps(result_sizes(steps, largest_results(steps, _waiting(session) | session.view.stand_ins)))


def _summaries(session: Session, items: list[Any]) -> tuple[dict[int, StandIn], list[Json]]:
    """The stand-ins for the items that are sound, and a verdict on each."""
    calls, in_view = calls_by_name(session.timeline), {step.ordinal for step in session.steps_in_view()}
    taken = _waiting(session) | session.view.stand_ins
    accepted: dict[int, StandIn] = {}
    verdicts: list[Json] = []
    for item in items:
        try:
            given = parse(item, Summary)
        except UserError:
            verdicts.append({"status": "error", "reason": "invalid_item"})
            continue
        verdict: Json = {"tool_call_id": given.tool_call_id, "status": "error"}
        verdicts.append(verdict)
        if not given.tool_call_id or not given.summary:
            verdict["reason"] = "missing_summary" if given.tool_call_id else "missing_tool_call_id"
        elif not (found := calls.get(given.tool_call_id)) or not (result := found[1].result):
            verdict["reason"] = "not_found"
        elif found[0].ordinal not in in_view:
            verdict["reason"] = "already_hidden"
        elif earlier := (taken | accepted).get(result.tag):
            verdict["reason"] = "already_hidden" if earlier.kind == Kind.HIDDEN else "already_summarized"
        else:
            accepted[result.tag] = stand_ins.summarised(result.tag, result.call_id, given.summary)
            verdict |= {"status": "pending", "original_chars": len(result.text), "summary_chars": len(given.summary)}
    return accepted, verdicts


def _outcome(accepted: int, asked: int) -> str:
    return "ok" if accepted == asked else "partial" if accepted else "error"


async def summarize(call: Call, session: Session, given: Input) -> Json:
    if not given.items:
        shape = '[{"tool_call_id": "…", "summary": "…"}]'
        raise UserError(f"summarize needs input.items: {shape}. Your largest results: {largest(session)}")
    accepted, verdicts = _summaries(session, given.items)
    if accepted:
        await session.intend(Intent(replace=accepted), call.id)
    note = "Your view does not change until the next rebuild."
    return {"status": _outcome(len(accepted), len(verdicts)), "items": verdicts, "note": note}


async def rebuild(call: Call, session: Session, given: Input) -> Json:
    steps = session.timeline.steps[-LOOP_STEPS:]
    since_prompt = steps[max((n for n, step in enumerate(steps) if step.user_parts), default=0) :]
    calls = (item for step in since_prompt for item in step.items if item.call.tool == "context")
    if sum(str(arguments(item.call).get("action")).lower() == "rebuild" for item in calls) >= LOOP_REBUILDS:
        raise UserError(
            "Stop rebuilding: you have just done so, and each one costs the cache. Go on with the task, or molt."
        )
    try:
        await call.daemon.get(Briefings).compose(session.row.directory, call.client.switches)
    except UserError as error:
        return {"status": "error", "reason": "context_reconstruction_failed", "error": str(error), "marked_done": 0}
    accepted, verdicts = _summaries(session, given.items)
    applied = len(_waiting(session) | accepted)
    await session.intend(Intent(Cause.AGENT_REBUILD, accepted, full=True), call.id)
    usage = session.last.usage if session.last else None
    return {
        "status": "ok" if len(accepted) == len(verdicts) else "partial",
        "rebuild_requested": True,
        "prompt_reconstructed": True,
        "marked_done": applied,
        **({"items": verdicts} if verdicts else {}),
        "usage": {"prompt_tokens": usage.prompt if usage else session.size, "window": session.sizing.window},
        "note": "usage is that of the request that asked for this. The size after the rebuild is not known yet.",
    }
