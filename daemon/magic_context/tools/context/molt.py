"""A fresh start from the agent's handoff, and the receipt for it."""

from magic_context.errors import UserError
from magic_context.planner.layout import step_size
from magic_context.planner.rewrite.molt import tail
from magic_context.planner.situation import Intent, Molt
from magic_context.sessions import journal
from magic_context.sessions.session import Session
from magic_context.tools.base import Call
from magic_context.tools.context.given import Input, calls_by_name
from magic_context.transcript.message import Json


async def molt(call: Call, session: Session, given: Input) -> Json:
    path = journal.check(given.session_journal_path, session.row.directory, call.project.root)
    if not given.summary:
        raise UserError("A molt needs your handoff in input.summary. Nothing was changed.")
    steps = {name: step for name, (step, _) in calls_by_name(session.timeline).items()}
    if unknown := [call_id for call_id in given.keep_tool_calls if call_id not in steps]:
        raise UserError(f"keep_tool_calls names unknown calls: {', '.join(unknown[:10])}. Nothing was changed.")
    kept = [call_id for call_id in given.keep_tool_calls if steps[call_id].depth >= session.listed.base]
    ordinals = {steps[call_id].ordinal for call_id in kept}
    await session.intend(Intent(molt=Molt(given.summary, given.keep_last, tuple(sorted(ordinals)))), call.id)
    in_view = session.steps_in_view()
    last = tail([step for step in in_view if step.ordinal > session.view.history_through], given.keep_last)
    staying = ordinals | {step.ordinal for step in last}
    staying |= {step.ordinal for step in in_view if any(said.is_standing for said in step.said)}
    shed = sum(step_size(step, session.view) for step in in_view if step.ordinal not in staying)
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
