"""The daemon and its relay as real processes."""

import asyncio
import gc
import json
import os
import shutil
import signal
import subprocess
import sys
import weakref
from types import SimpleNamespace

import pytest

import magic_context
from magic_context import paths
from magic_context.rpc import frames, launch
from magic_context.rpc.client import Connection, Refused, call
from magic_context.server import garbage
from tests.rig.sandbox import alive, wait_for, write

STATUS = frames.encode({"id": 1, "method": "status"})


@pytest.fixture(autouse=True)
def _no_daemon_is_left(home, monkeypatch):
    monkeypatch.setenv("MAGIC_CONTEXT_SEMANTIC", "0")
    yield
    launch.stop("the test is over")


def ask(*arguments, cwd=None, **env):
    done = subprocess.run(
        [*paths.command(), *arguments], input=STATUS, capture_output=True, cwd=cwd, env=os.environ | env
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.partition(frames.END_OF_HEADERS)[2])["result"]


def test_the_relay_imports_nothing_heavy():
    code = "import sys, magic_context.__main__, magic_context.rpc.relay, magic_context.rpc.client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"asyncio", "click", "msgspec", "peewee", "pygls", "filelock"}


def test_hosts_agree_on_one_private_socket_under_a_long_path(tmp_path, project, monkeypatch):
    monkeypatch.setenv("MAGIC_CONTEXT_HOME", str(tmp_path / ("long é " * 20)))
    write(project / "select.py", "raise SystemExit('the project was imported')")
    first = ask("connect", cwd=project, TMPDIR=str(project), XDG_RUNTIME_DIR=str(project), MAGIC_CONTEXT_DISABLE="1")
    assert ask("connect", TMPDIR=str(tmp_path))["pid"] == first["pid"]
    assert call("initialize", {"directory": str(project)})["enabled"]
    assert (
        not (paths.socket().stat().st_mode | paths.database().stat().st_mode | paths.log_file().stat().st_mode) & 0o77
    )
    with subprocess.Popen([*paths.command(), "connect"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
        os.write(relay.stdin.fileno(), STATUS)
        relay.stdout.readline()
        assert launch.stop("to see the relay end")
        assert relay.wait(60) == 0


@pytest.mark.slow
async def test_a_connection_outlives_a_killed_daemon_and_an_outdated_one(project):
    async with Connection({"directory": str(project), "name": "editor"}) as host:
        killed = (await host.call("status"))["pid"]
        os.kill(killed, signal.SIGKILL)
        wait_for(lambda: not launch.find(), "the daemon to die")
        write(paths.config_file(), {"memory": {"enabled": False}})
        outdated = call("status")["pid"]  # past the stale socket
        launch.build_file().write_text("0.0.9 1")
        assert call("status")["pid"] not in (killed, outdated)
        assert " stopping: a newer version" in paths.log_file().read_text()
        with pytest.raises(ConnectionError):
            await host.call("status")
        with pytest.raises(Refused, match="no method"):
            await host.call("nothing")
        report = call("status")
        assert [each["restart_pending"] for each in report["hosts"]] == [["memory.enabled"]]
        assert "Restart pending" in report["attention"][0]


@pytest.mark.slow
def test_a_daemon_whose_installation_was_deleted_gives_way_to_an_older_one(tmp_path):
    other = tmp_path / "other"
    shutil.copytree(magic_context.__path__[0], other / "magic_context")
    (other / "magic_context" / "__init__.py").touch()
    newer = ask("connect", PYTHONPATH=str(other))["pid"]
    assert call("status")["pid"] == newer
    shutil.rmtree(other)
    assert call("status")["pid"] != newer
    assert " stopping: its installation was removed" in paths.log_file().read_text()


@pytest.mark.slow
def test_the_daemon_is_a_fresh_process_and_no_fork_of_its_starter(tmp_path):
    write(tmp_path / "site" / "sitecustomize.py", "import os; del os.fork")
    pid = ask("connect", PYTHONPATH=str(tmp_path / "site"))["pid"]
    assert os.getsid(pid) == pid


@pytest.mark.parametrize(("kind", "warned"), [("nfs4", True), ("smbfs", True), ("apfs", False)])
async def test_a_data_folder_on_a_network_disk_is_named(connect, monkeypatch, tmp_path, kind, warned):
    mounts = (("/", "ext4"), (tmp_path, "autofs"), (tmp_path, kind), (f"{tmp_path}/data2", "nfs"))
    disks = [SimpleNamespace(mountpoint=str(path), fstype=fstype) for path, fstype in mounts]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: disks)
    attention = (await (await connect()).call("status"))["attention"]
    assert any("network disk" in text and "MAGIC_CONTEXT_HOME" in text for text in attention) == warned


@pytest.mark.slow
def test_an_idle_daemon_leaves():
    write(paths.config_file(), {"daemon": {"idle_exit_minutes": 0.02}})
    pid = call("status")["pid"]
    wait_for(lambda: not alive(pid), "the daemon to leave")
    assert "stopping: no client" in paths.log_file().read_text()


@pytest.mark.slow
def test_a_private_daemon_serves_its_own_streams():
    assert ask("serve", "--stdio")["running"]
    assert not launch.find()


@pytest.mark.slow
def test_a_daemon_that_cannot_start_says_why():
    write(paths.database(), "not a database " * 100)
    done = subprocess.run([*paths.command(), "connect"], input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "is damaged" in done.stderr


async def test_what_survives_a_collection_is_skipped_by_the_next_and_freed_when_all_is_quiet(daemon, monkeypatch):
    class Cycle:
        pass

    monkeypatch.setattr(garbage, "_MINUTE", 0.01)
    collecting = daemon.spawn(garbage.collect_when_quiet(daemon), "garbage")
    await asyncio.sleep(0)
    cycle = Cycle()
    cycle.itself, left = cycle, weakref.ref(cycle)
    gc.collect()
    del cycle
    gc.collect()
    assert left()
    daemon.changed("messages")
    while left() and not collecting.done():
        await asyncio.sleep(0.01)
    assert not left()
