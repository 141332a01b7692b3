from msgspec import Struct


class Compartment(Struct, frozen=True):
    """What stands for the messages from `start` to `end` once they have left the view."""

    start: int
    end: int
    title: str
    summary: str
    by_code: bool = False
