"""MCP's revision 2026-07-28, which has no handshake, with the official client."""

import json
import os

import pytest
from mcp import Client, StdioServerParameters, stdio_client
from mcp.types import Implementation

from magic_context import paths
from magic_context.rpc import client, launch, mcp


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["2026-07-28", "auto"])
async def test_a_client_of_the_stateless_revision_is_served_under_its_own_name(project, mode):
    program, *arguments = paths.command()
    server = StdioServerParameters(command=program, args=[*arguments, "mcp"], cwd=project, env=dict(os.environ))
    try:
        async with Client(stdio_client(server), mode=mode, client_info=Implementation(name="ed", version="1")) as ed:
            assert ed.protocol_version == "2026-07-28"
            assert "remember" in [tool.name for tool in (await ed.list_tools()).tools]
            assert not (await ed.call_tool("remember", {"statement": "Orders close at noon"})).is_error
            assert (await ed.call_tool("ctx_memory", {"action": "get"})).is_error
            assert mode != "auto" or "get_context" in ed.instructions
        assert '"writer": "ed"' in json.dumps(client.call("memory.list", {"directory": str(project)}))
    finally:
        launch.stop("the test is over")


async def test_an_unknown_revision_is_answered_with_those_that_we_know():
    params = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": params}
    error = json.loads(await mcp.answer(json.dumps(request), None))["error"]
    assert (error["code"], error["data"]) == (-32022, {"requested": "2099-01-01", "supported": list(mcp.REVISIONS)})
