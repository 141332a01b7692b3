"""What we have learned about models."""

from msgspec import Struct

from magic_context.daemon import Client, Daemon
from magic_context.models.lessons import Fact, Learned
from magic_context.rpc.table import NoParams, method
from magic_context.transcript.message import Json


class Forget(Struct):
    model: str = ""  # provider/id, or the id alone
    fact: Fact | None = None


@method("models.lessons")
async def lessons(daemon: Daemon, client: Client, params: NoParams) -> Json:
    """The `lessons` in force: `model`, `fact`, `value`, a `text`, `until` when, and if config has `overruled` it."""
    return {"lessons": await daemon.get(Learned).listing()}


@method("models.forget")
async def forget(daemon: Daemon, client: Client, params: Forget) -> Json:
    """Clear lessons: of every model or every fact, where that is left out. Answers how many were `forgotten`."""
    return {"forgotten": await daemon.get(Learned).forget(params.model, params.fact)}
