"""Reading and changing the settings."""

from typing import Any

import msgspec

from magic_context.config import editing, keys
from magic_context.daemon import Client, Daemon
from magic_context.rpc.table import method
from magic_context.transcript.message import Json


class Where(msgspec.Struct):
    directory: str = ""


class NewValue(msgspec.Struct):
    key: str
    value: Any = None
    text: str | None = None  # in place of `value`: as a person typed it


@method("config.get")
async def get_config(daemon: Daemon, client: Client, params: Where) -> Json:
    """The `settings` in force, each with its value, `source` and description, the `files` read, and their `problems`.

    With `directory`, that project's file is overlaid. Secrets are masked. A value that holds `{env:…}` or `{file:…}`
    is under `reference`, and the text that it fetches is not shown.
    """
    resolved = daemon.config.resolve(params.directory)
    return {
        "settings": list(editing.describe(resolved).values()),
        "files": {who: str(each.path) for who, each in zip(("user", "project"), resolved.layers, strict=False)},
        "problems": resolved.problems,
    }


@method("config.set")
async def set_config(daemon: Daemon, client: Client, params: NewValue) -> Json:
    """Set a dotted key in the user's file, keeping its comments; null removes the key.

    `text` is a value as it would be written in the file, where a single text needs no quotes. Answers as `config.get`
    does, with whether the file `changed`, and the setting as it was `before`.
    """
    value = params.value if params.text is None else editing.typed(params.key, params.text)
    before = editing.describe(daemon.config.resolve()).get(keys.split(params.key))
    changed = editing.change({params.key: value})  # on the loop, so that two edits cannot overtake each other
    return await get_config(daemon, client, Where()) | {"changed": changed, "before": before}
