"""Codex's command line and settings, as far as they decide where its requests go. They are only read."""

import argparse
import contextlib
import os
import re
import sys
import tomllib
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

from magic_context import textfile
from magic_context.errors import UserError
from magic_context.transcript.message import Json

SYSTEM = Path("/etc/codex")
_OTHER_PROVIDERS = ("ollama", "lmstudio", "amazon-bedrock", "google-")  # built in, and reached in ways of their own
_NO_SESSION = frozenset(
    {"agents", "app", "apply", "archive", "cloud", "completion", "debug", "delete", "doctor", "exec-server", "features"}
    | {"help", "login", "logout", "mcp", "migrate-nfs-db", "migrate-rollouts", "plugin", "queue", "remote-control"}
    | {"sandbox", "unarchive", "update"}
)
_NO_SERVER = frozenset({"daemon", "proxy", "generate-ts", "generate-json-schema", "help"})
_NO_TERMINAL = ("exec", "e", "review", "app-server", "mcp-server")
_TAKE_A_VALUE = ("-m", "--model", "-s", "--sandbox", "-a", "--ask-for-approval", "-i", "--image", "--add-dir")
_VARIABLE = re.compile(r"""(?m)^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^"'\s]*)""")


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def config_file() -> Path:
    return home() / "config.toml"


def _options(arguments: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """The options that matter to us, and the words that are no options."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-c", "--config", action="append", default=[])
    parser.add_argument("-p", "--profile")
    parser.add_argument("-C", "--cd", default=".")
    parser.add_argument("--remote")
    parser.add_argument(*_TAKE_A_VALUE, "--enable", "--disable", "--local-provider", dest="other")
    parser.add_argument("-h", "--help", "-V", "--version", action="store_true", dest="only_prints")
    for flag in ("--oss", "--cloud", "--ignore-user-config"):
        parser.add_argument(flag, action="store_true")
    try:
        options, rest = parser.parse_known_args(arguments)
    except argparse.ArgumentError:  # Codex will say what is wrong
        options, rest = parser.parse_known_args(["--help"])
    return options, [word for word in rest if not word.startswith("-")]


def _load(path: Path) -> Json:
    with contextlib.suppress(UserError, tomllib.TOMLDecodeError):  # missing, or Codex will refuse to start
        return tomllib.loads(textfile.read_text(path))
    return {}


def _override(given: str) -> Json:
    """What -c KEY=VALUE sets."""
    key, _, text = given.partition("=")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text.strip().strip("\"'")
    layer: Json = reduce(lambda inner, name: {name: inner}, reversed(key.strip().split(".")), value)
    return layer


def _merged(under: Json, over: Json) -> Json:
    tables = (key for key, value in over.items() if isinstance(value, dict) and isinstance(under.get(key), dict))
    return under | over | {key: _merged(under[key], over[key]) for key in tables}


class HostSettings:
    """The settings of one launch. A project's own file is not read: it cannot choose the provider."""

    def __init__(self, arguments: Sequence[str] = ()) -> None:
        self.before_prompt = arguments.index("--") if "--" in arguments else len(arguments)
        self._options, self._words = options, _ = _options(arguments[: self.before_prompt])
        files = [SYSTEM / "config.toml", *[config_file()] * (not options.ignore_user_config)]
        files += [home() / f"{options.profile}.config.toml"] if options.profile else []
        self._managed = _load(SYSTEM / "managed_config.toml")
        self._config: Json = reduce(_merged, [*map(_load, files), *map(_override, options.config), self._managed])
        self.directory = str(Path(options.cd).absolute())
        self._own_env: dict[str, str] = {}
        with contextlib.suppress(UserError):
            self._own_env = dict(_VARIABLE.findall(textfile.read_text(home() / ".env")))
        self.env = dict(os.environ) | self._own_env

    def get(self, *path: str) -> object:
        return _at(self._config, path)

    @property
    def starts_session(self) -> bool:
        first = self._words[0] if self._words else ""
        is_tooling = first == "app-server" and not _NO_SERVER.isdisjoint(self._words)
        return not (self._options.only_prints or first in _NO_SESSION or is_tooling)

    @property
    def interactive(self) -> bool:
        return sys.stdout.isatty() and not (self._words and self._words[0] in _NO_TERMINAL)

    @property
    def provider(self) -> str:
        return str(self.get("model_provider") or "openai")

    @property
    def address_key(self) -> tuple[str, ...]:
        """The setting that holds the provider's base URL."""
        return ("openai_base_url",) if self.provider == "openai" else ("model_providers", self.provider, "base_url")

    def detour(self) -> str:
        """What would send the host's requests around the gateway whatever we do, if anything."""
        if self._options.remote or self._options.cloud:
            return "With --remote or --cloud, the requests are made on another machine"
        if self._options.oss or self.provider.startswith(_OTHER_PROVIDERS):
            return "Only OpenAI's provider, or one that you define under model_providers, can go through the gateway"
        if _at(self._managed, self.address_key):
            return f"{SYSTEM / 'managed_config.toml'} fixes the provider's address"
        proxies = [value for name, value in self.env.items() if name.lower() in ("https_proxy", "all_proxy")]
        if proxies and all(proxy.startswith("socks") for proxy in proxies):
            return "The gateway cannot use a SOCKS proxy. Name an HTTP proxy in HTTPS_PROXY"
        exempt = [value for name, value in self._own_env.items() if name.lower() == "no_proxy"]
        if not all("127.0.0.1" in hosts or hosts == "*" for hosts in exempt):
            return f"NO_PROXY in {home() / '.env'} must include 127.0.0.1"
        return ""


def _at(table: object, path: Sequence[str]) -> object:
    for key in path:
        table = table.get(key) if isinstance(table, dict) else None
    return table
