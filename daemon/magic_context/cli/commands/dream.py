import sys
from pathlib import Path
from typing import Any

import click

from magic_context.cli import screen

_NAME = "magic-context dream"
_VERBS = ("show", "undo", "approve", "reject")


def _complete(context: object, parameter: object, start: str) -> list[str]:
    from magic_context.config.background import Tasks

    return [word for word in (*Tasks.__struct_encode_fields__, "runs", *_VERBS) if word.startswith(start)]


@click.command()
@click.argument("task", required=False, shell_complete=_complete)
@click.argument("run", required=False, type=int)
@click.option("--dry-run", is_flag=True, help="List the work. Call no model and change nothing.")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="A folder of the project. The default is the working directory.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(task: str | None, run: int | None, dry_run: bool, project: Path, as_json: bool) -> None:
    """Tend this project's memory and check its smart notes now.

    TASK is evaluate-smart-notes, verify, curate, promote-primers or refresh-primers. Without one, all of them run.

    \b
    dream runs         lists past runs
    dream show RUN     shows what a run changed, or asks about
    dream undo RUN     reverts it
    dream approve RUN  lets a run that stopped to ask make its changes
    dream reject RUN   discards them
    """
    from magic_context.dreamer import report
    from magic_context.rpc.client import call

    if task in _VERBS and run is None:
        raise click.UsageError(f"{task} needs the number of a run. `{_NAME} runs` lists them.")
    if task not in _VERBS and run is not None:
        raise click.UsageError(f"Only {', '.join(_VERBS)} take the number of a run.")
    if dry_run and task in _VERBS:
        raise click.UsageError(f"--dry-run is for tasks. `{_NAME} show {run}` shows what that run holds.")

    def show(result: Any, text: str) -> None:
        if as_json:
            screen.print_json(result)
        else:
            click.echo(text)

    where = {"directory": str(project.resolve())}
    if task in _VERBS:
        result = call(f"dream.{task}", {"run": run})
        show(result, report.run(result, _NAME, width=4000))
    elif task == "runs":
        result = call("dream.runs", where)
        show(result, report.listing(result))
    elif dry_run:
        result = call("dream.plan", where | {"task": task or ""})
        show(result, report.plans(result))
    else:
        if sys.stderr.isatty():
            click.echo("Working. This can take minutes; Ctrl-C leaves it running in the background.", err=True)
        result = call("dream.run", where | {"task": task or ""})
        show(result, "\n".join(report.run(each, _NAME) for each in result))
        if any(each["status"] == "failed" for each in result):
            sys.exit(1)
