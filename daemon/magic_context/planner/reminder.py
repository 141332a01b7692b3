"""The one voice that asks the agent to make room. It speaks only when the agent could free a great deal."""

import json
from collections.abc import Sequence

from magic_context.planner.limits import bands
from magic_context.planner.state import Meter, Situation, View
from magic_context.transcript.steps import Step

QUIET_STEPS = 30
TOP, LARGE = 5, 3000  # results that are listed, and the characters above which one counts as large
PAYBACK_STEPS = 30


def reminder(steps: Sequence[Step], view: View, meter: Meter, situation: Situation, size: int) -> str:
    band, terms = bands(situation), situation.terms
    quiet = meter.reminded and 0 <= steps[-1].clock - meter.reminded < QUIET_STEPS
    if quiet or size < band.act * 0.75 or not (view.tagged or situation.context_tool):
        return ""
    results = [
        (item.result, item.call.tool)
        for step in steps[:-1]
        for item in step.items
        if item.result and len(item.result.text) > 1000 and not {item.result.tag} & {*view.shown, *view.queued}
    ]
    results.sort(key=lambda pair: -pair[0].tokens)
    gain = sum(result.tokens for result, _ in results[:TOP])
    pays = gain * terms.read * PAYBACK_STEPS >= (size - gain) * (terms.write - terms.read)
    pressed = size >= band.force
    if not pressed and (gain < size // 3 or not pays):
        return ""
    lines = [f"Context is {100 * size * terms.scale / terms.window:.0f}% full."]
    if view.tagged and results:
        tags = ",".join(str(result.tag) for result, _ in results[:TOP])
        lines.append(f"If you are done with the largest results (tags {tags}), drop them with ctx_reduce.")
    if situation.context_tool:
        lines.append("To keep their gist, make one pass of context summarize and rebuild.")
        if pressed:
            lines.append("If it stays this full, molt.")
        sizes = {
            "total_chars": sum(len(item.result.text) for step in steps for item in step.items if item.result),
            "threshold": LARGE,
            "over_threshold_count": sum(len(result.text) > LARGE for result, _ in results),
            "top_results": [{"id": r.call_id, "tool_name": tool, "chars": len(r.text)} for r, tool in results[:TOP]],
        }
        lines.append(json.dumps({"_meta": {"agent_meta": {"agent_state": {"current_tool_result_chars": sizes}}}}))
    return "<system-reminder>\n" + "\n".join(lines) + "\n</system-reminder>"
