import pytest

from tests.unit.dreamer.support import git, repository


@pytest.fixture
def starter(tmp_path):
    (tmp_path / "starter").mkdir()
    repository(tmp_path / "starter")
    git(tmp_path / "starter", "commit", "--allow-empty", "-m", "Second")
    return tmp_path / "starter"


@pytest.fixture
def clone(tmp_path, starter):
    """A copy of the starter, with these remotes in place of its own."""

    def clone(name, *options, source=starter, **remotes):
        git(tmp_path, "clone", *options, source, name)
        if remotes:
            git(tmp_path / name, "remote", "remove", "origin")
        for remote, url in remotes.items():
            if url:
                git(tmp_path / name, "remote", "add", remote, url)
        return tmp_path / name

    return clone
