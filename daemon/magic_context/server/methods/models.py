"""What we have learned about models, and whether the hosts know those that the settings name."""

from msgspec import Struct

from magic_context.daemon import Client, Daemon
from magic_context.models.failures import Failures
from magic_context.models.lessons import Fact, Learned
from magic_context.models.names import Names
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


@method("models.check")
async def check(daemon: Daemon, client: Client, params: NoParams) -> Json:
    """Ask the open hosts about the models in the settings. Answers the `failures` that stand: `text` and `remedy`."""
    await daemon.get(Names).check()
    return {"failures": daemon.get(Failures).listing()}
