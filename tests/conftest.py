import pytest

from magic_context.daemon import Client
from magic_context.rpc.table import dispatch
from magic_context.server import app
from tests.rig.sandbox import Sandbox


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the real HOME or data."""
    hosts = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "OPENCODE_CONFIG_DIR", "OPENCODE_DB")
    hosts += ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "ZDOTDIR")
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "MAGIC_CONTEXT_DISABLE", *hosts):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MAGIC_CONTEXT_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("MAGIC_CONTEXT_SEMANTIC", "0")
    return tmp_path / "home"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
async def daemon(home):
    """The real daemon, in this process."""
    async with app.running() as running:
        yield running


@pytest.fixture
def sandbox(tmp_path):
    with Sandbox(tmp_path) as sandbox:
        yield sandbox


class Caller:
    """A client of the in-process daemon."""

    def __init__(self, daemon, peer=None):
        self.daemon, self.client, self.hello = daemon, Client(peer), {}
        daemon.clients.append(self.client)

    async def call(self, method, /, **params):
        return await dispatch(self.daemon, self.client, method, params)

    async def tool(self, name, /, **arguments):
        return (await self.call("tool.call", name=name, arguments=arguments))["text"]


@pytest.fixture
def connect(daemon, project):
    async def connect(peer=None, **hello):
        caller = Caller(daemon, peer)
        caller.hello = await caller.call("initialize", **{"directory": str(project), "name": "test"} | hello)
        return caller

    return connect
