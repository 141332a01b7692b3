"""What some steps changed and how their checks came out. Code keeps this, so it is exact and needs no model."""

from collections.abc import Sequence
from typing import NamedTuple

from magic_context.transcript.steps import Step
from magic_context.transcript.text import shorten
from magic_context.transcript.verdicts import Check, Verdict


class Run(NamedTuple):
    check: Check
    verdict: Verdict
    ordinal: int  # of the message with its output
    outdated: bool = False  # files were changed after it

    def __str__(self) -> str:
        since = ", before later changes" if self.outdated else ""
        return f"`{shorten(self.check.text, 100)}` (message {self.ordinal}{since}) {self.verdict}"


class Record(NamedTuple):
    changed: list[str]  # paths, the latest change last
    runs: list[Run]  # each check's latest, oldest first


def record(steps: Sequence[Step]) -> Record:
    changed: dict[str, None] = {}
    runs: list[Run] = []
    for item in (item for step in steps for item in step.items if item.result):
        if item.changed_paths:
            changed = {path: None for path in changed if path not in item.changed_paths}
            changed |= dict.fromkeys(item.changed_paths)
            runs = [run._replace(outdated=True) for run in runs]
        if (check := item.check) and (verdict := item.verdict):
            remaining = [run for run in runs if not check.covers(run.check)]
            # Any other program counts as a check once it has given a verdict.
            if check.known or verdict.line or verdict.passed is False or len(remaining) < len(runs):
                runs = [*remaining, Run(check, verdict, item.ordinal)]
    return Record(list(changed), runs)
