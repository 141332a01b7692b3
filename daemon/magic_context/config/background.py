"""Settings for work in the background and the models that it calls."""

from datetime import datetime
from typing import Annotated, Literal

from cronsim import CronSim, CronSimError

from magic_context.config.fields import Section, key


class Timing(Section, frozen=True):
    schedule: Annotated[str | None, key('Cron expression in local time. "" never; unset for the default.')] = None
    token_budget: Annotated[int, key("Most tokens that one run may spend. The rest waits.", ge=1000)] = 300_000

    def __post_init__(self) -> None:
        try:
            if self.schedule:
                if len(self.schedule.split()) > 5:  # the library would take the first for seconds
                    raise CronSimError("Too many fields")
                CronSim(self.schedule, datetime(2000, 1, 1))
        except CronSimError as error:
            raise ValueError(
                f'{self.schedule!r} is not a cron expression ({error}). Write five fields, as in "0 3 * * *"'
            ) from error


class Tasks(Section, frozen=True, rename="kebab"):
    evaluate_smart_notes: Timing = Timing()
    verify: Timing = Timing()
    curate: Timing = Timing()
    promote_primers: Timing = Timing()
    refresh_primers: Timing = Timing()


class GitHub(Section, frozen=True):
    api_url: Annotated[str, key("The API that GitHub checks ask.", pattern="^https?://")] = "https://api.github.com"
    token: Annotated[str | None, key("For private repositories and a higher rate limit.", secret=True)] = None


class Dreamer(Section, frozen=True):
    disable: Annotated[bool, key("Stop all upkeep. New smart notes are then refused.")] = False
    model: Annotated[str | None, key("provider/id of a host's model. Unset: the endpoint, else the host's own.")] = None
    fallback_models: Annotated[tuple[str, ...], key("Models to try, in order, when that one fails.")] = ()
    timeout_ms: Annotated[int, key("How long one model call may take.", ge=100)] = 180_000
    quiet_seconds: Annotated[float, key("Scheduled work waits until sessions are this long silent.", ge=0)] = 10
    allow_hosts: Annotated[tuple[str, ...], key("Private hosts that web checks may ask, as host or host:port.")] = ()
    github: GitHub = GitHub()
    tasks: Tasks = Tasks()


class Endpoint(Section, frozen=True):
    url: Annotated[str | None, key("Base address of a model server, such as http://localhost:11434/v1.")] = None
    api: Annotated[Literal["openai", "anthropic"], key("The wire format that it speaks.")] = "openai"
    api_key: Annotated[str | None, key("Its key, if it needs one.", secret=True)] = None
    model: Annotated[str | None, key("The model to ask for, as the server names it.")] = None
    fallback_models: Annotated[tuple[str, ...], key("Its other models to try, in order.")] = ()

    def __post_init__(self) -> None:
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError("The endpoint's url must start with http:// or https://")
        if self.url and not self.model:
            raise ValueError("An endpoint needs a model. Add the name that the server knows it by")


class SideCalls(Section, frozen=True):
    daily_tokens: Annotated[
        int, key("Cap on the tokens of all our own model calls in one day; 0 allows none.", ge=0)
    ] = 10_000_000
    endpoint: Endpoint = Endpoint()
