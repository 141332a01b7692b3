import pytest

from tests.unit.team.support import Person, origin


@pytest.fixture
def remote(tmp_path):
    return origin(tmp_path)


@pytest.fixture
def second(remote):
    return Person(remote, "Second")


@pytest.fixture
def first(remote):
    return Person(remote, "First")


@pytest.fixture
async def sharer(first):
    """One person at work, who has shared and pushed one memory."""
    async with first.turn():
        await first.add("port 80")
        await first.call("sharing.start")
        await first.publish()
        yield first
