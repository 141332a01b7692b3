"""The two sources of embeddings: a local ONNX model, and an OpenAI-compatible endpoint."""

import asyncio
import concurrent.futures
import importlib.util
import json
import math
import os
import threading
from pathlib import Path
from typing import Any, Protocol

from magic_context import paths
from magic_context.config.search import DEFAULT_MODEL, Embedding
from magic_context.errors import UserError
from magic_context.search.vectors import Vector, unit

_EXTRA = ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_TOKENS = 256
_TIMEOUT = 60
PROBE = "hello"  # a text that any model takes


class Embedder(Protocol):
    name: str  # changes whenever the vectors would
    remote: bool  # texts leave this process

    async def embed(self, texts: list[str]) -> list[Vector | None]:
        """None for a text that the model will not take. Raises UserError when it takes none at all."""


def extra_installed() -> bool:
    return all(importlib.util.find_spec(module) for module in _EXTRA)


def provider(settings: Embedding) -> str:
    if settings.provider != "auto":
        return settings.provider
    if settings.endpoint:
        return "openai-compatible"
    wanted = settings.model or (os.environ.get("MAGIC_CONTEXT_SEMANTIC") != "0" and extra_installed())
    return "local" if wanted else "off"


def _download(model: str) -> Path:
    """The model's folder. Once it is complete, the network is not asked again."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(model, "tokenizer.json"), str):
        folder = Path(cached).parent
        if any((folder / name).is_file() for name in _WEIGHTS):
            return folder

    def fetch(name: str) -> bool:
        try:
            return bool(hf_hub_download(model, name))
        except OSError:  # a file that the model lacks; mirrors do not agree on how to say so
            return False

    folder = Path(hf_hub_download(model, "tokenizer.json")).parent
    fetch(_POOLING)
    any(fetch(name) for name in _WEIGHTS)
    return folder


def _folder(model: str) -> Path:
    path = paths.config_file().parent / Path(model).expanduser()
    if path.is_dir():
        return path
    if model.startswith(("/", ".", "~")):
        raise UserError(f"the folder {path} does not exist. Correct embedding.model")
    try:
        return _download(model)
    except Exception as error:  # the hub's client raises its own errors, and those of its HTTP library
        raise UserError(
            f"{model} could not be downloaded from Hugging Face ({type(error).__name__}). Check the name and "
            "the network, or set embedding.model to a folder"
        ) from error


class Local:
    remote = False

    def __init__(self, model: str) -> None:
        if not extra_installed():
            raise UserError("local embeddings need the extra. Install again from your clone, as '.[semantic]'")
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        folder = _folder(model)
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        if not weights or not (folder / "tokenizer.json").is_file():
            raise UserError(f"{model} lacks tokenizer.json or onnx/model.onnx. Choose an ONNX export of the model")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # it is background work on a machine that is busy with other things
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self._truncation = Truncation(_TOKENS)
        pooling = json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).is_file() else {}
        self._first_token = bool(pooling.get("pooling_mode_cls_token"))
        self.name = f"{weights} {weights.stat().st_size} {weights.stat().st_mtime:.0f}"

    def _one(self, text: str) -> Vector:
        # One at a time: in a quantised model a vector would depend on the rest of its batch, and padding is waste.
        import numpy

        ids = numpy.array([self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids], numpy.int64)
        known = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        output = self._session.run(None, {each.name: known[each.name] for each in self._session.get_inputs()})[0][0]
        if output.ndim > 1:
            output = output[0] if self._first_token else output.mean(axis=0)
        return unit(output.tolist())

    async def embed(self, texts: list[str]) -> list[Vector | None]:
        return [await asyncio.to_thread(self._one, text) for text in texts]


class Endpoint:
    remote = True

    def __init__(self, settings: Embedding) -> None:
        if not (settings.endpoint and settings.model):
            raise UserError("an endpoint needs both embedding.endpoint and embedding.model. Set them")
        self._settings = settings
        base, mark, query = settings.endpoint.partition("?")
        self._url = f"{base.rstrip('/').removesuffix('/embeddings')}/embeddings{mark}{query}"
        self.name = f"{settings.model} at {self._url}"

    async def _post(self, texts: list[str]) -> tuple[int, bytes]:
        import aiohttp

        headers = {"Authorization": f"Bearer {self._settings.api_key}"} if self._settings.api_key else {}
        if headers and "api-version=" in self._url:  # Azure takes a bearer for a token of Entra ID, and not for a key
            headers["api-key"] = self._settings.api_key
        body = {"model": self._settings.model, "input": texts}
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_TIMEOUT), trust_env=True) as session,
                session.post(self._url, json=body, headers=headers, allow_redirects=False) as response,
            ):
                return response.status, await response.read()
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise UserError(f"the endpoint did not answer ({type(error).__name__}). Check embedding.endpoint") from None

    async def embed(self, texts: list[str]) -> list[Vector | None]:
        status, body = await self._post(texts)
        # One text that it dislikes must not hold up the rest for ever. Some servers answer 500 to a long one.
        if status in (400, 413, 422, 500) and texts != [PROBE]:
            await self.embed([PROBE])  # raises if the fault is not in the texts
            return [(await self.embed([text]))[0] for text in texts] if len(texts) > 1 else [None]
        if status != 200:
            setting = {400: "model", 401: "api_key", 403: "api_key", 404: "model"}.get(status, "endpoint")
            raise UserError(f"the endpoint answered HTTP {status}. Check embedding.{setting}")
        try:
            items: list[Any] = sorted(json.loads(body)["data"], key=lambda item: item.get("index", 0))
            vectors = [unit(item["embedding"]) for item in items]
        except (ValueError, LookupError, TypeError, AttributeError):
            vectors = []
        if len(vectors) != len(texts) or not all(vector and math.isfinite(sum(vector)) for vector in vectors):
            raise UserError("the endpoint's answer is not a list of embeddings. Check embedding.endpoint")
        return list(vectors)


async def load(settings: Embedding) -> Embedder:
    if provider(settings) != "local":
        return Endpoint(settings)
    loaded: concurrent.futures.Future[Embedder] = concurrent.futures.Future()
    loaded.set_running_or_notify_cancel()

    def work() -> None:
        try:
            loaded.set_result(Local(settings.model or DEFAULT_MODEL))
        except Exception as error:
            loaded.set_exception(error)

    # Not the loop's executor: the daemon could not stop until a download had ended.
    threading.Thread(target=work, name="embedding-model", daemon=True).start()
    return await asyncio.wrap_future(loaded)
