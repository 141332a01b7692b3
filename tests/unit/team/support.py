"""People with their own homes and clones of one bare repository. A process has one store, so they take turns."""

import contextlib
import os
import subprocess
from pathlib import Path
from unittest import mock

from magic_context.base import discovery
from magic_context.memory.team.folder import PLACE
from magic_context.server import app
from tests.conftest import Caller


def git(root, *arguments, check=True):
    done = subprocess.run(["git", "-C", str(root), *arguments], capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout.strip() if check else done


def commit(root):
    git(root, "add", "--all")
    git(root, "commit", "--allow-empty", "-qm", "Change memories")


def files(root):
    return {path.name: path.read_text() for path in Path(root, PLACE).glob("*.md")}


def file_with(root, text):
    (name,) = (name for name, content in files(root).items() if text in content)
    return Path(root, PLACE, name)


def change(root, old, new):
    path = file_with(root, old)
    path.write_text(path.read_text().replace(old, new))


def put(root, name, text):
    path = Path(root, PLACE, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def origin(base):
    git(base, "init", "-q", "--bare", "--template=", "-b", "main", "origin.git")
    git(base, "init", "-q", "--template=", "-b", "main", "starter")
    git(base / "starter", "-c", "user.name=x", "-c", "user.email=x@test", "commit", "--allow-empty", "-qm", "Start")
    git(base / "starter", "push", "-q", str(base / "origin.git"), "main")
    return base / "origin.git"


class Person:
    def __init__(self, remote, name):
        self.home = remote.parent / name
        self.root, self.caller = self.home / "shop", None
        self.home.mkdir()
        settings = f"[user]\nname = {name}\nemail = {name}@test\n[maintenance]\nauto = false\n[gc]\nauto = 0\n"
        (self.home / ".gitconfig").write_text(settings)
        git(self.home, "clone", "-q", "--template=", str(remote), "shop")

    @contextlib.asynccontextmanager
    async def turn(self):
        """A daemon with no background work, so that the test alone decides when a sync happens."""
        discovery.modules("magic_context.server.methods")
        with mock.patch.dict(os.environ, HOME=str(self.home), MAGIC_CONTEXT_HOME=str(self.home / "data")):
            self.caller = Caller(app.assemble())
            try:
                await self.caller.call("initialize", directory=str(self.root), name="agent")
                yield self
            finally:
                await self.caller.daemon.close()

    async def call(self, method, where=None, **params):
        return await self.caller.call(method, directory=str(where or self.root), **params)

    async def add(self, content, where=None, **params):
        return (await self.call("memory.add", where, content=content, **{"category": "CONSTRAINTS"} | params))["id"]

    async def sync(self, where=None, **params):
        return await self.call("sharing.sync", where, **params)

    async def memories(self, **filters):
        return (await self.call("memory.list", order="oldest", limit=10_000, **filters))["memories"]

    async def active(self):
        return sorted(memory["content"] for memory in await self.memories(status="active"))

    async def publish(self):
        await self.sync()
        commit(self.root)
        git(self.root, "pull", "-q", "--no-rebase", "--no-edit")
        git(self.root, "push", "-q")

    async def fetch(self):
        git(self.root, "pull", "-q", "--no-rebase", "--no-edit")
        return await self.sync()
