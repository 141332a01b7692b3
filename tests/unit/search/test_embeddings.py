"""Embeddings, against an endpoint on loopback whose model knows a few topics."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from magic_context.search import embeddings
from magic_context.search.embeddings import Embeddings
from magic_context.transcript.message import Message, Part

TOPICS = [("car", "vehicle"), ("soup", "dinner"), ("rain", "weather")]
KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


class Endpoint:
    def __init__(self):
        self.seen, self.answer, self.url, self.keys = [], None, "", set()
        self.batch_waits, self.batches_pass = asyncio.Event(), asyncio.Event()
        self.batches_pass.set()

    async def handle(self, request):
        self.last, body = request, await request.json()
        self.keys.add(request.headers.get("Authorization"))
        if self.answer:
            return await self.answer()
        if len(body["input"]) > 1:
            self.batch_waits.set()
            await self.batches_pass.wait()
        if any("poison" in text for text in body["input"]):
            return web.Response(status=400)
        self.seen += [(body["model"], text) for text in body["input"]]
        topics = TOPICS[::-1] if body["model"] == "second" else TOPICS
        vectors = [[float(any(word in text for word in topic)) for topic in topics] + [0.1] for text in body["input"]]
        data = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]
        return web.json_response({"data": data[::-1]})


@pytest.fixture
async def endpoint(configure):
    endpoint, app = Endpoint(), web.Application()
    app.router.add_post("/v1/embeddings", endpoint.handle)
    async with TestServer(app) as server:
        endpoint.url = str(server.make_url("/v1"))
        configure(embedding={"endpoint": endpoint.url, "model": "first", "api_key": "fake"})
        yield endpoint


async def settled(history):
    await history.search("anything")
    async with asyncio.timeout(20):
        while (status := (await history.daemon.get(Embeddings).status())["embeddings"])["waiting"] or "error" in status:
            await asyncio.sleep(0.01)
    return status


async def test_an_azure_address_keeps_its_query_and_gets_its_key(history, endpoint, configure):
    configure(embedding={"endpoint": f"{endpoint.url}?api-version=2024-10-21", "model": "first", "api_key": "fake"})
    assert (await history.search("vehicle")).semantic
    assert (endpoint.last.path_qs, endpoint.last.headers["api-key"]) == (
        "/v1/embeddings?api-version=2024-10-21",
        "fake",
    )


async def test_a_message_is_found_by_its_meaning_and_status_counts_it(history, endpoint):
    for text in ("the car broke down", "the soup is hot", "more rain"):
        await history.add(text)
    assert await settled(history) == {"provider": "openai-compatible", "model": "first", "embedded": 3, "waiting": 0}
    results = await history.search("vehicle")
    assert results.semantic and not results.notice
    assert [(hit.text, list(hit.why), hit.matched) for hit in results.hits] == [
        ("the car broke down", ["meaning", "substance"], True)
    ]
    assert endpoint.keys == {"Bearer fake"}
    assert not history.daemon.get(Embeddings).keeps_alive()


async def test_a_memory_is_found_by_its_meaning_as_soon_as_it_is_saved(connect, endpoint):
    agent = await connect()
    await agent.tool("ctx_memory", action="write", category="NAMING", content="The soup is called borscht.")
    assert "borscht" in await agent.tool("ctx_search", query="dinner")


async def test_a_change_of_model_embeds_everything_again(history, endpoint, configure):
    await history.add("the car broke down")
    await history.add("more rain")
    await settled(history)
    configure(embedding={"endpoint": endpoint.url, "model": "second"})
    await settled(history)
    assert ("second", "more rain") in endpoint.seen
    assert await history.texts("vehicle") == ["the car broke down"]
    assert endpoint.seen.count(("first", "more rain")) == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda: asyncio.sleep(0, web.Response(status=401)), "HTTP 401. Check embedding.api_key"),
        (lambda: asyncio.sleep(0, web.Response(status=500)), "HTTP 500"),
        (lambda: asyncio.sleep(0, web.Response(text="<html>")), "not a list of embeddings"),
        (lambda: asyncio.sleep(60), "did not answer"),
    ],
)
async def test_a_failure_falls_back_to_keywords_says_so_and_passes(history, endpoint, monkeypatch, answer, cause):
    await history.add("the car broke down")
    await settled(history)
    endpoint.answer = answer
    with monkeypatch.context() as patch:
        patch.setattr(embeddings, "PATIENCE", 0.1 if cause == "did not answer" else 20)
        results = await history.search("car")
    assert [hit.text for hit in results.hits] == ["the car broke down"]
    assert not results.semantic and cause in results.notice
    assert cause in (await history.daemon.get(Embeddings).status())["attention"][0]
    endpoint.answer = None
    await settled(history)
    assert await history.texts("vehicle") == ["the car broke down"]


async def test_a_backlog_holds_up_no_request_and_leaves_the_daemon_idle(history, endpoint, connect, monkeypatch):
    daemon = history.daemon
    endpoint.batches_pass.clear()
    await history.add(*(f"the car, take {n}" for n in range(200)))
    await history.search("car")
    await asyncio.wait_for(endpoint.batch_waits.wait(), 20)
    host = await connect(host="pi")
    await host.call("session.prepare", session="live", messages=[{"role": "user", "content": "a zebra"}])
    assert (await history.texts("zebra"))[0] == "a zebra"
    assert (await daemon.get(Embeddings).status())["embeddings"]["waiting"] >= 200

    endpoint.batches_pass.set()
    await settled(history)
    async with asyncio.timeout(20):
        while daemon.get(Embeddings).keeps_alive():
            await asyncio.sleep(0.01)
    sent, writes = len(endpoint.seen), []
    monkeypatch.setattr(daemon.store, "write", lambda *work: writes.append(work))
    await asyncio.sleep(0.2)
    assert (len(endpoint.seen), writes, daemon.get(Embeddings).keeps_alive()) == (sent, [], False)


async def test_one_refused_text_does_not_hold_up_the_rest(history, endpoint):
    await history.add("poison", "the car broke down")
    assert (await settled(history))["embedded"] == 1


async def test_no_credential_reaches_the_endpoint(history, endpoint):
    for lead in range(1100, 1200, 20):  # some of these lie across the end of a passage
        await history.add(Message("tool", (Part("result", "." * lead + f"={KEY}=" + "." * 200, "1", "bash"),)))
    await settled(history)
    await history.search(f"who leaked {KEY}")
    sent = "".join(text for _, text in endpoint.seen)
    assert "who leaked" in sent and "....." in sent
    assert KEY[:8] not in sent and KEY[-8:] not in sent


async def test_switched_off_no_model_is_called(history, endpoint, configure):
    configure(embedding={"provider": "off", "endpoint": endpoint.url, "model": "first"})
    await history.add("the car broke down")
    results = await history.search("car")
    assert results.hits and not results.semantic and not results.notice
    assert not endpoint.keys


async def test_a_missing_folder_is_named(history, configure, tmp_path):
    pytest.importorskip("tokenizers")
    configure(embedding={"model": str(tmp_path / "absent")})
    await history.search("car")
    async with asyncio.timeout(20):
        while "absent does not exist" not in (await history.search("car")).notice:
            await asyncio.sleep(0.01)
    assert "attention" in await history.daemon.get(Embeddings).status()
