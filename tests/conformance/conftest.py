import pytest

from tests.rig.host import drivers
from tests.rig.script import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model
    model.check()


@pytest.fixture
def host(request, sandbox, model):
    """Wired by `setup`, and not started yet."""
    name, wire = request.param
    with drivers()[name](sandbox, model, wire) as host:
        host.setup()
        yield host
