"""Wires OpenCode in and out. One set of files serves both versions, so an upgrade needs no second setup."""

import contextlib
import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from magic_context import wiring
from magic_context.adapter import Change, Finding
from magic_context.config import jsonc
from magic_context.config.live import Config
from magic_context.errors import UserError
from magic_context.transcript.message import Json
from magic_context_adapters import shim
from magic_context_adapters.opencode.places import config_dir

TESTED = ("1.19.5", "2.2.5")
_PLUGIN = "plugins/magic-context.ts"
# Version 2 finds this by its place. Version 1 looks into no folder, and needs it listed in tui.json.
_INTERFACE = "plugins/magic-context-status/tui.ts"
_RECEIPT = "magic-context-undo.json"
_AUTO = ("compaction", "auto")
_FLAG = "const TURNED_OFF_BY_SETUP: boolean = "


class PluginInstaller:
    def detected(self) -> bool:
        return bool(shutil.which("opencode")) or config_dir().is_dir()

    def install(self, command: Sequence[str]) -> list[Change]:
        receipt = _receipt()
        # With our compaction switched off the host needs its own, and version 2 cannot be told so at run time.
        with contextlib.closing(Config()) as config:
            compaction = _turn_off(receipt) if config.get().compaction.enabled else _restore(receipt)
        listing = _list_interface(receipt)
        plugin, interface = (shim.bundle(__package__, entry, command) for entry in ("plugin.ts", "interface.ts"))
        if "compaction" in receipt:
            plugin = plugin.replace(_FLAG + "false", _FLAG + "true")
        return [
            *wiring.change(config_dir() / _PLUGIN, plugin, "the plugin that connects OpenCode to the daemon"),
            *wiring.change(config_dir() / _INTERFACE, interface, "the status line"),
            *wiring.change(config_dir() / _RECEIPT, json.dumps(receipt, sort_keys=True), "what uninstall will restore"),
            *listing,
            *compaction,
        ]

    def uninstall(self) -> list[Change]:
        receipt = _receipt()
        changes = [*_restore(receipt), *_unlist_interface(receipt)]
        for name, why in ((_PLUGIN, "our plugin"), (_INTERFACE, "the status line"), (_RECEIPT, "no longer needed")):
            changes += wiring.change(config_dir() / name, None, why)
        return changes

    def check(self, command: Sequence[str]) -> list[Finding]:
        return [wiring.version("OpenCode", "opencode", *TESTED), self._state(command), *_conflicts()]

    def _state(self, command: Sequence[str]) -> Finding:
        setup = "Run `magic-context setup --host opencode`."
        if not (config_dir() / _PLUGIN).exists():
            return Finding("warning", "OpenCode is not wired in.", setup)
        try:
            changes = self.install(command)
        except UserError as error:
            return Finding("error", str(error), "Mend that file. " + setup)
        if changes:
            return Finding("warning", f"{changes[-1].path} needs a change: {changes[-1].why}.", setup)
        return Finding("ok", f"Wired in: {config_dir() / _PLUGIN}")


def _settings_file(stem: str) -> Path:
    """The one whose keys win."""
    commented = config_dir() / f"{stem}.jsonc"
    return commented if commented.exists() else config_dir() / f"{stem}.json"


def _read(path: Path) -> tuple[str, Json]:
    text = wiring.existing(path) or ""
    document = jsonc.parse(text, path)
    if not isinstance(document, dict):
        raise UserError(f"{path} must hold one JSON object.")
    return text, document


def _auto(path: Path, document: Json) -> object:
    section = document.get("compaction", {})
    if not isinstance(section, dict):
        raise UserError(f"{path}: compaction must be an object.")
    return section.get("auto")


def _receipt() -> Json:
    """What setup changed. OpenCode refuses keys of ours in its own config."""
    return _read(config_dir() / _RECEIPT)[1]


def _turn_off(receipt: Json) -> list[Change]:
    path = _settings_file("opencode")
    text, document = _read(path)
    if (before := _auto(path, document)) is False:
        return []
    earlier = _restore(receipt)  # in the other file, if the user has added this one since
    receipt["compaction"] = {"before": before, "section": "compaction" in document, "file": path.exists()}
    return [*earlier, Change(path, jsonc.put(text, _AUTO, False), "turn OpenCode's automatic compaction off")]


def _restore(receipt: Json) -> list[Change]:
    if not (undo := receipt.pop("compaction", None)):
        return []
    for path in (config_dir() / "opencode.jsonc", config_dir() / "opencode.json"):
        text, document = _read(path)
        if _auto(path, document) is not False:  # the user has chosen since
            continue
        if undo["before"] is not None:
            text = jsonc.put(text, _AUTO, undo["before"])
        else:
            ours_alone = not undo["section"] and len(document["compaction"]) == 1
            text = jsonc.remove(text, _AUTO[:1] if ours_alone else _AUTO)
        return [Change(path, _unless_empty(text, undo), "restore OpenCode's automatic compaction")]
    return []


def _unless_empty(text: str, undo: Json) -> str | None:
    return None if not undo["file"] and text.strip() == "{}" else text


def _list_interface(receipt: Json) -> list[Change]:
    path = _settings_file("tui")
    text, document = _read(path)
    if not isinstance(plugins := document.get("plugin") or [], list):
        raise UserError(f"{path}: plugin must be a list.")
    if f"./{_INTERFACE}" in plugins:
        return []
    receipt["tui"] = {"section": "plugin" in document, "file": path.exists()}
    return [Change(path, jsonc.append(text, ("plugin",), f"./{_INTERFACE}"), "show the status line in OpenCode 1")]


def _unlist_interface(receipt: Json) -> list[Change]:
    undo = receipt.get("tui", {"section": True, "file": True})
    changes = []
    # Version 2 copies tui.json to cli.json when it first starts, and complains of an entry whose file has gone.
    for name, key in (("tui.jsonc", "plugin"), ("tui.json", "plugin"), ("cli.json", "plugins")):
        if _INTERFACE not in (wiring.existing(path := config_dir() / name) or ""):
            continue
        text, document = _read(path)
        if f"./{_INTERFACE}" in (plugins := document.get(key) or []):
            ours_alone = not undo["section"] and len(plugins) == 1
            text = jsonc.remove(text, (key,) if ours_alone else (key, plugins.index(f"./{_INTERFACE}")))
            changes.append(Change(path, _unless_empty(text, undo), "take the status line out"))
    return changes


def _conflicts() -> Iterator[Finding]:
    project = Path.cwd()
    for folder in (config_dir(), project / ".opencode"):
        for loose in (folder / "plugin", folder / "plugins"):
            yield from wiring.conflicts("OpenCode", sorted(path.name for path in loose.glob("*")), loose)
    for folder in dict.fromkeys((config_dir(), project, project / ".opencode")):
        for path in (folder / "opencode.json", folder / "opencode.jsonc"):
            with contextlib.suppress(UserError, TypeError, LookupError):  # the host will complain of its own file
                document = _read(path)[1]
                names = [_name(entry) for key in ("plugin", "plugins") for entry in document.get(key) or ()]
                yield from wiring.conflicts("OpenCode", [name for name in names if not name.startswith("-")], path)


def _name(entry: str | list[str] | Json) -> str:
    """Options make an entry a pair in version 1, and an object in version 2."""
    return entry if isinstance(entry, str) else str(entry[0] if isinstance(entry, list) else entry["package"])
