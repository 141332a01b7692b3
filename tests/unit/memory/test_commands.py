"""The real command, against a real daemon."""

import json
import os
import subprocess

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.types import Implementation

from magic_context import paths
from magic_context.rpc import launch

pytestmark = pytest.mark.slow


@pytest.fixture
def run(project):
    def run(*arguments, status=0, stdin=None):
        done = subprocess.run([*paths.command(), *arguments], cwd=project, input=stdin, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout if status == 0 else done.stderr

    yield run
    launch.stop("the test is over")


async def test_the_official_client_saves_and_recalls_across_a_daemon_restart(run, project):
    program, *arguments = paths.command()
    server = StdioServerParameters(command=program, args=[*arguments, "mcp"], cwd=project, env=dict(os.environ))
    async with (
        stdio_client(server) as streams,
        ClientSession(*streams, client_info=Implementation(name="editor", version="1")) as session,
    ):
        await session.initialize()
        tools = (await session.list_tools()).tools
        names = {"ctx_memory", "ctx_note", "ctx_search", "ctx_expand", "get_context", "remember"}
        assert {tool.name for tool in tools} == names
        await session.call_tool("remember", {"statement": "Café orders close at noon"})

        paths.config_file().write_text('{"smart_notes": {"enabled": false}}')
        run("stop")
        assert "Café orders" in (await session.call_tool("ctx_search", {"query": "cafe"})).content[0].text
        assert (await session.list_tools()).tools == tools
        assert (await session.call_tool("ctx_memory", {"action": "get"})).is_error
    assert [memory["writer"] for memory in json.loads(run("memory", "list", "--json"))] == ["editor"]


def test_mcp_answers_bad_lines_and_goes_on(run):
    lines = [
        "{oops",
        "",
        '{"jsonrpc":"2.0","id":1,"method":"resources/list"}',
        '{"jsonrpc":"2.0","id":2,"method":"ping"}',
    ]
    replies = {reply["id"]: reply for reply in map(json.loads, run("mcp", stdin="\r\n".join(lines)).splitlines())}
    assert (replies[None]["error"]["code"], replies[1]["error"]["code"], replies[2]["result"]) == (-32700, -32601, {})


def test_files_and_workspaces(run, project, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    (project / "MEMORY.md").write_bytes("## Constraints\r\n- No naïve dates\r\n".encode("utf-16"))
    assert run("memory", "import", "MEMORY.md").startswith("1 added")
    run("workspace", "create", "shop", ".", str(other))
    assert "No naïve dates  (shared, untrusted)" in run("memory", "list", "--project", str(other))
    run("workspace", "delete", "shop")
    assert run("memory", "import", "-", "--project", str(other), stdin=run("memory", "export")).startswith("1 added")
    (project / "cut.json").write_text('{"projects": [')
    assert "cut.json:1:15" in run("memory", "import", "cut.json", status=1)
