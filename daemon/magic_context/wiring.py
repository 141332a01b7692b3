"""What every host's installer needs: changes to files, and the checks that doctor makes of any host."""

import contextlib
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from magic_context import textfile
from magic_context.adapter import Change, Finding

_ORIGINAL = re.compile(r"cortexkit|(?:pi|omp|opencode)-magic-context", re.IGNORECASE)
_REWRITERS = re.compile(
    r"(?<![a-z])(?:dcp|lcm)(?![a-z])|context-prun|lossless-c|compact(?:ion)?(?![a-z])", re.IGNORECASE
)


@dataclass(frozen=True)
class Conflict(Finding):
    """Another plugin that rewrites history. Setup shows these before it asks."""


def existing(path: Path) -> str | None:
    """A file's text, ready to be edited and saved, or None if there is no such file."""
    return textfile.read_text(path, keep_newlines=True) if path.exists() else None


def change(path: Path, text: str | None, why: str) -> list[Change]:
    """Write the file, or delete it when `text` is None. Empty if it is that way already."""
    return [] if existing(path) == text else [Change(path, text, why)]


def conflicts(title: str, plugins: Iterable[str], where: object) -> list[Finding]:
    """Those of a host's other plugins, given by package name or path, that are known to rewrite history."""
    found: list[Finding] = []
    for plugin in plugins:
        remedy = f"Remove it from {where}."
        if _ORIGINAL.search(plugin):
            text = f"{title} also loads the original Magic Context ({plugin}). The two cannot share a session."
            found.append(
                Conflict("error", text, remedy + " `magic-context import --from cortexkit` keeps its memories.")
            )
        elif _REWRITERS.search(plugin.rstrip("/").rpartition("/")[2]):
            text = f"{title} also loads {plugin}, which seems to rewrite history. That defeats the prompt cache."
            found.append(Conflict("warning", text, remedy))
    return found


def arguments_start(command: Sequence[str], program: str) -> int:
    """Where a host's own arguments begin, also after a wrapper such as npx. Zero if the command is another program."""
    spelling = re.compile(rf"{re.escape(program)}(-code)?(@.*|\.exe|\.js)?")
    for index, word in enumerate(command):
        if index and command[index - 1].startswith("--"):
            continue  # an option's value, as in --model claude
        real = Path(shutil.which(word) or word).resolve() if index == 0 else Path(word)
        if spelling.fullmatch(Path(word).name) or spelling.fullmatch(real.name):
            return index + 1
    return 0


def version(title: str, program: str, *tested: str) -> Finding:
    """Compare the program on PATH with the versions that our tests run, one for each major version."""
    path = shutil.which(program)
    if not path:
        return Finding("warning", f"`{program}` is not on PATH.", f"Install {title}, unless you start it another way.")
    found = _version_of(Path(path))
    if not found:
        return Finding("warning", f"`{program} --version` gave no version.", f"Check that {title} starts.")
    numbers = _numbers(found)
    if any(numbers[0] == known[0] and numbers[1] >= known[1] for known in map(_numbers, tested)):
        return Finding("ok", f"{title} {found}")
    return Finding(
        "warning",
        f"{title} {found} is outside the tested range ({' and '.join(tested)}, or a later minor version).",
        f"If requests fail, update both {title} and Magic Context.",
    )


def _numbers(text: str) -> list[int]:
    return [int(part) for part in text.split(".")]


def _version_of(program: Path) -> str | None:
    text = ""
    # Starting a host takes seconds, so ask its npm package first.
    package = next(
        (each / "package.json" for each in program.resolve().parents[:4] if (each / "package.json").exists()), None
    )
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        if package and program.name in (manifest := textfile.parse_json(package.read_text()))["bin"]:
            text = str(manifest["version"])
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        if not text:
            done = subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
            text = (done.stdout or done.stderr).decode(errors="replace") if done.returncode == 0 else ""
    match = re.search(r"\d+\.\d+\.\d+", text)
    return match[0] if match else None
