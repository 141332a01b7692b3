"""Which changed settings are waiting for a host to restart."""

import functools

from msgspec.structs import asdict

from magic_context.config import keys, layer
from magic_context.config.settings import Settings, Switches


@functools.cache
def _key_of_switch() -> dict[str, str]:
    """Found by flipping each key, so that `Switches.of` stays the only place that pairs them."""
    usual = asdict(Switches.of(Settings()))
    found: dict[str, str] = {}
    for name, key in keys.every().items():
        if key.has("restart"):
            flipped = asdict(Switches.of(layer.build({name: not key.default})))
            found |= {switch: ".".join(name) for switch in usual if flipped[switch] != usual[switch]}
    return found


def restart_pending(settings: Settings, frozen: Switches) -> list[str]:
    """The keys whose present value differs from the one that a host process started with."""
    now, then = asdict(Switches.of(settings)), asdict(frozen)
    return [key for switch, key in _key_of_switch().items() if now[switch] != then[switch]]
