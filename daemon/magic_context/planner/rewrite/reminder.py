"""Asks the agent to make room, and only when the agent could free a great deal."""

import json
from collections.abc import Collection, Sequence

from magic_context.planner import tuning
from magic_context.planner.keep.limits import size_limits
from magic_context.planner.state import State
from magic_context.transcript.message import Json, Part
from magic_context.transcript.steps import Step
from magic_context.transcript.text import escape

TOP, LARGE = 5, 3000  # results that are listed, and the characters above which one counts as large


def largest_results(steps: Sequence[Step], replaced: Collection[int]) -> list[tuple[Part, str]]:
    """The results worth making room from, largest first, each with its tool. `replaced` are tags to leave out."""
    results = [
        (item.result, item.call.tool)
        for step in steps
        for item in step.items
        if item.result and len(item.result.text) > 1000 and item.result.tag not in replaced
    ]
    return sorted(results, key=lambda pair: -pair[0].tokens)


def result_sizes(steps: Sequence[Step], results: Sequence[tuple[Part, str]]) -> Json:
    sizes = {
        "total_chars": sum(len(item.result.text) for step in steps for item in step.items if item.result),
        "threshold": LARGE,
        "over_threshold_count": sum(len(result.text) > LARGE for result, _ in results),
        "top_results": [{"id": r.call_id, "tool_name": tool, "chars": len(r.text)} for r, tool in results[:TOP]],
    }
    return {"_meta": {"agent_meta": {"agent_state": {"current_tool_result_chars": sizes}}}}


def reminder(state: State) -> str:
    steps, view, meter, situation, size = state.steps, state.view, state.meter, state.situation, state.size
    limits, terms = size_limits(situation), situation.terms
    quiet = meter.reminded and 0 <= steps[-1].reply_count - meter.reminded < tuning.QUIET_STEPS
    if quiet or size < limits.act * tuning.REMIND_FROM or not (view.tagged or situation.context_tool):
        return ""
    results = largest_results(steps[:-1], view.stand_ins | view.pending_stand_ins)
    gain = sum(result.tokens for result, _ in results[:TOP])
    pays = gain * terms.read * tuning.QUIET_STEPS >= (size - gain) * (terms.write - terms.read)
    pressed = size >= limits.force
    if not pressed and (gain < size // 3 or not pays):
        return ""
    lines = [f"Context is {100 * size * terms.scale / terms.window:.0f}% full."]
    if not pressed:
        lines.append("It will not fill up, so this is only about cost: keep whatever you still need.")
    if view.tagged and results:
        about = {item.call.tag: item.about for step in steps for item in step.items}
        lines.append("If you are done with any of the largest results, drop them in one call of ctx_reduce:")
        lines += [f"- tag {result.tag}: {escape(about[result.tag])}" for result, _ in results[:TOP]]
    if situation.context_tool:
        lines.append("To keep their gist, make one pass of context summarize and rebuild.")
        if pressed:
            lines.append("If it stays this full, molt.")
        lines.append(json.dumps(result_sizes(steps, results)))
    return "\n".join(lines)
