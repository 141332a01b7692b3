"""Pi's and OMP's messages, to neutral parts and back."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from magic_context.transcript.edits import PartEdit, Patch, Prefix, Remove, Replace, Suffix
from magic_context.transcript.message import Json, Media, Message, Part, Role

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "compactionSummary": "summary"}
_OPS: dict[type, Any] = {Prefix: "prefix", Suffix: "suffix", Replace: "set"}
_UNFINISHED = ("aborted", "error", "assistant_stop_aborted", "assistant_stop_error")
_REPLACEABLE = ("bashExecution", "pythonExecution", "fileMention")  # of the messages with no content list
_FOR_ONE_RUN = ("prewalk-plan", "vibe-mode-context")


def _blocks(raw: Json) -> list[Json]:
    content = raw.get("content") or []
    return [_text(content)] if isinstance(content, str) else content


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _media(block: Json) -> Media:
    return Media(block.get("mimeType", ""), block.get("data", ""))


def _added(raw: Json, text: str) -> Part:
    """Text from the host or an extension."""
    role, custom = raw.get("role", ""), raw.get("customType")
    label = f"{'shown' if raw.get('display') else 'hidden'} {custom}" if custom else role
    return Part("context", text, label=label, replaceable="content" in raw or role in _REPLACEABLE)


def _part(block: Json, raw: Json) -> Part:
    match block.get("type"):
        case "text":
            text = block.get("text") or ""
            return Part("text", text) if raw.get("role") in ("user", "assistant") else _added(raw, text)
        case "thinking" | "redactedThinking":
            # A signature holds the whole reasoning, encrypted, even when the text is a summary of it or empty.
            sealed = block.get("thinkingSignature") or block.get("data") or ""
            return Part("reasoning", block.get("thinking") or "", tokens=len(sealed) // 6)
        case "toolCall":
            return Part("call", _json(block.get("arguments", {})), block["id"], block["name"])
        case "image":
            return Part("media", media=(_media(block),))
    return Part("context", _json(block))


def _host_text(raw: Json) -> str:
    """What the model is shown for a message that has no content list."""
    if "summary" in raw:
        return str(raw["summary"])
    if "output" in raw:
        return f"$ {raw.get('command') or raw.get('code', '')}\n{raw['output']}"
    return _json({key: value for key, value in raw.items() if key not in ("role", "timestamp")})


def _with_text(raw: Json, text: str) -> Json:
    """Such a message, showing this text. It still names its command or its files."""
    if "files" in raw:
        return raw | {"files": [{"path": ", ".join(file["path"] for file in raw["files"]), "content": text}]}
    return raw | {"output": text.removeprefix(_host_text(raw | {"output": ""})), "images": []}


def _is_fleeting(raw: Json) -> bool:
    """An unfinished reply, a result made up for one of its calls, or an instruction for one run.

    Pi never sends these. OMP does until it next resumes or compacts, and then drops them from the middle of the
    history: were they on the branch, all that follows would become a new one, without its drops and summaries.
    """
    details = raw.get("details")
    ending = raw.get("stopReason") or (isinstance(details, dict) and details.get("source"))
    return ending in _UNFINISHED or raw.get("customType") in _FOR_ONE_RUN


def decode(raw: Json) -> Message | None:
    role, blocks, stamp = raw.get("role", ""), _blocks(raw), raw.get("timestamp")
    time = stamp / 1000 if isinstance(stamp, int | float) else 0.0
    if role == "assistant" and _is_fleeting(raw):
        said = [_part(block, raw) for block in blocks]
        said += [Part("context", raw["errorMessage"])] if raw.get("errorMessage") else []
        return Message("assistant", tuple(said), time, aside=True) if said else None
    if role == "system" or raw.get("excludeFromContext") or _is_fleeting(raw) or (role == "assistant" and not blocks):
        return None
    if role == "toolResult":
        text = "\n".join(block.get("text") or "" for block in blocks if block.get("type") == "text")
        media = tuple(_media(block) for block in blocks if block.get("type") == "image")
        result = Part("result", text, raw["toolCallId"], raw.get("toolName", ""), bool(raw.get("isError")), media)
        return Message("tool", (result,), time)
    parts = [_part(block, raw) for block in blocks] if "content" in raw else [_added(raw, _host_text(raw))]
    return Message(_ROLES.get(role, "user"), tuple(parts), time)


class PiCodec:
    def decode(self, raw: Json) -> Message | None:
        return decode(raw)

    def patch(self, raw: Json, edits: Sequence[PartEdit]) -> Iterator[Patch]:
        content = (edits[0].message, "content")
        is_result, is_string = raw["role"] == "toolResult", isinstance(raw.get("content"), str)
        # A result is one part, however many blocks it has.
        texts = [at for at, block in enumerate(_blocks(raw)) if block.get("type") == "text"] if is_result else []
        for edit in edits:
            if isinstance(edit, Remove):
                yield Patch("remove", (*content, edit.part))
            elif raw["role"] in _REPLACEABLE:
                yield Patch("set", (edit.message,), _with_text(raw, edit.text))
            elif is_string:
                yield Patch(_OPS[type(edit)], content, edit.text)
            elif is_result and (isinstance(edit, Replace) or not texts):
                images = [] if isinstance(edit, Replace) else _blocks(raw)
                yield Patch("set", content, [_text(edit.text), *images])
                texts = [0]
            elif isinstance(edit, Replace):
                yield Patch("set", (*content, edit.part), _text(edit.text))
            else:
                block = texts[-1 if isinstance(edit, Suffix) else 0] if is_result else edit.part
                yield Patch(_OPS[type(edit)], (*content, block, "text"), edit.text)

    def user_message(self, text: str, index: int, neighbour: Json) -> Json:
        return {"role": "user", "content": [_text(text)], "timestamp": neighbour.get("timestamp", 0)}
