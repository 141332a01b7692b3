import time
from typing import Any

import click

from magic_context.cli import screen
from magic_context.rpc import client, launch


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print it all as JSON. `pid` is null when no daemon runs.")
def command(as_json: bool) -> None:
    """Show the daemon, its hosts, what it has saved, and its use of the disk.

    This does not start the daemon.
    """
    if connection := launch.find():
        connection.close()
        report = client.call("status", timeout=launch.PATIENCE)
    else:
        import asyncio

        from magic_context import status

        report = asyncio.run(status.at_rest())
    if as_json:
        screen.print_json(report)
    else:
        _draw(report)


def _row(label: str, *spans: screen.Span) -> None:
    screen.say((f"{label:<11}", "bold"), *spans)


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
    _row("Disk", screen.size(report["disk"]["total"]), (f" in {screen.tilde(report['data'])}", "dim"))
    if report["attention"]:
        screen.heading("Needs attention")
        for text in report["attention"]:
            screen.finding("warning", text)
