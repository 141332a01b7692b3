"""Claude Code's own settings, as far as they decide where its requests go. They are only read."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from magic_context import git
from magic_context.config import jsonc
from magic_context.errors import UserError
from magic_context.transcript.message import Json
from magic_context_adapters.ck_mc import given_settings

BASE_URL = "ANTHROPIC_BASE_URL"
MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
_STEERING = re.compile(f"{BASE_URL}|PROXY|CERT", re.IGNORECASE)
_PROVIDERS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY")


def config_dir() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def state_file() -> Path:
    """Where `claude mcp add --scope user` keeps its servers."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"


def option(arguments: Sequence[str], name: str) -> tuple[str | None, list[str]]:
    """The last value given for an option, and the arguments without it."""
    value, rest, words = None, [], iter(arguments)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif word == name:
            value = next(words, "")
        elif word.startswith(f"{name}="):
            value = word.partition("=")[2]
        else:
            rest.append(word)
    return value, rest


def is_on(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() in ("1", "true", "yes", "on")


def _load(path: Path) -> Json:
    try:
        value = jsonc.load(path)
    except UserError:  # missing, or broken and so ignored by the host as well
        return {}
    return value if isinstance(value, dict) else {}


def _env(settings: Json) -> dict[str, str]:
    env = settings.get("env")
    return {name: str(value) for name, value in env.items()} if isinstance(env, dict) else {}


def _checkout() -> Path:
    """The repository's main checkout. Its local settings hold in every folder and worktree of the repository."""
    try:
        return Path(git.ask(".", "worktree", "list", "--porcelain").partition("\n")[0].removeprefix("worktree "))
    except UserError:
        return Path.cwd()


def _trusted() -> bool:
    projects = _load(state_file()).get("projects") or {}
    folders = (Path.cwd(), *Path.cwd().parents, _checkout())
    return any(projects.get(str(folder), {}).get("hasTrustDialogAccepted") for folder in folders)


class HostSettings:
    """The settings of one launch. `arguments` lacks --settings, of which the host takes one; that is in `given`."""

    def __init__(self, arguments: Sequence[str] = ()) -> None:
        given, self.arguments = option(arguments, "--settings")
        self.given = {} if given is None else given_settings.read(given)
        chosen, _ = option(arguments, "--setting-sources")
        files = [
            ("user", config_dir() / "settings.json"),
            ("project", Path(".claude/settings.json")),
            *(("local", folder / ".claude/settings.local.json") for folder in (Path(), _checkout())),
        ]
        wanted = "" if "--restricted" in arguments else "user,project,local" if chosen is None else chosen
        loaded = [(source, _load(path)) for source, path in files if source in wanted]
        managed = [MANAGED / "managed-settings.json", *sorted(MANAGED.glob("managed-settings.d/*.json"))]
        self._managed = [_load(path) for path in managed]
        self._project = [layer for source, layer in loaded if source != "user"]
        self._layers = [*(layer for _, layer in loaded), self.given, *self._managed]

    @property
    def env(self) -> dict[str, str]:
        """The environment as the host will see it: its settings override the process's."""
        layers = (_load(state_file()), *self._layers)
        return dict(os.environ) | {name: value for layer in layers for name, value in _env(layer).items()}

    @property
    def interactive(self) -> bool:
        return sys.stdout.isatty() and not {"-p", "--print"} & set(self.arguments)

    def has(self, key: str) -> bool:
        return any(key in layer for layer in self._layers)

    def detour(self) -> str:
        """What would send the host's requests around the gateway whatever we do, if anything."""
        env = self.env
        for name in (f"CLAUDE_CODE_USE_{provider}" for provider in _PROVIDERS):
            if is_on(env, name):
                return f"{name} sends Claude Code's requests to another provider"
        if env.get("ANTHROPIC_UNIX_SOCKET"):
            return "ANTHROPIC_UNIX_SOCKET sends Claude Code's requests to a socket"
        if any(BASE_URL in _env(layer) for layer in self._managed):
            return f"The managed settings in {MANAGED} fix {BASE_URL}"
        # The host ignores a project's settings until the user has trusted it, and our upstream is fixed before that.
        steers = any(_STEERING.search(name) for layer in self._project for name in _env(layer))
        if steers and self.interactive and not _trusted():
            return "This folder's settings redirect requests and it is not trusted yet (start again once it is)"
        if flag := next((flag for flag in ("--bg", "--background", "--tmux") if flag in self.arguments), None):
            return f"A session started with {flag} outlives its launcher"
        return ""
