"""OpenCode 1's messages: `{info, parts}`, one per model step, with a call and its result in one part."""

from collections.abc import Iterable, Iterator, Sequence

from magic_context.transcript.edits import PartEdit, Patch
from magic_context.transcript.message import Json, Kind, Message, Part, Role
from magic_context_adapters.opencode.sites import Site, compact, inline_media, patches, text_site

_INLINED = ("text/plain", "application/x-directory")  # the model gets these as synthetic text instead
_SPOKEN = {"compaction": "What did we do so far?", "subtask": "The following tool was executed by the user"}
_MODE_CHANGES = {
    "<system-reminder>\nPlan mode is active.": "start of plan mode",
    "<system-reminder>\nYour operational mode has changed from plan": "end of plan mode",
}
_INTERRUPTED = "[Tool execution was interrupted]"


class Codec1:
    def decode(self, raw: Json) -> Message | None:
        info = raw["info"]
        parts = tuple(site.part for site in _sites(raw))
        time = info.get("time", {}).get("created", 0) / 1000
        if _is_left_out(info, parts):
            error = info["error"].get("data", {}).get("message") or info["error"]["name"]
            return Message("assistant", (*parts, Part("context", error)), time, aside=True)
        if not parts:
            return None
        role: Role = "user" if info["role"] == "user" else "summary" if info.get("summary") else "assistant"
        return Message(role, parts, time)

    def patch(self, raw: Json, edits: Sequence[PartEdit]) -> Iterable[Patch]:
        return patches(_sites(raw), edits)

    def user_message(self, text: str, index: int, neighbour: Json) -> Json:
        info = {"id": f"msg_magic_context_{index}", "role": "user", "sessionID": neighbour["info"].get("sessionID")}
        return {"info": info, "parts": [{"type": "text", "text": text, "synthetic": True}]}


def _sites(raw: Json) -> list[Site]:
    if raw["info"]["role"] == "user":
        return list(_user(raw["parts"]))
    sites = list(_assistant(raw["parts"], "context" if raw["info"].get("summary") else "text"))
    return sorted(sites, key=lambda site: site.part.kind == "result")  # the order on the wire


def _is_left_out(info: Json, parts: Sequence[Part]) -> bool:
    """The host sends no failed reply, unless the user stopped it after it had said or done something."""
    if not (error := info.get("error")):
        return False
    return error.get("name") != "MessageAbortedError" or all(part.kind == "reasoning" for part in parts)


def _mode_change(parts: list[Json]) -> str:
    """The label for a prompt that comes with one of these reminders, which are no parts of their own."""
    added = [part.get("text", "") for part in parts if part.get("synthetic")]
    return next((label for opening, label in _MODE_CHANGES.items() for text in added if text.startswith(opening)), "")


def _user(parts: list[Json]) -> Iterator[Site]:
    for index, part in enumerate(parts):
        at = ("parts", index)
        if part["type"] == "text" and part["text"] and not part.get("ignored"):
            if not part.get("synthetic"):
                yield text_site(Part("text", part["text"], label=_mode_change(parts)), at)
            # Plan mode's reminder moves to the newest prompt, and a message must stay the same when it leaves.
            elif not part["text"].startswith("<system-reminder>"):
                yield text_site(Part("context", part["text"], replaceable=True), at)
        elif part["type"] == "file" and part["mime"] not in _INLINED:
            yield text_site(Part("media", media=inline_media([(part["mime"], part["url"])])), at)
        elif part["type"] in _SPOKEN:
            yield Site(Part("context", _SPOKEN[part["type"]]), at, blank={"type": "text"})


def _assistant(parts: list[Json], words: Kind) -> Iterator[Site]:
    for index, part in enumerate(parts):
        at = ("parts", index)
        if part["type"] == "reasoning":
            yield Site(Part("reasoning", part["text"]), at)
        elif part["type"] == "text" and part["text"]:
            yield text_site(Part(words, part["text"]), at)
        elif part["type"] == "tool":
            yield Site(Part("call", compact(part["state"].get("input", {})), part["callID"], part["tool"]), at)
            yield _result(part, (*at, "state"))


def _result(part: Json, at: tuple[int | str, ...]) -> Site:
    state = part["state"]
    metadata = state.get("metadata") or {}
    blank = {"status": "completed", "input": state.get("input", {}), "time": {}}

    def result(text: str, error: bool = False) -> Part:
        files = ((file["mime"], file["url"]) for file in state.get("attachments") or ())
        return Part("result", text, part["callID"], part["tool"], error, inline_media(files))

    if state["status"] == "completed":
        # What the host's own pruning has cleared is still stored. Writing it anew shows it until we let it go.
        cleared = state.get("time", {}).get("compacted")
        return Site(result(state["output"]), at, None if cleared else (*at, "output"), blank, "output")
    if state["status"] != "error":
        return Site(result(_INTERRUPTED, error=True), at, None, blank | {"status": "error"}, "error")
    if metadata.get("interrupted") is True and isinstance(metadata.get("output"), str):
        return Site(result(metadata["output"]), at, (*at, "metadata", "output"), blank, "output")
    return Site(result(state["error"], error=True), at, (*at, "error"), blank | {"status": "error"}, "error")
