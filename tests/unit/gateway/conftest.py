"""A launch's gateway in this process, with the real daemon behind a real socket and a strict model in front."""

import asyncio
import os

import pytest

from magic_context import paths
from magic_context.server.channel import Channel
from tests.rig.script import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as model:
        model.system_messages = True
        yield model
    model.check()


@pytest.fixture
async def machine(daemon, project, monkeypatch):
    """The user is in the project, with none of this machine's addresses or proxies."""
    monkeypatch.chdir(project)
    for name in [name for name in os.environ if name.upper().endswith(("_PROXY", "_BASE_URL", "_GATEWAY"))]:
        monkeypatch.delenv(name)
    paths.socket().parent.mkdir(mode=0o700, exist_ok=True)
    server = await asyncio.start_unix_server(
        lambda reader, writer: daemon.spawn(Channel(daemon, reader, writer).serve(), "a client").done(), paths.socket()
    )
    yield
    server.close()
    paths.socket().unlink(missing_ok=True)
