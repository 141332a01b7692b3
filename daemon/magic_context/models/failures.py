"""Failed model calls that the user should hear of, each with its remedy, until a later call succeeds.

They are kept in a small file, so that `config check` can read them with no daemon. Like the log, it holds our own
words only: a provider's error may quote the conversation.
"""

import asyncio
import contextlib
import logging
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from magic_context import paths, textfile
from magic_context.config.settings import Settings
from magic_context.daemon import Daemon, Service
from magic_context.errors import UserError
from magic_context.models import refusals
from magic_context.models.attempts import Miss
from magic_context.models.refusals import Kind
from magic_context.transcript.message import Json

log = logging.getLogger(__name__)

_SHOWN_FOR = 86_400  # seconds; a session or a model that nobody has used since is no longer news
_MOST = 20
_SMALLER = "Send the prompt again. If that fails too, run the host's /compact, or choose a model that accepts more."
REMEDIES = {
    Kind.TOKENS: _SMALLER,
    Kind.BYTES: _SMALLER,
    Kind.IMAGES: _SMALLER,
    Kind.IMAGE: "Send the prompt again, with a smaller copy of the image.",
    Kind.REASONING: "Send the prompt again. If that fails too, set `reasoning` for this model under `models`.",
    Kind.UNEXPLAINED: "The host shows the provider's own words. Send the prompt again, or choose another model.",
    Kind.LOGIN: "Log in to the provider again in the host, or check the API key.",
    Kind.QUOTA: "Check the account's credit and usage limits with the provider.",
    Kind.RATE: "Wait a while, and try again.",
    Kind.MODEL: "Check the model's name against the host's list of models.",
    Kind.POLICY: "The provider's filter stopped it. Take back the last prompt, or word it differently.",
    Kind.SERVER: "The fault is the provider's. Try again later.",
    Kind.CONNECTION: "Check the network and the provider's address, and try again.",
}
_MET_BY_SIDE_CALLS_TOO = (Kind.LOGIN, Kind.QUOTA, Kind.SERVER, Kind.CONNECTION)  # with the same remedy


class Failure(Struct, frozen=True):
    text: str
    remedy: str
    time: float
    session: int | None = None
    setting: str = ""  # the config key that is at fault, if one is
    model: str = ""  # as that key names it

    def holds(self, settings: Settings, now: float) -> bool:
        """One that a setting caused is over once the setting has changed."""
        if self.model:
            return self.model in settings.named_models()
        return 0 <= now - self.time < _SHOWN_FOR


def _stored() -> dict[str, Failure]:
    try:
        return msgspec.json.decode(paths.failures().read_bytes(), type=dict[str, Failure])
    except (OSError, msgspec.DecodeError):
        return {}


def correct(setting: str) -> str:
    named = "the name that the server knows" if "endpoint" in setting else "provider/id, as the host lists it"
    return f"Correct `{setting}`: it takes {named}."


def _standing(failures: Iterable[Failure], settings: Settings, now: float) -> list[Failure]:
    malformed = [
        Failure(f"`{setting}` names {name}, without its provider.", correct(setting), now, None, setting, name)
        for name, setting in settings.host_models().items()
        if "/" not in name
    ]
    return malformed + [failure for failure in failures if failure.holds(settings, now)]


def caused_by_settings(settings: Settings, now: float) -> list[Failure]:
    """For a process that is not the daemon."""
    return [failure for failure in _standing(_stored().values(), settings, now) if failure.setting]


class Failures(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._by_subject = _stored()
        self._saving = asyncio.Lock()

    async def add(self, subject: str, failure: Failure) -> None:
        """It takes the place of an earlier one with the same subject."""
        others = [pair for pair in self._by_subject.items() if pair[0] != subject]
        self._by_subject = dict([*others, (subject, failure)][-_MOST:])
        await self._save()

    async def clear(self, subject: str) -> None:
        if self._by_subject.pop(subject, None):
            await self._save()

    async def _save(self) -> None:
        async with self._saving:
            text = msgspec.json.encode(self._by_subject).decode()
            with contextlib.suppress(UserError):  # a full disk is reported once, by the store
                await asyncio.to_thread(textfile.write_text, paths.failures(), text, mode=0o600)

    def about(self, subject: str) -> Failure | None:
        return self._by_subject.get(subject)

    def listing(self) -> list[Failure]:
        return _standing(self._by_subject.values(), self.daemon.config.get(), self.daemon.clock())

    async def status(self) -> Json:
        failures = self.listing()
        return {"failures": failures, "attention": [f"{each.text} {each.remedy}" for each in failures]}

    async def side_call_failed(self, purpose: str, session: int | None, route: str, model: str, miss: Miss) -> None:
        refusal = refusals.read(miss.why)
        cause = miss.why if miss.billed else f"{refusal}."  # those that were billed are in our own words
        log.warning("side call failed session=%s purpose=%s route=%r cause=%r", session, purpose, route, cause)
        if miss.left:
            return
        setting = self.daemon.config.get().named_models().get(model, "")
        chosen_by = setting or ("historian.model" if session else "dreamer.model")
        remedy = f"If it goes on, choose another model with `{chosen_by}`."
        if refusal.kind == Kind.MODEL and setting:
            remedy = correct(setting)
        elif refusal.kind in _MET_BY_SIDE_CALLS_TOO and not miss.billed:
            remedy = f"{REMEDIES[refusal.kind]} {remedy}"
        where = f" in session {session}" if session else ""
        text = f"A {purpose} call to {route} failed{where}: {cause}"
        failure = Failure(text, remedy, self.daemon.clock(), session, chosen_by, model if setting else "")
        await self.add(f"side call {route}", failure)

    async def side_call_worked(self, route: str) -> None:
        await self.clear(f"side call {route}")
