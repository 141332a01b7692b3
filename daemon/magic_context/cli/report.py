"""The file that `doctor --report` writes. It takes only what is known to hold no conversation text or secret."""

import contextlib
import json
import platform
import re
import time
from importlib import metadata
from pathlib import Path
from typing import Any

from magic_context import logs, paths, textfile
from magic_context.base import secrets
from magic_context.config import editing, keys
from magic_context.config.live import Config
from magic_context.errors import UserError
from magic_context.rpc import client, launch
from magic_context.store import inspection

_LOG_LINES = 1000


def _numbers(value: Any) -> Any:
    """A value with all of its text taken out."""
    if isinstance(value, dict):
        return {name: _numbers(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_numbers(each) for each in value]
    return "<text>" if value and isinstance(value, str) else value


def _packages() -> dict[str, str]:
    found = {}
    for requirement in metadata.requires(paths.NAME) or ():
        name = re.split(r"[^\w.-]", requirement)[0]
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def write(findings: list[dict[str, str]]) -> Path:
    resolved = Config().resolve(str(Path.cwd()))
    report: dict[str, Any] = {"system": platform.platform(), "packages": _packages(), "findings": findings}
    report["settings"] = {
        each.key: each.value if each.key.endswith(("model", "models")) or '"' in each.expects else _numbers(each.value)
        for each in editing.describe(resolved).values()
        if each.source != "default"
    }
    with contextlib.suppress(UserError):
        report["rows"] = inspection.row_counts()
        report["status"] = _numbers(client.call("status", timeout=launch.PATIENCE))
    report["log"] = [line for path in logs.files() for line in path.read_text("utf-8", "replace").splitlines()][
        -_LOG_LINES:
    ]
    values = (value for each in resolved.layers for name, value in each.values.items() if _is_secret(name))
    private = {value: editing.MASK for value in values if value} | {f"{Path.home()}/": "~/"}

    def scrubbed(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: scrubbed(each) for name, each in value.items()}
        if not isinstance(value, str):
            return [scrubbed(each) for each in value] if isinstance(value, list) else value
        for old, new in private.items():
            value = value.replace(old, new)
        return secrets.mask(value)

    path = Path(time.strftime("magic-context-report-%Y%m%d-%H%M%S.json")).absolute()
    textfile.write_text(path, json.dumps(scrubbed(report), indent=1, ensure_ascii=False) + "\n", mode=0o600)
    return path


def _is_secret(name: keys.Name) -> bool:
    key = keys.find(name)
    return bool(key and key.has("secret"))
