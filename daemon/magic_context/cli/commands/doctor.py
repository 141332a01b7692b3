import dataclasses

import click

from magic_context.cli import screen


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@click.option("--report", is_flag=True, help="Also write a file for a bug report, with no conversation text or secret.")
def command(as_json: bool, report: bool) -> None:
    """Check the installation, and name the remedy for each problem.

    Fails if it finds an error.
    """
    from magic_context.cli import checks

    findings: list[dict[str, str]] = []
    for area, found in checks.everything():
        if not as_json:
            screen.say((area, "bold"))
            for each in found:
                screen.finding(each.level, each.text, each.remedy)
        findings += ({"area": area} | dataclasses.asdict(each) for each in found)
    errors, warnings = (sum(each["level"] == level for each in findings) for level in ("error", "warning"))
    written = None
    if report:
        from magic_context.cli.report import write

        written = str(write(findings))
    if as_json:
        screen.print_json({"ok": not errors, "findings": findings} | ({"report": written} if written else {}))
    else:
        counts = [screen.plural(count, noun) for count, noun in ((errors, "error"), (warnings, "warning")) if count]
        screen.heading(" and ".join(counts) + "." if counts else "All is well.")
        if written:
            screen.say(f"Wrote {screen.tilde(written)}. It names your folders, so read it before you share it.")
    if errors:
        raise SystemExit(1)
