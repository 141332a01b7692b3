"""Reading and changing the settings."""

from typing import Any

import msgspec

from magic_context.config import editing
from magic_context.daemon import Client, Daemon
from magic_context.rpc.table import method
from magic_context.transcript.message import Json


class Where(msgspec.Struct):
    directory: str = ""


class NewValue(msgspec.Struct):
    key: str
    value: Any = None


@method("config.get")
async def get_config(daemon: Daemon, client: Client, params: Where) -> Json:
    """The `settings` in force, each with its value, `source` and description, the `files` read, and their `problems`.

    With `directory`, that project's file is overlaid. Secrets are masked.
    """
    resolved = daemon.config.resolve(params.directory)
    return {
        "settings": list(editing.describe(resolved).values()),
        "files": {who: str(each.path) for who, each in zip(("user", "project"), resolved.layers, strict=False)},
        "problems": resolved.problems,
    }


@method("config.set")
async def set_config(daemon: Daemon, client: Client, params: NewValue) -> Json:
    """Set a dotted key in the user's file, keeping its comments; null removes the key. Answers as `config.get` does."""
    editing.change({params.key: params.value})  # on the loop, so that two edits cannot overtake each other
    return await get_config(daemon, client, Where())
