"""Settings for the daemon's own life and its use of the disk."""

from typing import Annotated

from magic_context.config.fields import Section, key


class DaemonSettings(Section, frozen=True):
    idle_exit_minutes: Annotated[float, key("Leave after this long with no client; 0 stays.", ge=0)] = 60


class Retention(Section, frozen=True):
    max_megabytes: Annotated[
        float, key("Past this much stored data, the sessions unused longest are deleted; 0 for no limit.", ge=0)
    ] = 5000
    days: Annotated[float, key("Delete sessions that were unused for this long; 0 keeps them.", ge=0)] = 0
