"""Wires Pi and OMP in and out."""

import contextlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from magic_context import wiring
from magic_context.adapter import Change, Finding
from magic_context.config import jsonc
from magic_context.errors import UserError
from magic_context.transcript.message import Json
from magic_context_adapters import shim
from magic_context_adapters.pi import folders

# OMP rewrites old tool results in its session files unless these are off, which loses originals and the cache.
_PRUNING = ("supersedeReads", "dropUseless")


class PiInstaller:
    name, title, tested = "pi", "Pi", "1.10.0"

    def __init__(self, entry: str) -> None:
        """`entry` is the shim's main file in this package."""
        self._entry = entry

    def _agent(self) -> Path:
        return folders.pi_agent()

    def _extension(self) -> Path:
        return self._agent() / "extensions" / "magic-context.ts"

    def detected(self) -> bool:
        return bool(shutil.which(self.name)) or self._agent().is_dir()

    def install(self, command: Sequence[str]) -> list[Change]:
        text = shim.bundle("magic_context_adapters.pi", self._entry, command)
        return wiring.change(self._extension(), text, f"the extension that connects {self.title} to the daemon")

    def uninstall(self) -> list[Change]:
        return wiring.change(self._extension(), None, "our extension")

    def check(self, command: Sequence[str]) -> list[Finding]:
        setup = f"Run `magic-context setup --host {self.name}`."
        if not self._extension().exists():
            state = Finding("warning", f"{self.title} is not wired in.", setup)
        elif changes := self.install(command):
            state = Finding("warning", f"{changes[0].path} is not as this version sets it up.", setup)
        else:
            state = Finding("ok", f"Wired in: {self._extension()}")
        return [wiring.version(self.title, self.name, self.tested), state, *self._conflicts()]

    def _conflicts(self) -> list[Finding]:
        folder = self._extension().parent
        loose = sorted(path.name for path in folder.glob("*") if path != self._extension())
        found = wiring.conflicts(self.title, loose, folder)
        for path in self._plugin_lists():
            with contextlib.suppress(UserError, AttributeError, TypeError):  # the host will complain of its own file
                found += wiring.conflicts(self.title, self._plugins(path), path)
        return found

    def _plugin_lists(self) -> list[Path]:
        return [folder / "settings.json" for folder in (self._agent(), Path.cwd() / ".pi")]

    def _plugins(self, path: Path) -> list[str]:
        document = jsonc.load(path)
        entries = [entry for key in ("packages", "extensions") for entry in document.get(key) or ()]
        names = [str(entry.get("source") if isinstance(entry, dict) else entry) for entry in entries]
        return [name for name in names if not name.startswith(("!", "-"))]


class OmpInstaller(PiInstaller):
    name, title, tested = "omp", "OMP", "18.2.3"

    def _agent(self) -> Path:
        return folders.omp_agent()

    def detected(self) -> bool:
        return bool(shutil.which(self.name)) or folders.omp_root().is_dir()

    def _config(self) -> Path:
        usual, other = self._agent() / "config.yml", self._agent() / "config.yaml"
        return other if other.exists() and not usual.exists() else usual

    def _receipt(self) -> Path:
        """What the settings were before. A comment would not do: OMP drops those when it saves its config."""
        return self._agent() / "magic-context-undo.json"

    def install(self, command: Sequence[str]) -> list[Change]:
        from magic_context_adapters.pi import yaml_edit

        config, changes = self._config(), super().install(command)
        if not config.exists() and (legacy := self._agent() / "settings.json").exists():
            # OMP moves its older settings file over only while it has no config.yml.
            text = json.dumps(jsonc.load(legacy), indent=2) + "\n"
        else:
            text = wiring.existing(config) or ""
        document = yaml_edit.parse(text, config)
        before = {key: yaml_edit.value_of(document, "compaction", key) for key in _PRUNING}
        before = {key: value for key, value in before.items() if value is not False}
        if not before:
            return changes
        for key in before:
            text = yaml_edit.put(text, "compaction", key, False, config)
        receipt = json.dumps(self._undo() | before) + "\n"
        changes += wiring.change(self._receipt(), receipt, "what uninstall will restore")
        return [*changes, Change(config, text, "stop OMP from rewriting old tool results in its session files")]

    def uninstall(self) -> list[Change]:
        from magic_context_adapters.pi import yaml_edit

        config, changes = self._config(), super().uninstall()
        text = original = wiring.existing(config) or ""
        for key, value in self._undo().items():
            if yaml_edit.value_of(yaml_edit.parse(text, config), "compaction", key) is False:  # else the user chose
                text = yaml_edit.put(text, "compaction", key, value, config)
        if text != original:
            changes.append(Change(config, text or None, "restore OMP's own pruning"))
        return changes + wiring.change(self._receipt(), None, "no longer needed")

    def _undo(self) -> dict[str, bool | None]:
        return dict(jsonc.load(self._receipt())) if self._receipt().exists() else {}

    def _plugin_lists(self) -> list[Path]:
        roots = dict.fromkeys((folders.omp_root(), folders.omp_data(), Path.cwd() / ".omp"))
        return [self._config(), *(root / "plugins" for root in roots)]

    def _plugins(self, path: Path) -> list[str]:
        if path == self._config():
            return list(map(str, self._settings().get("extensions") or ()))
        # The lock file alone knows of linked plugins, and of those that are switched off.
        listed, states = (
            jsonc.parse(wiring.existing(path / name) or "").get(key) or {}
            for name, key in (("package.json", "dependencies"), ("omp-plugins.lock.json", "plugins"))
        )
        linked = [name for name in states if name not in listed and (path / "node_modules" / name).exists()]
        return [name for name in (*listed, *linked) if states.get(name, {}).get("enabled", True)]

    def _settings(self) -> Json:
        from magic_context_adapters.pi import yaml_edit

        return yaml_edit.parse(wiring.existing(self._config()) or "", self._config())

    def check(self, command: Sequence[str]) -> list[Finding]:
        from magic_context_adapters.pi import yaml_edit

        findings = super().check(command)
        if yaml_edit.value_of(self._settings(), "compaction", "enabled") is False:
            text = "OMP's own compaction is off, so OMP does not retry a request that overflowed."
            findings.append(Finding("warning", text, f"Remove compaction.enabled from {self._config()}."))
        return findings
