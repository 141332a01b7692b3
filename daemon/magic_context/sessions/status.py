"""What a host shows of a session: one line, and the longer report of /ctx-status."""

from magic_context.planner.layout import lay_out
from magic_context.planner.state import Block
from magic_context.sessions import ledger
from magic_context.sessions.session import Session
from magic_context.transcript.text import compact


def status_line(session: Session | None) -> str:
    if session is None or not session.meter.window:
        return "ctx ready"
    meter, size = session.meter, session.size
    line = f"ctx {compact(size)}/{compact(meter.window)} ({size / meter.window:.0%})"
    saving = 1 - meter.spent / meter.baseline if meter.baseline else 0
    return f"{line} · saved ~{saving:.0%}" if saving >= 0.01 else line


async def report(session: Session) -> list[str]:
    store, view, scale = session.daemon.store, session.view, session.scale
    totals = await store.read(ledger.totals, session.id)
    pieces, steps = lay_out(session.timeline, view), session.steps_in_view()
    history = sum(piece.tokens for piece in pieces if isinstance(piece.source, Block))
    briefing = sum(piece.tokens for piece in pieces if isinstance(piece.source, str))
    messages = sum(piece.tokens for piece in pieces) - history - briefing
    shown, count = sum(len(step.entries) for step in steps), len(session.timeline.entries)
    prompts = totals.input + totals.cache_read + totals.cache_write
    more = "less" if totals.saving >= 0 else "more"
    money = f", about ${abs(totals.dollars_saved):.2f}" if abs(totals.dollars_saved) >= 0.01 else ""
    lines = [
        f"Session {session.id}: {status_line(session).partition(' · ')[0]}",
        f"In view: {shown} of {count} messages ({compact(messages * scale)} tokens), "
        f"history {compact(history * scale)}, memory {compact(briefing * scale)}",
        f"Hidden and recoverable: {count - shown} messages and {len(view.shown)} results; "
        f"{len(session.compartments)} summaries" + f"; {len(view.queued)} wait for a rebuild" * bool(view.queued),
        f"Usage: {totals.requests} requests, {compact(prompts)} prompt tokens "
        f"({totals.cache_read / max(prompts, 1):.0%} from the cache), {compact(totals.output)} output",
        f"Cost in input-equivalent tokens: {compact(totals.cost)}, of which {compact(totals.side_cost)} "
        f"on {totals.side_calls} side calls and {compact(totals.rebuild_price)} "
        f"on {sum(totals.rebuilds.values())} rebuilds",
        f"Estimated saving: {abs(totals.saving):.0%} {more} than the {compact(totals.baseline)} without us{money}",
    ]
    for row in await store.read(ledger.rebuilds, session.id):
        lines.append(
            f"  rebuild at message {row.head}: {row.cause}; price {compact(row.price)}, size {compact(row.size)}"
        )
    return lines
