"""The real local model, by name and from a folder."""

import asyncio
import json
import shutil

import pytest

from magic_context import paths
from magic_context.search.embedders import extra_installed
from magic_context.search.embeddings import Embeddings
from tests.rig.programs import CACHE, require

pytestmark = pytest.mark.slow

MODELS = CACHE / "models"
MEMORIES = ["Customer records live in PostgreSQL.", "Indent with four spaces.", "Invoices are emailed on Fridays."]


async def first_hit(agent, query):
    async with asyncio.timeout(300):
        while not (results := await agent.call("search.query", query=query))["semantic"]:
            assert "still loading" in results["notice"]
    return results["hits"][0]


async def test_a_memory_is_found_without_a_word_in_common(daemon, connect, monkeypatch, tmp_path):
    require(extra_installed(), "the semantic extra")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(MODELS))
    monkeypatch.delenv("MAGIC_CONTEXT_SEMANTIC")
    agent = await connect()
    for content in MEMORIES:
        await agent.tool("ctx_memory", action="write", category="ARCHITECTURE", content=content)
    hit = await first_hit(agent, "which database do we use")
    assert hit["text"] == MEMORIES[0] and "words" not in hit["why"]
    assert (await daemon.get(Embeddings).status())["embeddings"]["provider"] == "local"

    shutil.copytree(next(MODELS.glob("models--Xenova--all-MiniLM-L6-v2/snapshots/*")), tmp_path / "model")
    paths.config_file().write_text(json.dumps({"embedding": {"model": str(tmp_path / "model")}}))
    assert (await first_hit(agent, "when is billing sent out"))["text"] == MEMORIES[2]
