"""The TypeScript client that the shims share, and the joining of a shim's files into the one that a host loads."""

import json
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

HEADER = "// Written by `magic-context setup`, which replaces this file. Remove it with `magic-context uninstall`.\n"
_IMPORT = re.compile(r'^import [^;]*? from "([^"]+)";\n', re.MULTILINE)
_COMMAND = 'COMMAND: string[] = ["magic-context"]'


def bundle(package: str, entry_file: str, command: Sequence[str]) -> str:
    """Inline the relative imports of a shim. Its files share one scope, so their top-level names must differ."""
    outside: dict[str, None] = {}
    bodies: dict[Path, str] = {}

    def add(path: Path) -> None:
        def lift(statement: re.Match[str]) -> str:
            if not statement[1].startswith("."):
                outside[statement[0]] = None
            elif (target := (path.parent / statement[1]).resolve()) not in bodies:
                add(target)
            return ""

        # Some hosts treat every export of a plugin file as a plugin.
        source = re.sub(r"^export (?!default)", "", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
        bodies[path] = _IMPORT.sub(lift, source)

    add(Path(str(resources.files(package) / entry_file)))
    text = HEADER + "".join(outside) + "\n".join(bodies.values())
    return text.replace(_COMMAND, f"COMMAND: string[] = {json.dumps(list(command))}")
