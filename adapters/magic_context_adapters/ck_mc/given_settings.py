"""What the user gives Claude Code's --settings. It takes one such option, so ours is a copy of theirs with more."""

import re
from pathlib import Path

import msgspec

from magic_context.config import jsonc
from magic_context.errors import UserError
from magic_context.transcript.message import Json

_FILE_RULE = re.compile(r"^(?:Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep)\((?=/(?!/))")


class _Rules(msgspec.Struct):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []


class _Paths(msgspec.Struct, rename="camel"):
    allow_read: list[str] = []
    deny_read: list[str] = []
    allow_write: list[str] = []
    deny_write: list[str] = []


class _Sandbox(msgspec.Struct):
    filesystem: _Paths | None = None


class _Shape(msgspec.Struct):
    """What we change in the settings that are given with --settings."""

    env: Json = {}
    permissions: _Rules | None = None
    sandbox: _Sandbox | None = None


def read(value: str) -> Json:
    inline = value.lstrip().startswith("{")
    settings = jsonc.parse(value, "--settings") if inline else jsonc.load(Path(value))
    try:
        msgspec.convert(settings, _Shape)
    except msgspec.ValidationError as error:
        raise UserError(f"{'--settings' if inline else value}: {error}. Correct these settings.") from error
    return dict(settings) if inline else _anchored(settings, Path(value).resolve().parent)


def _anchored(settings: Json, folder: Path) -> Json:
    """Paths that count from the file's folder are made absolute. In our copy, a rule would guard another place."""
    literal = re.sub(r"[\\*?\[\]]", r"\\\g<0>", str(folder).rstrip("/"))
    permissions = settings.get("permissions") or {}
    for name in permissions.keys() & {"allow", "ask", "deny"}:
        permissions[name] = [_FILE_RULE.sub(lambda rule: f"{rule[0]}/{literal}", rule) for rule in permissions[name]]
    filesystem = (settings.get("sandbox") or {}).get("filesystem") or {}
    for name in filesystem.keys() & {"allowRead", "denyRead", "allowWrite", "denyWrite"}:
        filesystem[name] = [path if path.startswith(("/", "~")) else str(folder / path) for path in filesystem[name]]
    return settings
