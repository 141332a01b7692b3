import time
from typing import Any

import click

from magic_context.base.phrases import less_or_more, money
from magic_context.cli import lessons, screen, sharing
from magic_context.memory.team.folder import unread_files
from magic_context.rpc import client, launch


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print it all as JSON. `pid` is null when no daemon runs.")
def command(as_json: bool) -> None:
    """Show the daemon, its hosts, the savings and the disk use.

    This does not start the daemon.
    """
    if connection := launch.find():
        connection.close()
        report = client.call("status", timeout=launch.PATIENCE)
    else:
        import asyncio

        from magic_context.server import status

        report = asyncio.run(status.at_rest())
    report["unread_memory"] = sharing.unread_here(report.get("shared_memory", []))
    if as_json:
        screen.print_json(report)
    else:
        _draw(report)


def _row(label: str, *spans: screen.Span) -> None:
    screen.say((f"{label:<11}", "bold"), *spans)


def _saving(totals: dict[str, Any], form: str) -> screen.Span:
    return form.format(less_or_more(totals["saving"])), "green" if totals["saving"] > -0.005 else "yellow"


def _draw_cost(sessions: dict[str, Any]) -> None:
    totals, dollars = sessions["totals"], ""
    if totals.get("priced"):
        some = "" if totals["priced"] == totals["requests"] else " where prices are known"
        if sessions["priced"] < sessions["billed"]:
            some = f" in the {sessions['priced']} of {sessions['billed']} sessions with prices"
        dollars = f" ({money(abs(totals['dollars_saved']))} {'less' if totals['dollars_saved'] > 0 else 'more'}{some})"
    _row("Prompts", _saving(totals, "about {}"), f" than with the hosts alone{dollars}")
    if "bill_saving" in totals:  # a daemon of an earlier version may be the one that answers
        _row("Whole bill", f"about {less_or_more(totals['bill_saving'])}, with output")


def _draw_work(report: dict[str, Any]) -> None:
    totals, side, embeddings = report["sessions"]["totals"], report["side_calls"], report["embeddings"]
    _row("Sessions", f"{report['sessions']['count']:,} stored · {screen.plural(totals['requests'], 'request')}")
    if totals["requests"]:
        _draw_cost(report["sessions"])
    _row("Side calls", f"{side['spent']:,} of {side['cap']:,} tokens today")
    search = "keywords"
    if embeddings["provider"] != "off":
        search += f" and meaning ({embeddings['model']})"
    backlog = (report["unindexed_messages"], "message", "index"), (embeddings.get("waiting"), "passage", "embed")
    _row("Search", search, *(f" · {screen.plural(n, noun)} to {verb}" for n, noun, verb in backlog if n))


def _draw(report: dict[str, Any]) -> None:
    if report["running"]:
        uptime = screen.duration(time.time() - report["started"])
        _row("Daemon", ("running", "green"), f" for {uptime} · version {report['version']} · pid {report['pid']}")
    else:
        _row("Daemon", ("not running", "yellow"), " · a host starts it when needed")
    for index, host in enumerate(report["hosts"]):
        name = f"{host['name'] or 'a client'} {host['version']}".strip()
        pending = " · restart pending" if host["restart_pending"] else ""
        _row("" if index else "Hosts", name, (f" in {screen.tilde(host['directory'])}", "dim"), (pending, "yellow"))
    if not report["hosts"]:
        _row("Hosts", ("none connected", "dim"))
    if "sessions" in report:
        _draw_work(report)
    for index, checkout in enumerate(report.get("shared_memory", [])):
        files = screen.plural(checkout["files"], "memory file")
        _row("" if index else "Sharing", files, (f" in {screen.tilde(checkout['root'])}", "dim"))
    if unread := report["unread_memory"]:
        _row("Team", *screen.prose(unread_files(unread["files"])))
    _row("Disk", screen.size(report["disk"]["total"]), (f" in {screen.tilde(report['data'])}", "dim"))
    if recent := report.get("sessions", {}).get("recent"):
        screen.heading("Latest sessions")
        for session in recent:
            totals, age = session["totals"], f"{screen.duration(time.time() - session['updated'])} ago"
            figures = f"{session['id']:>5}  {session['host']:<9}{screen.plural(totals['requests'], 'request'):>14}"
            where = f"  {age:>14}  {screen.tilde(session['directory'])}"
            screen.say(figures, _saving(totals, "  {:>9}"), (where, "dim"))
    if report.get("dreamer"):
        from magic_context.dreamer.report import tasks

        screen.heading("Dreamer")
        for line in tasks(report["dreamer"]):
            screen.say(line, indent=2)
    if report.get("lessons"):
        screen.heading("Learned from providers")
        for lesson in report["lessons"]:
            screen.say(lessons.in_words(lesson), indent=2)
        screen.say(*screen.prose(lessons.REMEDY), indent=2)
    if report["attention"]:
        screen.heading("Needs attention")
        for text in report["attention"]:
            screen.finding("warning", text)
