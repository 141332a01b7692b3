from dataclasses import dataclass

from magic_context.daemon import Client


@dataclass(frozen=True)
class Command:
    name: str
    description: str


def commands(client: Client) -> list[Command]:
    return []
