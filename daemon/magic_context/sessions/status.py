"""What a host shows of a session: one line, and the longer report of /ctx-status."""

from collections import Counter

from magic_context.base.phrases import less_or_more, money, plural
from magic_context.planner.layout import lay_out
from magic_context.planner.view import Block
from magic_context.sessions import causes, last_rebuild, ledger, pins
from magic_context.sessions.session import Session
from magic_context.transcript.text import compact


def status_line(session: Session | None) -> str:
    if session is None or not session.sizing.window:
        return "ctx ready"
    window, size, saving = session.sizing.window, session.size, session.account.kept.saving
    line = f"ctx {compact(size)}/{compact(window)} ({size / window:.0%})"
    if abs(saving) < 0.01:
        return line
    return f"{line} · saved ~{saving:.0%}" if saving > 0 else f"{line} · cost ~{-saving:.0%} more"


def _counted(count: int, one: str, many: str = "") -> list[str]:
    return [plural(count, one, many)] if count else []


def _usage(totals: ledger.Totals) -> str:
    prompts = totals.input + totals.cache_read + totals.cache_write
    requests = plural(totals.requests, "request") + f" ({totals.failed} failed)" * bool(totals.failed)
    cached = totals.cache_read / max(prompts, 1)
    return f"{requests}, {compact(prompts)} tokens in, {compact(totals.output)} out; {cached:.0%} read from the cache"


def _cost(totals: ledger.Totals) -> str:
    lines, rebuilds = totals.tokens, sum(totals.rebuilds.values())
    parts = [f"{compact(lines.requests)} on requests"]
    parts += [f"{compact(lines.rebuilds)} on {what}" for what in _counted(rebuilds, "rebuild")]
    parts += [f"{compact(lines.summaries)} on {what}" for what in _counted(totals.side_calls, "side call")]
    parts += [f"{compact(lines.rereads)} on reading again what was hidden"] * (lines.rereads >= 1)
    dollars = f" ({money(totals.dollars.total)})" if totals.priced == totals.requests > 0 else ""
    total = f"{compact(lines.total)} input-equivalent tokens{dollars}"
    return f"{total}: {', '.join(parts)}" if len(parts) > 1 else total


def _saving(totals: ledger.Totals) -> str:
    if totals.baseline < 1:
        return "Saving: nothing has been billed yet"
    without = f"the {compact(totals.baseline)} estimated for the host alone"
    if abs(totals.saving) < 0.005:
        return f"Saving: none; prompts cost about {without}"
    line = f"{'Saving' if totals.saving > 0 else 'Loss'}: prompts cost {less_or_more(totals.saving)} than {without}"
    if totals.priced:
        some = "" if totals.priced == totals.requests else f" on the {plural(totals.priced, 'request')} with a price"
        line += f" ({money(abs(totals.dollars_saved))} {'less' if totals.dollars_saved > 0 else 'more'}{some})"
    line += f". With output, the whole bill is {less_or_more(totals.bill_saving)}."
    if totals.saving < 0 and not totals.rebuilds:
        line += " Our tools and guidance add to each request, and no rebuild has repaid that yet."
    return line


async def report(session: Session) -> list[str]:
    store, view, window = session.daemon.store, session.view, max(session.sizing.window, 1)
    totals = await store.read(ledger.totals, session.id)
    sizes = Counter({"prompt and tools": session.fixed_tokens + session.sizing.unseen})
    for piece in lay_out(session.timeline, view):
        source = piece.source
        name = source.kind if isinstance(source, Block) else "memory" if isinstance(source, str) else "messages"
        sizes[name] += piece.tokens
    folded = len(session.timeline.entries) - sum(len(step.entries) for step in session.steps_in_view())
    hidden = _counted(folded, "message") + _counted(len(view.stand_ins), "result")
    hidden += _counted(len(session.compartments), "summary written", "summaries written")
    hidden += _counted(len(view.pending_stand_ins), "change waits for a rebuild", "changes wait for a rebuild")
    lines = [
        f"Session {session.id}: {compact(session.size)} of {compact(window)} tokens ({session.size / window:.0%})",
        "In view: " + ", ".join(f"{name} {compact(size * session.scale)}" for name, size in sizes.items() if size),
        f"Hidden, and recoverable: {', '.join(hidden) or 'nothing'}",
        f"Usage: {_usage(totals)}",
        f"Cost of prompts: {_cost(totals)}",
        _saving(totals),
    ]
    rows = await store.read(ledger.rebuilds, session.id)
    rebuilds = [
        f"  At message {r.head}: {causes.explain(r.cause or '')} It cost {compact(r.price)} and left {compact(r.size)}."
        for r in rows
    ]
    lines += pins.described(session) + ["Latest rebuilds:"] * bool(rebuilds)
    return lines + rebuilds + last_rebuild.described(session)
