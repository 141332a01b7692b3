"""What a host shows of a session: one line, and the longer report of /ctx-status."""

from collections import Counter

from magic_context.base.phrases import plural
from magic_context.planner.layout import lay_out
from magic_context.planner.view import Block
from magic_context.sessions import ledger
from magic_context.sessions.session import Session
from magic_context.transcript.text import compact


def status_line(session: Session | None) -> str:
    if session is None or not session.sizing.window:
        return "ctx ready"
    window, size, costs = session.sizing.window, session.size, session.costs
    line = f"ctx {compact(size)}/{compact(window)} ({size / window:.0%})"
    saving = 1 - costs.spent / costs.baseline if costs.baseline else 0
    return f"{line} · saved ~{saving:.0%}" if saving >= 0.01 else line


def _counted(count: int, one: str, many: str = "") -> list[str]:
    return [plural(count, one, many)] if count else []


def _saving(totals: ledger.Totals) -> str:
    if totals.saving < 0.01:
        return "none yet; our tools add a little to each request, and a longer session repays it"
    money = f", about ${totals.dollars_saved:.2f}" if totals.dollars_saved >= 0.01 else ""
    return f"an estimated {totals.saving:.0%} of the {compact(totals.baseline)} that it would have cost{money}"


async def report(session: Session) -> list[str]:
    store, view, window = session.daemon.store, session.view, max(session.sizing.window, 1)
    totals = await store.read(ledger.totals, session.id)
    sizes = Counter({"prompt and tools": session.fixed_tokens + session.sizing.unseen})
    for piece in lay_out(session.timeline, view):
        sizes[{Block: "history", str: "memory"}.get(type(piece.source), "messages")] += piece.tokens
    folded = len(session.timeline.entries) - sum(len(step.entries) for step in session.steps_in_view())
    hidden = _counted(folded, "message") + _counted(len(view.stand_ins), "result")
    hidden += _counted(len(session.compartments), "summary written", "summaries written")
    hidden += _counted(len(view.pending_stand_ins), "change waits for a rebuild", "changes wait for a rebuild")
    prompts = totals.input + totals.cache_read + totals.cache_write
    usage = [*_counted(totals.requests, "request"), f"{compact(prompts)} tokens in", f"{compact(totals.output)} out"]
    costs = [f"{compact(totals.cost)} input-equivalent tokens"]
    costs += [f"{compact(totals.side_cost)} on {what}" for what in _counted(totals.side_calls, "side call")]
    costs += [f"{compact(totals.rebuild_price)} on {n}" for n in _counted(sum(totals.rebuilds.values()), "rebuild")]
    lines = [
        f"Session {session.id}: {compact(session.size)} of {compact(window)} tokens ({session.size / window:.0%})",
        "In view: " + ", ".join(f"{name} {compact(size * session.scale)}" for name, size in sizes.items() if size),
        f"Hidden, and recoverable: {', '.join(hidden) or 'nothing'}",
        f"Usage: {', '.join(usage)}; {totals.cache_read / max(prompts, 1):.0%} read from the cache",
        f"Cost: {', '.join(costs)}",
        f"Saving: {_saving(totals)}",
    ]
    rows = await store.read(ledger.rebuilds, session.id)
    rebuilds = [f"  message {r.head}: {r.cause}; price {compact(r.price)}, size after {compact(r.size)}" for r in rows]
    return [*lines, "Latest rebuilds:", *rebuilds] if rebuilds else lines
