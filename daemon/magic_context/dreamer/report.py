"""The dreamer's replies as text for people. It takes plain JSON, so the command line loads nothing else."""

from datetime import datetime
from typing import Any

from magic_context.base.phrases import plural
from magic_context.transcript.text import shorten

Json = dict[str, Any]


def _when(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment):%a %d %b %H:%M}"


def tasks(status: Json) -> list[str]:
    if status["disabled"]:
        return ["Off: dreamer.disable is true."]
    return [
        f"{task['name']:<21} {task['state']:<10} {task['reason'] or 'next on ' + _when(task['next'])}"
        for task in status["tasks"]
    ]


def _cost(run: Json) -> str:
    return f"{plural(run['changed'], 'change')}, {run['tokens']:,} tokens"


def listing(runs: list[Json]) -> str:
    rows = (f"{r['id']:>5}  {_when(r['started'])}  {r['task']:<21} {r['status']:<9} {_cost(r)}" for r in runs)
    return "\n".join(rows) or "No run has been recorded yet."


def _change(change: Json, width: int) -> list[str]:
    name = f"{change['kind']} #{change['item']}" if change["item"] else f"a new {change['kind']}"
    lines = [f"  {name} {', '.join([change['action'], *change.get('also', ())])}: {change['reason']}"]
    if change["before"] == change["after"]:
        return [*lines, f"      {shorten(change['before'], width)}"]
    sides = (("-", change["before"]), ("+", change["after"]))
    return lines + [f"    {sign} {shorten(text, width)}" for sign, text in sides if text]


def run(record: Json, command: str, width: int = 110) -> str:
    """`command` is how the reader calls the dreamer."""
    number, status = record["id"], record["status"]
    if number is None:
        return f"{record['task']}: {record['detail'] or 'nothing to do.'}"
    lines = [f"{record['task']}: run {number} {status if status == 'failed' or status == 'asks' else 'is ' + status}"]
    lines[0] += f" ({_cost(record)}). {record['detail']}".rstrip()
    if status != "undone":
        lines += [line for change in record["changes"] for line in _change(change, width)]
    if record["held"]:
        lines += ["  Not yet applied:", *(line for change in record["held"] for line in _change(change, width))]
        lines.append(f"  Decide with `{command} approve {number}` or `{command} reject {number}`.")
    elif record["changed"] and status != "undone":
        lines.append(f"  `{command} undo {number}` reverts this.")
    return "\n".join(lines)


def plans(found: list[Json]) -> str:
    lines = []
    for plan in found:
        work = plan["work"]
        lines.append(f"{plan['task']}: {'would' if work else 'nothing to do.'}")
        lines += [f"  {line}" for line in work[:20]] + [f"  and {len(work) - 20} more"] * (len(work) > 20)
    return "\n".join([*lines, "This was a dry run: no model was called and nothing was changed."])
