import asyncio

from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.conformance.support import on_hosts, rebuilds
from tests.rig.host import drivers
from tests.rig.sandbox import COMMAND
from tests.rig.script import ScriptedModel, call

RULE = "Releases are cut from the marzipan branch."
REPLY = "The staging database is called quokka."


async def search_over_mcp(sandbox, query):
    server = StdioServerParameters(command=COMMAND, args=["mcp"], env=sandbox.env, cwd=sandbox.project)
    with (sandbox.root / "mcp.txt").open("w") as errors:
        async with stdio_client(server, errors) as streams, ClientSession(*streams) as session:
            await session.initialize()
            return (await session.call_tool("ctx_search", {"query": query, "sources": ["memory"]})).content[0].text


def write(content):
    return call("ctx_memory", action="write", category="CONSTRAINTS", content=content)


@on_hosts()
def test_a_memory_reaches_another_running_host_without_a_rebuild(host, model, sandbox):
    other_driver = drivers()["omp" if host.name == "pi" else "pi"]
    with ScriptedModel() as other_model, other_driver(sandbox, other_model) as other:
        other.setup()
        other.start()
        other.turn("Hello.")

        host.start()
        host.turn("Remember how we release.", write(RULE))
        assert RULE in other.turn("Anything new?", write(REPLY))[0].text
        (request,) = host.turn("Anything new?")
        assert REPLY in request.text and f"[CONSTRAINTS] {RULE}" not in request.text  # its own is not echoed
        told = [(event["notifyType"], event["message"]) for event in other.shown("notify")]
        assert told == [("info", f'Remembered: #2 "{REPLY}"')]
        assert not rebuilds(other_model.requests)
        assert not rebuilds(model.requests)
        other_model.check()

    assert RULE in asyncio.run(search_over_mcp(sandbox, "marzipan"))
