"""Settings for work in the background and the models that it calls."""

from typing import Annotated

from magic_context.config.fields import Section, key


class Dreamer(Section, frozen=True):
    disable: Annotated[bool, key("Stop all scheduled upkeep. New smart notes are then refused.")] = False


class SideCalls(Section, frozen=True):
    pass
