"""The agent's own summaries, rebuilds and molts. Each is a wish that the planner takes up at the next request."""

import json
from importlib import resources
from typing import Annotated, Any, Literal

import msgspec

from magic_context import paths
from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.planner import placeholders
from magic_context.planner.layout import step_size
from magic_context.planner.molt import tail
from magic_context.planner.state import Intent, Molt
from magic_context.sessions import journal, workdir
from magic_context.sessions.briefings import Briefings
from magic_context.sessions.session import Session
from magic_context.tools.arguments import parse
from magic_context.tools.base import Call, Definition, Reply, Tool
from magic_context.transcript.activity import arguments
from magic_context.transcript.message import Json

LOOP_STEPS, LOOP_REBUILDS = 8, 2
KEEP_LAST = 20


class Input(msgspec.Struct, forbid_unknown_fields=True):
    items: list[Any] = []
    summary: str = ""
    session_journal_path: str = ""
    keep_tool_calls: list[str] = []
    keep_last: Annotated[int, msgspec.Meta(ge=0)] = KEEP_LAST


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    action: Literal["summarize", "rebuild", "molt", "manual"]
    input: Input = msgspec.field(default_factory=Input)
    reasoning: str = ""
    summarize: bool = False


class Summary(msgspec.Struct):
    tool_call_id: str = ""
    summary: str = ""


def define(client: Client) -> Definition | None:
    if not client.switches.context_tool:
        return None
    text = {"type": "string"}
    item = {"type": "object", "properties": {"tool_call_id": text, "summary": text}}
    fields = {
        "items": {"type": "array", "items": item},
        "summary": text,
        "session_journal_path": text,
        "keep_tool_calls": {"type": "array", "items": text},
        "keep_last": {"type": "integer"},
    }
    return Definition(
        "summarize: record your summaries of past results (items). rebuild: apply them; costs the cache, so do it "
        "once. molt: start afresh from your handoff (summary). manual: the procedure; read it before a molt.",
        {
            "action": {"type": "string", "enum": ["summarize", "rebuild", "molt", "manual"]},
            "input": {"type": "object", "properties": fields},
        },
        ("action",),
        "Where a tool takes summarize=true, you get only a summary of its result, keeping what you ask in reasoning.",
    )


def _waiting(session: Session) -> dict[int, str]:
    wished = {tag: text for _, intent in session.intents.values() for tag, text in intent.replace.items()}
    return session.view.queued | wished


def _summaries(session: Session, items: list[Any]) -> tuple[dict[int, str], list[Json]]:
    """The stand-ins for the items that are sound, and a verdict on each."""
    results = {item.call.call_id: item.result for step in session.steps_in_view() for item in step.items}
    taken = _waiting(session) | session.view.shown
    accepted: dict[int, str] = {}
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
        elif not (result := results.get(given.tool_call_id)):
            known = any(item.call.call_id == given.tool_call_id for _, item in session.timeline.items())
            verdict["reason"] = "already_hidden" if known else "not_found"
        elif earlier := (taken | accepted).get(result.tag):
            verdict["reason"] = "already_hidden" if placeholders.is_hidden(earlier) else "already_summarized"
        else:
            accepted[result.tag] = placeholders.summarised(result.tag, given.tool_call_id, given.summary)
            verdict |= {"status": "pending", "original_chars": len(result.text), "summary_chars": len(given.summary)}
    return accepted, verdicts


def _outcome(accepted: int, asked: int) -> str:
    return "ok" if accepted == asked else "partial" if accepted else "error"


async def _summarize(call: Call, session: Session, given: Input) -> Json:
    if not given.items:
        raise UserError('summarize needs input.items: [{"tool_call_id": "…", "summary": "…"}].')
    accepted, verdicts = _summaries(session, given.items)
    if accepted:
        await session.wish(Intent(replace=accepted), call.id)
    note = "Your view does not change until the next rebuild."
    return {"status": _outcome(len(accepted), len(verdicts)), "items": verdicts, "note": note}


async def _rebuild(call: Call, session: Session, given: Input) -> Json:
    steps = session.timeline.steps[-LOOP_STEPS:]
    since_prompt = steps[max((n for n, step in enumerate(steps) if step.words), default=0) :]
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
    await session.wish(Intent("context rebuild", accepted, full=True), call.id)
    usage = session.last.usage if session.last else None
    return {
        "status": "ok" if len(accepted) == len(verdicts) else "partial",
        "rebuild_requested": True,
        "prompt_reconstructed": True,
        "marked_done": applied,
        **({"items": verdicts} if verdicts else {}),
        "usage": {"prompt_tokens": usage.prompt if usage else session.size, "window": session.meter.window},
        "note": "usage is that of the request that asked for this. The size after the rebuild is not known yet.",
    }


async def _molt(call: Call, session: Session, given: Input) -> Json:
    path = journal.check(given.session_journal_path, session.row.directory, call.project.root)
    if not given.summary:
        raise UserError("A molt needs your handoff in input.summary. Nothing was changed.")
    steps = {item.call.call_id: step for step in session.timeline.steps for item in step.items}
    if unknown := [call_id for call_id in given.keep_tool_calls if call_id not in steps]:
        raise UserError(f"keep_tool_calls names unknown calls: {', '.join(unknown[:10])}. Nothing was changed.")
    kept = [call_id for call_id in given.keep_tool_calls if steps[call_id].depth >= session.listed.base]
    ordinals = {steps[call_id].ordinal for call_id in kept}
    await session.wish(Intent(molt=Molt(given.summary, given.keep_last, tuple(sorted(ordinals)))), call.id)
    in_view = session.steps_in_view()
    last = tail([step for step in in_view if step.ordinal > session.view.folded], given.keep_last)
    staying = ordinals | {step.ordinal for step in last}
    shed = sum(step_size(step, session.view) for step in in_view if step.ordinal not in staying and not step.pinned)
    shed = round((shed + sum(block.tokens for block in session.view.blocks)) * session.scale)
    gone = [call_id for call_id in given.keep_tool_calls if call_id not in kept]
    return {
        "status": "ok",
        "molt_count": session.view.molts + 1,
        "tokens_before": session.size,
        "tokens_shed": shed,
        "tokens_after": max(0, session.size - shed),
        "kept_tool_calls": kept,
        **({"only_through_ctx_expand": gone} if gone else {}),
        "kept_last": sum(len(step.entries) for step in last),
        "session_journal_path": str(path),
        "note": "Sizes are estimates. Go on from your handoff above; ctx_search and ctx_expand reach what was shed.",
    }


def _manual(call: Call, session: Session) -> str:
    thresholds = (
        f"  Old content is hidden when that pays. At {call.settings.execute_threshold_percentage:g}% of the usable "
        "window it is hidden whatever that costs,\n  at 85% forcibly, and at 95% the request is cut to fit."
        if call.client.switches.compaction
        else "  Nothing is hidden automatically. You are reminded from 85% of the usable window."
    )
    return (
        (resources.files(__package__) / "context_manual.txt")
        .read_text(encoding="utf-8")
        .format(
            events=workdir.event_log(session.id),
            spills=paths.work_dir(session.id) / workdir.SPILLS,
            model=session.view.model,
            window=session.meter.window,
            thresholds=f"{thresholds}\n  The last request had about {session.size} tokens.",
        )
    )


async def run(call: Call) -> str | Reply:
    given = parse(call.arguments, Arguments)
    if (session := call.session) is None:
        raise UserError("no_chat_session: this conversation is not managed by Magic Context.")
    if given.action == "manual":
        return _manual(call, session)
    action = {"summarize": _summarize, "rebuild": _rebuild, "molt": _molt}[given.action]
    receipt = await action(call, session, given.input)
    return Reply(json.dumps(receipt, ensure_ascii=False), error=receipt["status"] == "error")


TOOL = Tool("context", define, run, frozenset({"host"}), holds_session=True)
