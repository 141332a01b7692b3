"""Embeds what is stored in the background, and queries on demand. Whatever fails, keyword search goes on."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass, field

from magic_context.base import secrets
from magic_context.config.search import DEFAULT_MODEL, Embedding
from magic_context.daemon import Daemon, Service, Topic
from magic_context.errors import UserError
from magic_context.search import backlog, documents, embedders, passages
from magic_context.search.embedders import Embedder
from magic_context.search.vectors import Meaning, Sketches, Vector
from magic_context.transcript.message import Json

log = logging.getLogger(__name__)

PATIENCE = 5.0  # seconds that a search waits for the model
_FIRST_RETRY, _LAST_RETRY = 15.0, 900.0
_BARS = {DEFAULT_MODEL: 0.5, "sentence-transformers/all-MiniLM-L6-v2": 0.5}


@dataclass
class _Model:
    embedder: Embedder
    settings: Embedding
    dimensions: int
    sketches: Sketches = field(default_factory=Sketches)
    last_query: tuple[str, Vector | None] = ("", None)  # a search of every project asks the same of each

    async def embed(self, texts: list[str], prefix: str) -> list[Vector | None]:
        if self.embedder.remote:
            texts = await asyncio.to_thread(lambda: list(map(secrets.mask, texts)))
        found = await self.embedder.embed([prefix + text[: 2 * passages.SIZE] for text in texts])
        if any(vector and len(vector) != self.dimensions for vector in found):
            raise UserError("the model's vectors changed in size. Everything will be embedded again")
        return found


class Embeddings(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._model: _Model | None = None
        self._failure = ""
        self._failed_under: Embedding | None = None
        self._due, self._settled = asyncio.Event(), asyncio.Event()  # there may be work; a load has ended either way
        self._wanted = False  # by a search, so load the model even if there is nothing to embed
        self._busy = False
        self._documents_seen = self._pruned = -1  # versions of the topic "memory"

    @property
    def _settings(self) -> Embedding:
        return self.daemon.config.get().embedding

    @property
    def bar(self) -> float | None:
        return _BARS.get(self._settings.model or DEFAULT_MODEL)

    def wake(self) -> None:
        self._due.set()

    def keeps_alive(self) -> bool:
        return self._busy

    async def understand(self, query: str, texts: list[str]) -> tuple[Meaning | None, str]:
        """The query's meaning, or else why it is not to be had. Newly saved `texts` are embedded on the way."""
        settings = self._settings
        if embedders.provider(settings) == "off" or not query.strip():
            return None, ""
        if not (self._model and self._model.settings == settings):
            self._wanted = True
            self.wake()
            self._settled.clear()
            # A model that has failed is retried, but hardly waited for.
            await _wait(self._settled, PATIENCE / (10 if self._failed_under == settings else 1))
        if (model := self._model) and model.settings == settings:
            try:
                async with asyncio.timeout(PATIENCE):
                    asked, vector = model.last_query
                    if asked != query:
                        (vector,) = await model.embed([query], settings.query_instruction)
                        model.last_query = query, vector
                    if missing := await self.daemon.store.read(backlog.unembedded, texts):
                        await self._embed_documents(model, missing[: backlog.BATCH])
                if vector:
                    return Meaning(vector, model.sketches), ""
                return None, "Keyword search only: the embedding model refused this query."
            except Exception as error:
                self._fail(error, settings)
        cause = self._failure if self._failed_under == settings else "the embedding model is still loading"
        return None, f"Keyword search only: {cause}."

    def _fail(self, error: Exception, settings: Embedding) -> None:
        if isinstance(error, UserError):
            failure = str(error)
        elif isinstance(error, TimeoutError):
            failure = f"the embedding model did not answer within {PATIENCE:g} s"
        else:
            failure = f"the embedding model failed with {type(error).__name__}. Check embedding.model"
        if failure != self._failure:
            log.warning("embedding failed: %s", failure)
        self._model, self._failure, self._failed_under = None, failure, settings

    async def _follow(self, topic: Topic) -> None:
        seen = self.daemon.versions[topic]
        while True:
            seen = await self.daemon.wait(topic, seen)
            self.wake()

    async def run(self) -> None:
        topics: tuple[Topic, ...] = ("memory", "config")
        for topic in topics:
            self.daemon.spawn(self._follow(topic), f"embeddings follow {topic}")
        retry: float | None = None
        while True:
            self._due.clear()
            settings = self._settings
            try:
                await self._work(settings)
                retry = None
            except Exception as error:
                self._fail(error, settings)
                retry = min(2 * retry, _LAST_RETRY) if retry else _FIRST_RETRY
            self._busy = False
            if self._failed_under == settings:
                self._wanted = False
                self._settled.set()
            await _wait(self._due, retry)

    async def _work(self, settings: Embedding) -> None:
        store = self.daemon.store
        if self._pruned != (version := self.daemon.versions["memory"]):
            while outdated := await store.read(backlog.outdated):
                await store.write(backlog.delete_documents, outdated)
            self._pruned = version
        if embedders.provider(settings) == "off":
            self._model, self._failure, self._failed_under = None, "", None
            return
        memory = self.daemon.config.get().memory.enabled  # if not, notes are embedded when a search meets them
        while self._settings == settings:
            model = self._model if self._model and self._model.settings == settings else None
            if not model:
                if not (self._wanted or await store.read(backlog.anything, _key(settings), memory)):
                    return
                model = await self._load(settings)
            self._busy = True
            if memory and self._documents_seen != (version := self.daemon.versions["memory"]):
                await self._follow_documents(model)
                self._documents_seen = version
            batch = await store.read(backlog.next_passages, model.embedder.remote)
            if not batch:
                return
            found = await model.embed([text for _, text in batch], settings.document_prefix)
            await store.write(backlog.save_passages, [id for id, _ in batch], found)
        self.wake()

    async def _load(self, settings: Embedding) -> _Model:
        self._model = None
        embedder = await embedders.load(settings)
        (probe,) = await embedder.embed([embedders.PROBE])
        assert probe
        while not await self.daemon.store.write(backlog.adopt, f"{_key(settings)}{embedder.name} {len(probe)}"):
            pass
        self._model = _Model(embedder, settings, len(probe))
        self._failure, self._failed_under, self._wanted, self._documents_seen = "", None, False, -1
        self._settled.set()
        return self._model

    async def _follow_documents(self, model: _Model) -> None:
        store = self.daemon.store
        missing = await store.read(lambda: backlog.unembedded(documents.texts()))
        for at in range(0, len(missing), backlog.BATCH):
            await self._embed_documents(model, missing[at : at + backlog.BATCH])

    async def _embed_documents(self, model: _Model, texts: list[str]) -> None:
        found = await model.embed(texts, model.settings.document_prefix)
        if model is self._model:
            await self.daemon.store.write(backlog.save_documents, texts, found)

    async def status(self) -> Json:
        settings = self._settings
        provider = embedders.provider(settings)
        if provider == "off":
            return {"embeddings": {"provider": provider}}
        done, waiting = await self.daemon.store.read(backlog.progress, _key(settings))
        facts = {"provider": provider, "model": settings.model or DEFAULT_MODEL, "embedded": done, "waiting": waiting}
        if self._failed_under == settings:
            attention = f"Search uses keywords only: {self._failure}."
            return {"embeddings": facts | {"error": self._failure}, "attention": [attention]}
        return {"embeddings": facts}


async def _wait(event: asyncio.Event, seconds: float | None) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


def _key(settings: Embedding) -> str:
    """How the name of the stored vectors' model begins, if they were made under these settings."""
    return f"{embedders.provider(settings)}|{settings.endpoint}|{settings.model}|{settings.document_prefix}|"
