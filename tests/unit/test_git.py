from magic_context import git
from tests.unit.dreamer.support import repository


def test_a_daemon_started_from_a_git_hook_still_tells_repositories_apart(project, tmp_path, monkeypatch):
    (other := tmp_path / "other").mkdir()
    repository(project)
    repository(other)
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    assert git.ask(str(project), "rev-parse", "--absolute-git-dir").strip() == str(project.resolve() / ".git")
