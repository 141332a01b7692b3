"""The commands and patches of a script, each with its own output where that can be told from the rest."""

import contextlib
import json
import re
from typing import Any

from magic_context.transcript.activity import InnerCall
from magic_context.transcript.message import Json
from magic_context_adapters.codex.codec import BETWEEN_PRINTS
from magic_context_adapters.codex.scripts.values import AsJson, Field, Text

_HEADER = re.compile(r"Script (?P<end>.*)\nWall time.*\nOutput:\n\n?")
_NOT_A_FILE_HEADER = re.compile(r"(?m)^(?!\*\*\* ).*\n")


def calls_in(arguments: Json, result: str) -> list[InnerCall] | None:
    """None for a script that we do not understand. `result` is empty until the script has given one."""
    from magic_context_adapters.codex.scripts.reading import read  # only a user of Codex needs the parser

    if not isinstance(source := arguments.get("input"), str) or (script := read(source)) is None:
        return None
    header = _HEADER.match(result)
    end = header["end"] if header else ""
    completed = end == "completed"
    found: dict[Field, Any] = {}
    if header and completed and script.prints:
        blocks = result[header.end() :].split(BETWEEN_PRINTS)
        for printed, block in zip(script.prints, blocks, strict=True) if len(blocks) == len(script.prints) else ():
            found |= _fields(printed, block)
    calls = []
    for number, (tool, given) in enumerate(script.calls):
        if tool == "apply_patch" and isinstance(given, str):
            # If the script broke off, we know which files its patches name, and not which of them were applied.
            refused = end == "failed" and len(script.calls) == 1 and "\napply_patch verification failed" in result
            patch = given if completed or refused else _NOT_A_FILE_HEADER.sub("", given).replace("* Add ", "* Update ")
            calls.append(InnerCall(tool, {"input": patch}, failed=refused))
        elif tool == "apply_patch" or (tool == "exec_command" and not _is_plain_command(given)):
            return None
        else:
            output, code = found.get(Field(number, "output")), found.get(Field(number, "exit_code"), 0)
            calls.append(
                InnerCall(tool, _known(given), output if isinstance(output, str) else None, code not in (0, "0"))
            )
    return calls


def _is_plain_command(given: Any) -> bool:
    return isinstance(given, dict) and isinstance(given.get("cmd"), str) and isinstance(given.get("workdir", ""), str)


def _known(given: Any) -> Json:
    items = given.items() if isinstance(given, dict) else ()
    return {key: value for key, value in items if isinstance(value, str | int)}


def _fields(printed: Any, shown: Any) -> dict[Field, Any]:
    """What the calls' results were, from a value that the script printed and what came out."""
    if isinstance(printed, Field):
        return {printed: shown}
    if isinstance(printed, Text) and isinstance(shown, str):
        return _fields_of_text(printed, shown)
    if isinstance(printed, AsJson) and isinstance(shown, str):
        with contextlib.suppress(ValueError, RecursionError):  # Codex cut it short
            return _fields(printed.value, json.loads(shown))
    pairs = []
    if isinstance(printed, dict) and isinstance(shown, dict):
        pairs = [(value, shown.get(key)) for key, value in printed.items()]
    elif isinstance(printed, list) and isinstance(shown, list):
        pairs = list(zip(printed, shown, strict=False))
    return {field: value for pair in pairs for field, value in _fields(*pair).items()}


def _fields_of_text(printed: Text, shown: str) -> dict[Field, Any]:
    """With two outputs in one text, nothing says where the first one ends."""
    fields = [piece for piece in printed.pieces if isinstance(piece, Field)]
    if sum(field.name == "output" for field in fields) > 1:
        return {}
    holes = {"output": "(.*)", "exit_code": r"(-?\d+|undefined)"}
    pattern = "".join(holes[piece.name] if isinstance(piece, Field) else re.escape(piece) for piece in printed.pieces)
    found = re.fullmatch(pattern, shown, re.DOTALL)
    return dict(zip(fields, found.groups(), strict=True)) if found else {}
