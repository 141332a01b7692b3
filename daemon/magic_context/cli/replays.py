"""Finds the sessions for `replay`, runs them, and shows the outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from magic_context import adapter
from magic_context.adapter import Adapter, RecordedSession
from magic_context.base.phrases import less_or_more, money
from magic_context.cli import screen, session_files
from magic_context.config.context import Strategy
from magic_context.config.live import Config
from magic_context.config.settings import Switches
from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.models import facts
from magic_context.replay.chart import chart
from magic_context.replay.recorded import model_as_used
from magic_context.replay.simulate import Outcome, simulate
from magic_context.sessions.tree import place
from magic_context.tools.base import overhead
from magic_context.transcript.message import Json
from magic_context.transcript.text import compact

RECENT, LOOKED_AT = 5, 50  # sessions that are replayed when no file is named, and files that are opened for them
LEAST_REPLIES = 10
NOTE = (
    "Costs are for prompts, in input-equivalent tokens: one is the price of a token of plain input. Ours is an "
    "estimate: the recorded agent cannot react to what it sees, and summaries have a usual length. "
    "It means nothing for a session that already ran with Magic Context: `magic-context status` has that saving."
)


@dataclass(frozen=True)
class Options:
    strategy: Strategy | None
    window: int | None
    expire: bool


Found = tuple[Path, Adapter, RecordedSession]


def _replies(session: RecordedSession) -> int:
    return sum(message.role == "assistant" and not message.aside for message in session.messages[1:])


def _named(files: Sequence[Path], errors: Console) -> Iterator[Found]:
    hosts = adapter.installed()
    for path in files:
        if (host := session_files.host_of(path, hosts)) is None:
            raise UserError(session_files.unrecognised(path, hosts))
        sessions = [session for session in host.reader.read(path) if _replies(session)]
        if not sessions:
            raise UserError(
                f"{path} holds no reply from a model, so there is nothing to replay. Name a longer session."
            )
        for session in sessions:
            for warning in session.warnings:
                errors.print(warning)
            yield path, host, session


def _recent(errors: Console) -> list[Found]:
    files = [(path, host) for host in adapter.installed() for path in host.reader.find()]
    found: list[Found] = []
    for path, host in sorted(files, key=lambda pair: -pair[0].stat().st_mtime)[:LOOKED_AT]:
        try:
            found += [
                (path, host, s) for s in host.reader.read(path) if _replies(s) >= LEAST_REPLIES and not s.subagent
            ]
        except UserError as error:
            errors.print(f"Skipped {error}")
        if len(found) >= RECENT:
            break
    if not found:
        raise UserError(f"No past session with {LEAST_REPLIES} replies or more was found. Name a session file.")
    return sorted(found, key=lambda each: -each[2].messages[-1].time)[:RECENT]


def _replay(found: Found, options: Options, progress: Progress) -> tuple[Json, Outcome]:
    path, host, session = found
    settings = Config().get(session.directory or None)
    if options.strategy:
        settings = replace(settings, compaction=replace(settings.compaction, strategy=options.strategy))
    terms = facts.terms(model_as_used(session.model, session.messages), settings.models, {})
    if options.window:
        terms = replace(terms, window=options.window, reserve=options.window // 4)
    messages = [item.message for item in place(session.messages)]
    task = progress.add_task(path.name[:40], total=len(messages))
    fixed = overhead(Client(host=host.name, switches=Switches.of(settings)))
    outcome = simulate(
        messages,
        host,
        terms,
        settings,
        fixed,
        options.expire,
        lambda: progress.advance(task),
        as_recorded=not options.window,
    )
    return {
        "file": str(path),
        "session": session.key,
        "subagent": session.subagent,
        "host": host.name,
        "model": session.model.name if session.model.id else "",
        "window": terms.window,
        "strategy": settings.compaction.strategy,
        "requests": len(outcome.sizes),
        "host_cost": round(outcome.host_cost),
        "cost": round(outcome.cost),
        "ratio": round(outcome.cost / outcome.host_cost, 3),
        "recorded": outcome.recorded,
        "fixed_prompt": outcome.fixed,
        "output_cost": round(outcome.output_cost),
        "dollars_saved": round((outcome.host_cost - outcome.cost) * terms.dollars, 4) if terms.dollars else None,
        "rebuild_cost": round(outcome.rebuild_cost),
        "summary_cost": round(outcome.summary_cost),
        "reread_cost": round(outcome.reread_cost),
        "rebuilds": outcome.rebuilds,
        "summaries": outcome.summaries,
        "edits": outcome.edits,
        "rereads": outcome.rereads,
        "mean_size": sum(outcome.sizes) // len(outcome.sizes),
        "peak_size": max(outcome.sizes),
        "host_mean_size": sum(outcome.host_sizes) // len(outcome.sizes),
        "host_peak_size": max(outcome.host_sizes),
    }, outcome


def _verdict(sessions: Sequence[Json]) -> list[screen.Span]:
    cost, host_cost, output = (sum(each[name] for each in sessions) for name in ("cost", "host_cost", "output_cost"))
    saved, priced = host_cost - cost, [each["dollars_saved"] for each in sessions if each["dollars_saved"] is not None]
    dollars = ""
    if priced:
        some = "" if len(priced) == len(sessions) else f" in the {screen.plural(len(priced), 'session')} with prices"
        dollars = f" ({money(abs(sum(priced)))} {'less' if sum(priced) > 0 else 'more'}{some})"
    verdict = f"Prompts cost {less_or_more(saved / host_cost)}", "bold green" if saved > 0 else "yellow"
    return [verdict, f"{dollars}. With output, the whole bill is {less_or_more(saved / (host_cost + output))}."]


def _show(figures: Json, outcome: Outcome) -> None:
    console = Console(highlight=False)
    screen.heading(screen.tilde(figures["file"]))
    about = [
        adapter.load(figures["host"]).title + " subagent" * figures["subagent"],
        figures["model"] or "unknown model",
        f"window {compact(figures['window'])}",
        f"system prompt and tools {compact(outcome.fixed)}",
        figures["strategy"],
    ]
    screen.say((" · ".join(about), "dim"))
    console.print("", chart(outcome.sizes, outcome.host_sizes, console.width), "", sep="\n")
    table = Table(box=None)
    source = "recorded" if outcome.recorded else "modelled"
    for title in ("", f"The host alone, {source}", "With Magic Context"):
        table.add_column(title, justify="right" if title else "left")
    for label, name in (("Mean prompt", "mean_size"), ("Largest prompt", "peak_size"), ("Cost", "cost")):
        table.add_row(label, compact(figures[f"host_{name}"]), compact(figures[name]))
    console.print(table)
    summaries, edits = screen.plural(outcome.summaries, "summary", "summaries"), screen.plural(outcome.edits, "edit")
    screen.say(*_verdict([figures]), indent=1)
    parts = [
        (screen.plural(outcome.rebuilds, "rebuild"), outcome.rebuild_cost),
        (summaries, outcome.summary_cost),
        (f"a re-read for {outcome.rereads} of {edits}", outcome.reread_cost),
    ]
    if counted := [f"{compact(cost)} for {what}" for what, cost in parts if cost]:
        screen.say(f"Ours includes {', '.join(counted)}.", indent=1)


def run(files: Sequence[Path], options: Options, as_json: bool) -> None:
    errors = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
        results = [_replay(found, options, progress) for found in (_named(files, errors) if files else _recent(errors))]
    cost, host_cost = (sum(figures[name] for figures, _ in results) for name in ("cost", "host_cost"))
    if as_json:
        totals = {"host_cost": host_cost, "cost": cost, "ratio": round(cost / host_cost, 3)}
        screen.print_json({"estimate": True, **totals, "sessions": [figures for figures, _ in results]})
        return
    for result in results:
        _show(*result)
    screen.say()
    if len(results) > 1:
        both = f"All {len(results)} sessions: {compact(cost)} against {compact(host_cost)}. "
        screen.say(both, *_verdict([figures for figures, _ in results]))
    screen.say((NOTE, "dim"))
