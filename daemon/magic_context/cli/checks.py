"""What doctor looks at."""

import os
import platform
import shlex
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from magic_context import __version__, adapter, paths
from magic_context.adapter import Adapter, Finding
from magic_context.cli import lessons, screen, unmanaged
from magic_context.config import live
from magic_context.errors import UserError
from magic_context.rpc import client, launch
from magic_context.store import inspection
from magic_context.store.faults import StoreError

_LOW_SPACE = 200 * 10**6
_OLDEST_SQLITE = (3, 35)


def everything() -> Iterator[tuple[str, list[Finding]]]:
    """Findings by area, each as soon as it is known."""
    yield "Installation", list(_installation())
    yield "Settings", list(_settings())
    yield "Data", (data := list(_data()))
    if all(found.level != "error" for found in data):  # else it would fail for the same reason
        yield "Daemon", list(_daemon())
    hosts = {host.title: findings for host in adapter.installed() if (findings := _host(host))}
    none = Finding("warning", "No host was found.", "Install one, then run `magic-context setup`.")
    yield from (hosts or {"Hosts": [none]}).items()


def _installation() -> Iterator[Finding]:
    versions = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    yield Finding("ok", f"Magic Context {__version__} on {versions}")
    with closing(sqlite3.connect(":memory:")) as memory:
        has_fts = memory.execute("SELECT sqlite_compileoption_used('ENABLE_FTS5')").fetchone()[0]
    if not has_fts or sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        yield Finding("error", "We need SQLite 3.35 or later, with FTS5.", "Install Magic Context with a newer Python.")
    for name in adapter.names():
        try:
            adapter.load(name)
        except Exception as error:
            yield Finding("error", f"The adapter {name} does not load: {error}", "Reinstall the package that has it.")


def _settings() -> Iterator[Finding]:
    config, here = live.Config(), str(Path.cwd())
    layers = config.resolve(here).layers
    for layer in layers:
        yield from (Finding(problem.level, problem.text) for problem in layer.problems)
        if not layer.problems and layer.path.exists():
            yield Finding("ok", str(layer.path))
    if not any(layer.problems or layer.path.exists() for layer in layers):
        yield Finding("ok", "No config file, so the defaults apply")
    if live.disabled():
        yield Finding("warning", "MAGIC_CONTEXT_DISABLE is set.", "Unset it, or hosts started here run without us.")
    elif config.excludes(here):
        yield Finding("warning", "This folder is in `exclude_projects`, so hosts run without us here.")


def _data() -> Iterator[Finding]:
    folder = paths.data_dir()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(bytes(65536))
            probe.write(b"\0")  # a short write does not raise
    except OSError as error:
        yield Finding("error", *launch.cannot_write(error).rsplit(". ", 1))
        return
    free = shutil.disk_usage(folder).free
    text = f"{folder}: {screen.size(inspection.disk_use()['total'])} used, {screen.size(free)} free"
    remedy = "Free some space, or lower `retention.max_megabytes`."
    yield Finding("warning", text, remedy) if free < _LOW_SPACE else Finding("ok", text)
    if not paths.database().exists():
        return
    try:
        inspection.verify(paths.database())
    except StoreError as error:
        yield Finding("error", error.cause, error.remedy)
        return
    if not os.access(paths.database(), os.W_OK):
        yield Finding(
            "error",
            f"{paths.database()} is read-only.",
            f"Run `chmod -R u+w {shlex.quote(str(folder))}`, then `magic-context stop`.",
        )
    elif paths.database().stat().st_mode & 0o044 and folder.stat().st_mode & 0o011:
        yield Finding("warning", "Other users can read the database.", f"Run `chmod 700 {shlex.quote(str(folder))}`.")
    else:
        yield Finding("ok", "The database passes its integrity check")


def ask_hosts_about_models() -> None:
    """The daemon keeps what it finds among its failures. With none running, no host is open to ask."""
    if connection := launch.find():
        connection.close()
        with suppress(UserError):
            client.call("models.check", timeout=launch.PATIENCE)


def _daemon() -> Iterator[Finding]:
    try:
        ask_hosts_about_models()
        report = client.call("status", timeout=launch.PATIENCE)
    except UserError as error:
        yield Finding("error", str(error), "`magic-context serve` runs it in the foreground, where errors show.")
        return
    yield Finding("ok", f"Version {report['version']} answers, pid {report['pid']}")
    shown = {problem.text for problem in live.Config().resolve().problems}
    for failure in report.get("failures", ()):
        shown.add(f"{failure['text']} {failure['remedy']}")
        yield Finding("warning", failure["text"], failure["remedy"])
    for lesson in report.get("lessons", ()):
        text = f"Learned from the provider: {lessons.in_words(lesson)}"
        yield Finding("ok", text) if lesson["overruled"] else Finding("warning", text, lessons.REMEDY)
    yield from (Finding("warning", text) for text in report["attention"] if text not in shown)


def _host(host: Adapter) -> list[Finding]:
    try:
        if not (host.installer.detected() or host.installer.uninstall()):
            return []
        return host.installer.check(paths.command()) + (unmanaged.check(host) if host.program else [])
    except UserError as error:
        return [Finding("error", str(error))]
