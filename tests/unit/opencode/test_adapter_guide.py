"""The example of docs/writing-an-adapter.md, installed as a third party's package and run against a real daemon."""

import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from magic_context.rpc import launch

GUIDE = Path(__file__).parents[3] / "docs" / "writing-an-adapter.md"
OUTPUT = "\n".join(f"line {n} of the build log" for n in range(300))


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "site"
    metadata = folder / "magic_context_quill-1.0.dist-info"
    metadata.mkdir(parents=True)
    for name, source in re.findall(r"```\w+\n# (\S+)\n(.*?)```", GUIDE.read_text(), re.DOTALL):
        (folder / name).write_text(source)
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    [(group, points)] = project["entry-points"].items()
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (metadata / "entry_points.txt").write_text(f"[{group}]\n" + "".join(f"{a} = {b}\n" for a, b in points.items()))
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    yield folder
    launch.stop("the test is over")


def magic_context(*arguments, cwd):
    done = subprocess.run([sys.executable, "-m", "magic_context", *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


async def test_the_example_host_drops_and_recovers_a_result_and_imports_its_sessions(package, project, home):
    def call(name, **arguments):
        return {"role": "assistant", "content": "", "calls": [{"id": name, "name": name, "arguments": arguments}]}

    def ask_model(system, tools, view):
        views.append(view)
        tag = re.search(r"§(\d+)§", view[2]["content"])[1] if len(view) > 2 else None
        script = [call("run", command="make"), call("ctx_reduce", drop=tag), call("ctx_expand", tag=tag)]
        return [*script, {"role": "assistant", "content": "Done."}][len(views) - 1], {"output": 10}

    views, messages = [], [{"role": "user", "content": "Build it."}]
    run_turn = runpy.run_path(str(package / "quill_shim.py"))["run_turn"]
    await run_turn("one", str(project), messages, ask_model, lambda call: OUTPUT)
    assert OUTPUT in views[1][2]["content"]
    assert views[2][2]["content"].startswith("[dropped §")
    assert OUTPUT in views[3][-1]["content"]
    assert messages[2]["content"] == OUTPUT

    magic_context("setup", "--host", "quill", "--yes", cwd=project)
    assert '"connect"' in (home / ".quill/magic-context.json").read_text()
    (home / ".quill/old.quill").write_text(
        f'{{"directory": "{project}"}}\n{{"role": "user", "content": "Feed the quokka."}}\n'
    )
    magic_context("import", cwd=project)
    assert "Feed the quokka." in magic_context("search", "quokka", cwd=project)
