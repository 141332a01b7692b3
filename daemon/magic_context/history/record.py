"""What some steps changed and how their checks came out. Code keeps this, so it is exact and needs no model."""

from collections.abc import Sequence
from typing import NamedTuple

from magic_context.base.secrets import mask
from magic_context.transcript.steps import Step, Timeline
from magic_context.transcript.text import escape, shorten, untag
from magic_context.transcript.verdicts import Check, Verdict

LOOK_BACK = 1000  # steps
MOST_FILES, MOST_RUNS = 40, 5


class Run(NamedTuple):
    check: Check
    verdict: Verdict
    ordinal: int  # of the message with its output
    outdated: bool = False  # files were changed after it
    overrules: bool = False  # an earlier run came out the other way

    def __str__(self) -> str:
        since = ", before later changes" if self.outdated else ""
        return f"`{shorten(mask(self.check.text), 100)}` (message {self.ordinal}{since}) {self.verdict}"


class Record(NamedTuple):
    changed: list[str]  # paths, the latest change last
    scripted: list[str]  # those that scripts seem to have changed
    runs: list[Run]  # each check's latest, oldest first


def record(steps: Sequence[Step]) -> Record:
    changed: dict[str, None] = {}
    scripted: dict[str, None] = {}
    runs: list[Run] = []
    for item in (item for step in steps for item in step.items if item.result):
        if item.changes_files:
            for path in item.changed_paths:
                changed.pop(path, None)
            changed |= dict.fromkeys(item.changed_paths)
            scripted |= dict.fromkeys(item.scripted_paths)
            runs = [run if run.outdated else run._replace(outdated=True) for run in runs]
        if (check := item.check) and (verdict := item.verdict):
            covered = [run for run in runs if check.covers(run.check)]
            # Any other program counts as a check once it has given a verdict.
            if check.known or verdict.line or verdict.passed is False or covered:
                overrules = any(run.overrules or run.verdict.passed != verdict.passed for run in covered)
                runs = [run for run in runs if run not in covered]
                runs.append(Run(check, verdict, item.ordinal, overrules=overrules))
    return Record(list(changed), [path for path in scripted if path not in changed], runs)


def _listed(paths: Sequence[str]) -> str:
    return ", ".join(paths[-MOST_FILES:]) + (f" and {len(paths) - MOST_FILES} more" if len(paths) > MOST_FILES else "")


def text(timeline: Timeline, after: int, through: int) -> str:
    """For the messages after one ordinal and through another. A verdict that overrules an earlier one is never cut."""
    steps = timeline.steps[max(0, timeline.index_after(through) - LOOK_BACK) : timeline.index_after(through)]
    changed, scripted, _ = record([step for step in steps if step.ordinal > after])
    runs = [run for run in record(steps).runs if run.ordinal > after]
    runs = [run for run in runs[:-MOST_RUNS] if run.overrules and run.check.known] + runs[-MOST_RUNS:]
    lines = [f"Files changed up to message {through}: {_listed(changed)}"] if changed else []
    lines += [f"Probably changed by your scripts up to message {through}: {_listed(scripted)}"] if scripted else []
    if runs:
        lines.append(f"Each check's latest run up to message {through}, which overrules anything above:")
        lines += [f"- {run}" for run in runs]
    return escape(untag("\n".join(lines)))
