"""The window that Codex gives each model. Its requests do not say."""

import contextlib
import subprocess
from collections.abc import Sequence
from pathlib import Path

import msgspec

from magic_context_adapters.codex.host_settings import HostSettings, home
from magic_context_adapters.codex.names import COMPACTS_AT

_UNLISTED = 272_000  # what it assumes of a model that it does not know


class _Model(msgspec.Struct):
    slug: str
    context_window: int | None = None
    max_context_window: int | None = None


class _Catalogue(msgspec.Struct):
    models: list[_Model]


class Windows:
    def __init__(self, program: Sequence[str], settings: HostSettings) -> None:
        self._settings = settings
        self._models: dict[str, _Model] = {}
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            asked = [*program, "debug", "models", "--bundled"]
            self._read(subprocess.run(asked, stdin=subprocess.DEVNULL, capture_output=True, timeout=20).stdout)
        catalogue = Path(str(settings.get("model_catalog_json") or "models_cache.json")).expanduser()
        with contextlib.suppress(OSError):
            self._read((home() / catalogue).read_bytes())

    def _read(self, data: bytes) -> None:
        with contextlib.suppress(msgspec.DecodeError):
            self._models |= {model.slug: model for model in msgspec.json.decode(data, type=_Catalogue).models}

    def of(self, model: str) -> int:
        slug = max((slug for slug in self._models if model.rpartition("/")[2].startswith(slug)), key=len, default="")
        listed = self._models.get(slug, _Model(""))
        window = listed.context_window or _UNLISTED
        if isinstance(chosen := self._settings.get("model_context_window"), int):
            window = min(chosen, listed.max_context_window or chosen)
        if isinstance(limit := self._settings.get("model_auto_compact_token_limit"), int):
            window = min(window, round(limit / COMPACTS_AT))
        return window
