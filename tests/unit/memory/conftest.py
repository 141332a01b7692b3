import itertools
import json

import pytest

from magic_context import paths
from magic_context.server import app


class Clock:
    """Moves a second at each reading, so that saves have an order."""

    def __init__(self):
        self.start, self.ticks = 1_750_000_000.0, itertools.count()

    def __call__(self):
        return self.start + next(self.ticks)


@pytest.fixture
async def daemon(home):
    async with app.running(Clock()) as running:
        yield running


@pytest.fixture
async def agent(connect):
    return await connect(name="alice")


@pytest.fixture
async def neighbour(connect, tmp_path):
    """An agent in another project, whose folder has the same name."""
    (tmp_path / "elsewhere/project").mkdir(parents=True)
    return await connect(name="nina", directory=str(tmp_path / "elsewhere/project"))


@pytest.fixture
def configure(daemon):
    def configure(**settings):
        paths.config_file().write_text(json.dumps(settings))
        daemon.config.refresh()

    return configure
