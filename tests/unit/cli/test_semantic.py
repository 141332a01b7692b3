"""What `setup` says and does about the semantic extra."""

import sys

import pytest

from magic_context.cli import screen, semantic
from magic_context.search import embedders


@pytest.fixture(autouse=True)
def without_the_extra(monkeypatch):
    monkeypatch.delenv("MAGIC_CONTEXT_SEMANTIC")
    monkeypatch.setattr(embedders, "extra_installed", lambda: False)


async def test_setup_says_what_would_be_downloaded_and_yes_installs_nothing(run):
    said = " ".join((await run("setup", "--yes")).split())
    assert "all-MiniLM-L6-v2 (23 MB) from Hugging Face" in said and "To do that:" in said and "'onnxruntime>=" in said


@pytest.mark.parametrize("status", [0, 1])
def test_it_is_installed_when_the_user_agrees_and_a_failure_is_told(monkeypatch, tmp_path, status):
    installer = f"open({str(tmp_path / 'ran')!r}, 'w'); raise SystemExit({status})"
    monkeypatch.setattr(semantic, "_install_command", lambda: [sys.executable, "-c", installer])
    monkeypatch.setattr(screen, "agreed", lambda *_, **__: True)
    assert ["was not installed" in error for error in semantic.offer(False)] == [True] * status
    assert (tmp_path / "ran").exists()
