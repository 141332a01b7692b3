"""What each form did, in words, read from its method's answer. Only the methods listed here can be a form's action."""

import json
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any

from magic_context.base.phrases import plural
from magic_context.dashboard.visit import Outcome
from magic_context.transcript.message import Json

Teller = Callable[[Json, Any], Outcome]  # of a form's fields and its method's answer

_PICKED_UP = "Running sessions are told with their next request."
_UNFINISHED = {
    "asks": "waits for your decision, and no other starts until then",
    "waiting": "cannot start yet",
    "failed": "failed",
}
_UNCHANGED = Outcome("Nothing was changed: it was like that already.", "warn")


def _ids(numbers: Sequence[int]) -> str:
    return ", ".join(f"#{number}" for number in numbers)


def _on(method: str, sent: Json, item: Json, **more: Any) -> Json:
    """The fields of a form that acts on a memory, note or primer."""
    return {"do": method, "project": sent["project"], "id": item["id"], "version": item["version"]} | more


def _restore(sent: Json, number: int) -> Json:
    return {"do": "memory.restore", "project": sent["project"], "id": number}


def _step_back(sent: Json, memory: Json) -> Json:
    return _on("memory.revert", sent, memory, to=memory["version"] - 1)


def _if_changed(tell: Teller) -> Teller:
    """For a method that answers the item, whose version moves only when it changes."""
    return lambda sent, item: _UNCHANGED if item["version"] == sent.get("version") else tell(sent, item)


def _memory_added(sent: Json, memory: Json) -> Outcome:
    if not memory["new"]:
        category = f"the category {memory['category']}" if memory["category"] else "no category"
        has = f"It has {category} and the importance {memory['importance']}."
        return Outcome(f"Nothing was added: #{memory['id']} already says this. {has}", "warn")
    if old := memory["replaced"]:
        text = f"Saved as #{memory['id']}, in place of #{old['id']}, which said “{old['object']}”. {_PICKED_UP}"
        return Outcome(text, undo=_restore(sent, old["id"]))
    return Outcome(f"Saved as #{memory['id']}. {_PICKED_UP}", undo=_on("memory.archive", sent, memory))


def _memory_edited(sent: Json, memory: Json) -> Outcome:
    # Going back to a version leaves a memory as private as it is, so it would not undo that.
    can_undo = sent["was"].get("private") == json.dumps(memory["private"])
    return Outcome(f"Saved #{memory['id']}. {_PICKED_UP}", undo=_step_back(sent, memory) if can_undo else None)


def _archived(sent: Json, memory: Json) -> Outcome:
    unknown = f" “{memory['subject']} {memory['predicate']}” has no value now." if memory["predicate"] else ""
    return Outcome(f"Archived #{memory['id']}.{unknown}", undo=_on("memory.restore", sent, memory))


def _revalued(sent: Json, fact: Json) -> Outcome:
    if fact["id"] == sent["id"]:
        return _UNCHANGED
    text = f"Saved the new value as #{fact['id']}, in place of #{sent['id']}. {_PICKED_UP}"
    return Outcome(text, undo=_restore(sent, sent["id"]), place=f"/mem/{fact['id']}")


def _kept(sent: Json, fact: Json) -> Outcome:
    text, replaced, undo = f"Kept “{fact['object']}” (#{fact['id']}).", fact["replaced"], None
    if replaced:
        text += f" It replaces {_ids(replaced)}, which Mem lists under Replaced."
        undo = None if replaced[1:] else _restore(sent, replaced[0])
    elif fact["version"] != sent.get("version"):
        undo = _step_back(sent, fact)
    if fact["left"]:
        text += f" The conflict with {_ids(fact['left'])} remains: only the project that shares a fact can change it."
    return Outcome(text, "warn" if fact["left"] else "good", undo)


def _restored(sent: Json, memory: Json) -> Outcome:
    current = f" The value is “{memory['object']}” again." if memory["predicate"] else ""
    return Outcome(f"Restored #{memory['id']}.{current}")


def _added(noun: str) -> Teller:
    def tell(sent: Json, item: Json) -> Outcome:
        if item["new"]:
            return Outcome(f"Saved {noun} #{item['id']}.")
        return Outcome(f"Nothing was added: {noun} #{item['id']} already says this.", "warn")

    return tell


def _edited(noun: str) -> Teller:
    def tell(sent: Json, item: Json) -> Outcome:
        verb = {"archived": "Archived", "active": "Restored"}.get(sent.get("status") or "", "Saved")
        undo = _on(f"{noun}.edit", sent, item, **sent["was"]) if sent["was"] else None
        return Outcome(f"{verb} {noun} #{item['id']}.", undo=undo)

    return _if_changed(tell)


def _setting_saved(sent: Json, answer: Json) -> Outcome:
    if not answer["changed"]:
        return _UNCHANGED
    key, before = sent["key"], answer["before"]
    now = next((each for each in answer["settings"] if each["key"] == key and each["source"] == "user"), None)
    text = f"{key} is back at its default."
    if now:
        text = f"Saved {key}." if now["secret"] else f"Saved {key} as {as_written(now)}."
    if before and before["restart"]:
        text += " A host that is running keeps the old value until it restarts."
    was_set = before and before["source"] == "user"
    if was_set and before["secret"] and not before["reference"]:  # the page is never given a secret
        return Outcome(text)
    return Outcome(text, undo={"do": "config.set", "key": key, "text": as_written(before) if was_set else ""})


def as_written(setting: Json) -> str:
    value = setting["reference"] or setting["value"]
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _ending(run: Json) -> str:
    if run["id"] is None:
        return f"{run['task']}: {run['detail'] or 'There was nothing to do.'}"
    state = _UNFINISHED.get(run["status"], f"made {plural(run['changed'], 'change')}")
    return f"{run['task']}: Run {run['id']} {state}. {run['detail']}".strip()


def _dreamed(sent: Json, runs: list[Json]) -> Outcome:
    if not runs:
        return Outcome("The dreamer is at work. A run is listed below, unless it finds nothing to do.")
    return Outcome("\n".join(map(_ending, runs)), "good" if all(run["status"] == "done" for run in runs) else "warn")


def _settled(sent: Json, run: Json) -> Outcome:
    return Outcome(run["detail"], "warn" if run["partly"] else "good")


def _synced(sent: Json, report: Json) -> Outcome:
    done = {
        "Read {} from files.": (report["added"], "new memory", "new memories"),
        "Files changed {}.": (report["changed"], "memory", "memories"),
        "Files archived {}.": (report["archived"], "memory", "memories"),
        "Wrote {} for you to review and commit.": (report["written"], "file", ""),
        "Removed {}.": (report["removed"], "file", ""),
        "Met {}, listed below.": (report["problems"], "problem", ""),
    }
    said = [text.format(plural(len(items), one, many)) for text, (items, one, many) in done.items() if items]
    text = " ".join(said + report["warnings"]) or "There was nothing to read or to write."
    return Outcome(text, "warn" if report["problems"] or report["warnings"] else "good")


def _split(sent: Json, project: Json) -> Outcome:
    text = f"{PurePath(project['root']).name} is a project of its own now."
    if project["copied"]:
        text += f" Nothing says where {project['copied']:,} memories, notes or primers were made, so both have them."
    return Outcome(text)


def _says(text: str) -> Teller:
    return lambda sent, answer: Outcome(text.format_map(sent | (answer if isinstance(answer, dict) else {})))


OUTCOMES: dict[str, Teller] = {
    "memory.add": _memory_added,
    "memory.edit": _if_changed(_memory_edited),
    "memory.revalue": _revalued,
    "memory.keep": _kept,
    "memory.merge": lambda sent, memory: Outcome(
        f"Merged into #{memory['id']}. {_PICKED_UP}", place=f"/mem/{memory['id']}"
    ),
    "memory.archive": _if_changed(_archived),
    "memory.restore": _if_changed(_restored),
    "memory.revert": _if_changed(_says("Brought back version {to} of #{id}, as version {version}.")),
    "primer.add": _added("primer"),
    "primer.edit": _edited("primer"),
    "note.add": _added("note"),
    "note.edit": _edited("note"),
    "note.dismiss": _if_changed(
        lambda sent, note: Outcome(f"Dismissed note #{note['id']}.", undo=_on("note.restore", sent, note))
    ),
    "note.restore": _if_changed(_says("Note #{id} is open again.")),
    "workspace.create": _says("Created the workspace {name}."),
    "workspace.share": _says("Saved what {name} shares."),
    "workspace.add": _says("Added the project to {name}."),
    "workspace.remove": lambda sent, _: Outcome(
        f"Took the project out of {sent['name']}.",
        undo={"do": "workspace.add", "name": sent["name"], "project": sent["project"]},
    ),
    "workspace.delete": _says("Deleted the workspace {name}. Its projects keep their memories."),
    "sharing.start": _synced,
    "sharing.sync": _synced,
    "sharing.stop": _says("Sharing is off on this machine. The memories and their files stay as they are."),
    "project.find": _says("{root} is a project now."),
    "project.join": lambda sent, project: Outcome("They are one project now.", project=project["id"]),
    "project.split": _split,
    "models.forget": lambda sent, answer: (
        Outcome("Forgot it. The next request that goes beyond it will test it again.")
        if answer["forgotten"]
        else _UNCHANGED
    ),
    "dream.run": _dreamed,
    "dream.undo": _settled,
    "dream.approve": _settled,
    "dream.reject": _says("Discarded the changes. {detail}"),
    "config.set": _setting_saved,
}
