"""`python -m tests.releases.record` keeps, at a release, what later versions must honour. It is never written again.

offered.txt     commands, settings, tools, methods, routes and public names
shims.json.gz   the TypeScript that `setup` installs, by adapter and path
stored.zip      a data folder with one long session, and in `host.json` what its host had sent and been told
"""

import asyncio
import gzip
import itertools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from magic_context import __version__, adapter, paths
from tests.releases import FOLDER
from tests.releases.offered import offered
from tests.unit.sessions.world import Host, World, filler, handoff

PYTHON = "/path/to/python"
SUMMARY = "It listed the tables, and found none missing."
WINDOW = 60_000


class Recording(Host):
    async def call(self, method, **params):
        if method == "session.prepare":
            self.prepared = self.__dict__.get("prepared", {}) | {k: v for k, v in params.items() if v is not None}
        return await super().call(method, **params)


async def work(host):
    """Leave one of each kind of stand-in in view, and return what the next request has to show."""
    await host.tool("ctx_memory", action="write", category="CONSTRAINTS", content="Amounts round half to even.")
    host.say("Mend the uploads.")
    await host.work(4)
    await host.step(("context", {"action": "molt", "input": handoff(host.world.project)}))
    host.say("Now the invoices.")
    await host.work(45, tokens=400)
    host.say("Here is the log:\n" + filler(200) * 400)
    await host.run(filler(200) * 400)

    versions = [filler(300) for _ in range(3)]
    await host.step(("read", {"path": "invoice.py"}, f"import decimal\n{versions[0]}"))
    for old, new in itertools.pairwise(versions):
        await host.step(("edit", {"path": "invoice.py", "oldText": old, "newText": new}, "Edited."))
    await host.work(4, tokens=1500)
    await host.command("ctx-flush")

    dropped, summarised, waiting, doomed = [await host.run(filler(300)) for _ in range(4)]
    request = await host.ask()
    tags = {call: request.tag_of(request.results[call][-40:]) for call in (dropped, doomed)}
    await host.step(
        ("ctx_reduce", {"drop": str(tags[dropped])}),
        ("context", {"action": "rebuild", "input": {"items": [{"tool_call_id": summarised, "summary": "It passed."}]}}),
    )
    await host.step(("bash", {"command": "test", "summarize": True}, filler(500)))
    await host.step(
        ("context", {"action": "summarize", "input": {"items": [{"tool_call_id": waiting, "summary": SUMMARY}]}})
    )
    await host.tool("ctx_memory", action="write", category="NAMING", content="Tables are named in the singular.")
    await host.step(("ctx_reduce", {"drop": str(tags[doomed])}))
    return {doomed: f"[dropped §{tags[doomed]}§]", waiting: SUMMARY}


async def record(target, scratch):
    world = World(scratch / "billing")
    world.project.mkdir()
    await world.start()
    (target / "offered.txt").write_text("\n".join(sorted(await offered(world.daemon))) + "\n")
    host = Recording(world, window=WINDOW)
    await host.connect()
    pending = await work(host)
    await world.stop()
    state = {
        "directory": str(world.project),
        "now": world.now,
        "request": host.prepared | {"session": host.session, "keep": 0, "held": 0, "messages": host.sent},
        "view": host.view,
        "unsent": host.messages[len(host.sent) :],
        "pending": pending,
    }
    (paths.data_dir() / "host.json").write_text(json.dumps(state))
    shutil.make_archive(target / "stored", "zip", paths.data_dir())

    shims = {}
    for each in adapter.installed():
        changes = each.installer.install([PYTHON, *paths.command()[1:]])
        shims[each.name] = {str(c.path.relative_to(Path.home())): c.text for c in changes if c.path.suffix == ".ts"}
    (target / "shims.json.gz").write_bytes(gzip.compress(json.dumps(shims).encode(), mtime=0))


def main():
    target = FOLDER / __version__
    if target.exists():
        sys.exit(f"{target} stands for what that version released. Raise the version first.")
    target.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.clear()
        os.environ |= {"HOME": scratch, "MAGIC_CONTEXT_HOME": f"{scratch}/data", "MAGIC_CONTEXT_SEMANTIC": "0"}
        asyncio.run(record(target, Path(scratch)))


if __name__ == "__main__":
    main()
