"""A value that a person types means what it would mean in the file, or is refused."""

import pytest

from magic_context import paths
from magic_context.errors import UserError
from tests.conftest import Caller
from tests.rig.sandbox import write

COMMENTED = """{
  "exclude_projects": [
    // clients
    "~/a", // under contract
    "{file:~/secret}",
    "~/c" /* for now */
  ]
}
"""


@pytest.fixture
def user(daemon, home):
    write(home / "secret", "hunter2\n")
    return Caller(daemon)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ('["~/a", "~/b",]', ("~/a", "~/b")),
        ('[\r\n  "~/a", // mine\r\n]', ("~/a",)),
        (" ~/My Projects ", ("~/My Projects",)),
        ('"~/a, b"', ("~/a, b",)),
        ("{file:~/secret}", ("hunter2",)),
        ("", ()),
    ],
)
async def test_a_list_is_read_as_in_the_file(daemon, user, text, meant):
    await user.call("config.set", key="exclude_projects", value=["~/old"])
    await user.call("config.set", key="exclude_projects", text=text)
    assert daemon.config.get().exclude_projects == meant


@pytest.mark.parametrize(
    ("key", "text"),
    [
        *(("exclude_projects", text) for text in ("['~/a']", "~/a, ~/b", "~/a ~/b", "[~/a]", '"~/a", "~/b"', "“~/a”")),
        ("historian.model", "'a/b'"),
        ("historian.model", '["a/b"]'),
        ("dreamer.tasks.curate.schedule", "0 3 * * * *"),
    ],
)
async def test_what_the_file_would_not_take_is_refused(user, key, text):
    with pytest.raises(UserError, match=r"was (not )?changed"):
        await user.call("config.set", key=key, text=text)
    assert not paths.config_file().exists()


@pytest.mark.parametrize("text", ["0012", "12345", "1e5", "true", "http://localhost:1/v1"])
async def test_a_text_needs_no_quotes_whatever_it_looks_like(daemon, user, text):
    await user.call("config.set", key="embedding.api_key", text=text)
    assert daemon.config.get().embedding.api_key == text


@pytest.mark.parametrize(
    "new", [["~/a", "{file:~/secret}", "~/c", "~/d"], ["{file:~/secret}"], ["~/c", "~/new", "~/a"], []]
)
async def test_the_comments_in_a_list_stay(daemon, user, new):
    file = write(paths.config_file(), COMMENTED)
    done = await user.call("config.set", key="exclude_projects", value=new)
    assert done["changed"] and done["settings"][0]["value"] == new
    assert all(comment in file.read_text() for comment in ("// clients", "// under contract", "/* for now */"))


async def test_a_reference_is_shown_and_saved_as_it_is_written(user):
    file = write(paths.config_file(), COMMENTED)
    shown = (await user.call("config.get"))["settings"][0]["value"]
    assert not (await user.call("config.set", key="exclude_projects", value=shown))["changed"]
    assert file.read_text() == COMMENTED
    write(file, COMMENTED + "a typo")
    assert "hunter2" not in str(await user.call("config.get"))
