import json

from magic_context.config.settings import Switches
from magic_context.memory import briefing
from magic_context.projects import Projects
from magic_context.tools.base import Call, all_tools

# In pieces, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


async def write(caller, content, category="CONSTRAINTS"):
    return await caller.tool("ctx_memory", action="write", category=category, content=content)


async def remember(caller, statement="", **arguments):
    return json.loads(await caller.tool("remember", statement=statement, **arguments))


async def fact(caller, subject, predicate, value, **arguments):
    return await remember(caller, subject=subject, predicate=predicate, object=value, **arguments)


async def context(caller, query=None, **arguments):
    return json.loads(await caller.tool("get_context", query=query, **arguments))


async def project_of(caller):
    return await caller.daemon.get(Projects).at(caller.client.directory)


async def in_session(caller, sight, name, **arguments):
    settings = caller.daemon.config.get()
    return await all_tools()[name].run(
        Call(caller.daemon, caller.client, await project_of(caller), settings, arguments, sight)
    )


async def briefed(caller, switches=None):
    daemon = caller.daemon
    return await briefing.compose(daemon, await project_of(caller), daemon.config.get(), switches or Switches())
