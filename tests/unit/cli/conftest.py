import asyncio

import pytest
from click.testing import CliRunner

from magic_context import paths
from magic_context.cli.main import cli
from magic_context.rpc import launch
from magic_context.server.channel import Channel
from magic_context.server.lifetime import Lifetime


@pytest.fixture
async def run(daemon, project, monkeypatch, tmp_path):
    """The command line in a thread, with no host on PATH, talking to the daemon in this process."""
    monkeypatch.chdir(project)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(launch, "stop", lambda reason: False)
    daemon.get(Lifetime)

    async def run(*arguments, status=0):
        result = await asyncio.to_thread(CliRunner().invoke, cli, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def accept(reader, writer):
        daemon.spawn(Channel(daemon, reader, writer).serve(), "a client")

    paths.socket().parent.mkdir(mode=0o700, exist_ok=True)
    server = await asyncio.start_unix_server(accept, paths.socket())
    yield run
    server.close()
    paths.socket().unlink(missing_ok=True)
