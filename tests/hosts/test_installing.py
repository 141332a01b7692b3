"""Installs the package as a user would, outside the checkout, and runs real Pi through that copy."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conformance.support import Output
from tests.rig.hosts.pi import Pi
from tests.rig.sandbox import Sandbox
from tests.rig.script import ScriptedModel

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
INSTALLERS_ENV = dict(os.environ)  # before HOME is replaced: pip and uv need their settings and caches
PYTHON = os.environ.get("MAGIC_CONTEXT_TEST_PYTHON", sys.executable)
UV = (sys.executable, "-m", "uv", "--quiet")


def run(*command, cwd=None, env=INSTALLERS_ENV):
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(source):
    run(*UV, "build", "--wheel", "--python", PYTHON, "--out-dir", source.parent / "dist", source)
    return next((source.parent / "dist").glob("*.whl"))


def git_url(source):
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "--message", "all"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments, cwd=source)
    return f"git+{source.as_uri()}"


def pip(what, venv):
    run(PYTHON, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--quiet", "--no-compile", what)


def uv_tool(what, folder):
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(*UV, "tool", "install", "--python", PYTHON, what, env=INSTALLERS_ENV | places)


@pytest.mark.parametrize(("package", "install"), [(wheel, pip), (git_url, uv_tool)])
def test_an_installed_copy_sets_up_and_serves_pi(tmp_path, package, install):
    source, venv = tmp_path / "source", tmp_path / "my venv é"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "node_modules", "dist"))
    install(package(source), venv)
    shutil.rmtree(source)
    command = venv / "bin" / "magic-context"
    with Sandbox(tmp_path / "user") as sandbox, ScriptedModel() as model, Pi(sandbox, model) as host:
        assert "lines exactly" in run(command, "setup", "--yes", cwd=host.project, env=host.env)
        host.start()
        log = Output(host, "log")
        assert log.is_dropped(host.turn("Look at the log.", log.call, log.drop)[-1])
        assert log.text in host.turn("What did it say?", log.expand)[-1].last_result
        assert "✗" not in run(command, "doctor", cwd=host.project, env=host.env)
        assert "For hosts" in run(command, "--help", env=host.env)  # imports every command
        assert "my venv" in run("ps", "-ww", "-o", "args=", "-p", str(sandbox.daemon_pid()))
        assert "ERROR" not in sandbox.log()
