import pytest

from tests.unit.sessions.world import World


@pytest.fixture
async def world(project):
    world = World(project)
    await world.start()
    yield world
    await world.stop()
