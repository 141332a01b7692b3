"""Model calls that we make ourselves: text in, text out, through a host or the user's endpoint."""

import asyncio
import logging
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from magic_context.base.secrets import mask
from magic_context.daemon import Client, Daemon, Service
from magic_context.errors import UserError
from magic_context.models import endpoint, pricing, spending
from magic_context.models.attempts import Backoff, Completion, Miss, hint_in_text
from magic_context.models.failures import Failures
from magic_context.planner.situation import Terms
from magic_context.store.tables.spending import SideCallRow
from magic_context.transcript import tokens
from magic_context.transcript.message import Json, Usage
from magic_context.transcript.text import clean, shorten

__all__ = ["Completion", "Failed", "Interrupted", "SideCall", "SideCalls", "Unavailable"]

log = logging.getLogger(__name__)

_NO_MODEL = "No model is at hand. Open {}, or set side_calls.endpoint in your own magic-context.jsonc."
_ROUNDS = 3
REASONING_TOKENS = 6000  # room beside the answer: many models reason unasked, and providers count that as output
_MARGIN = 1.25  # a provider may count more tokens in a prompt than we do
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)
_PASSING = re.compile(r"\b(?:408|429|5\d\d)\b|overloaded|rate.?limit", re.IGNORECASE)


class Unavailable(UserError):
    """No call was made: there is no model at hand, or the day's cap is reached. Work should wait."""

    def __init__(self, why: str, until: float | None = None) -> None:
        super().__init__(why)
        self.until = until  # when waiting alone will have helped


class Failed(UserError):
    """Every model that was tried failed or timed out."""


class Interrupted(Failed):
    """No model is at fault: the host left, or the provider asked us to wait."""

    def __init__(self, why: str, until: float | None) -> None:
        super().__init__(why)
        self.until = until


@dataclass(frozen=True)
class SideCall:
    purpose: str
    project: str
    system: str
    prompt: str
    max_tokens: int  # of the answer
    timeout: float  # for each attempt
    models: tuple[str | None, ...] = (None,)  # provider/id, tried in order; None is the endpoint's, then the host's own
    client: Client | None = None  # the host to ask; a session's text goes to no other
    session: int | None = None
    session_key: str | None = None
    directory: str = ""  # outside a session, a host that is open here comes first
    host: str = ""  # outside a session, the one kind of host that may see the text
    patience: float = 0  # seconds that may be slept between attempts
    run: int | None = None
    reasoning_tokens: int = REASONING_TOKENS


@dataclass(frozen=True)
class _Route:
    client: Client | None  # None is the endpoint
    model: str | None

    def __str__(self) -> str:
        return f"{self.model or 'the model'} through {self.client.name if self.client else 'the endpoint'}"


class SideCalls(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._backoffs: defaultdict[_Route, Backoff] = defaultdict(Backoff)
        self.terms: dict[int, Terms] = {}  # of each session's model, in whose tokens the ledger keeps its calls' costs

    async def run(self) -> None:
        seen = self.daemon.versions["config"]
        while True:
            seen = await self.daemon.wait("config", seen)
            self._backoffs.clear()  # the edit may have mended an address or a key

    async def spending(self) -> spending.Spending:
        cap = self.daemon.config.get().side_calls.daily_tokens
        return await self.daemon.store.read(spending.today, self.daemon.clock(), cap)

    async def status(self) -> Json:
        today = await self.spending()
        return {"side_calls": today, "attention": [spending.notice(today.cap)] if today.reached and today.cap else []}

    async def complete(self, call: SideCall) -> Completion:
        routes = self._routes(call)
        if not routes:
            raise Unavailable(_NO_MODEL.format(call.host or "a host"))
        size = await asyncio.to_thread(tokens.estimate, call.system + call.prompt)
        misses: dict[_Route, Miss] = {}
        patience = call.patience
        for round_ in range(1, _ROUNDS + 1):
            for route in routes:
                if not self._rest(route):
                    try:
                        return await self._attempt(call, route, size)
                    except Miss as miss:
                        misses[route] = miss
                        self._backoffs[route].fail(miss, self.daemon.clock())
            routes = [route for route in routes if route not in misses or misses[route].passing]
            pause = min((self._rest(route) or 1 for route in routes), default=None)
            if pause is None or pause > patience or round_ == _ROUNDS:
                break
            patience -= pause
            await asyncio.sleep(pause)
        if misses:
            raise self._failure(misses)
        soonest = min(routes, key=self._rest)
        why = f"Asking {soonest} is put off after a failure: {self._backoffs[soonest].why}"
        raise Unavailable(why, self.daemon.clock() + self._rest(soonest))

    def _failure(self, misses: dict[_Route, Miss]) -> Failed:
        why = " ".join(f"Asking {route} failed: {miss}" for route, miss in misses.items())
        if waits := [self._rest(route) for route, miss in misses.items() if miss.wait is not None]:
            return Interrupted(why, self.daemon.clock() + min(waits))
        return Interrupted(why, None) if any(miss.left for miss in misses.values()) else Failed(why)

    def _rest(self, route: _Route) -> float:
        return self._backoffs[route].remaining(self.daemon.clock()) if route in self._backoffs else 0

    def _host(self, call: SideCall) -> Client | None:
        able = [client for client in reversed(self.daemon.clients) if client.peer and client.side_calls]
        if call.client in able and call.host in ("", call.client.host):
            return call.client
        if call.session is None and call.session_key is None:
            able = [client for client in able if call.host in ("", client.host)]
            return max(able, key=lambda client: Path(client.directory).is_relative_to(call.directory), default=None)
        # Another process of the same host may use another provider. Only the same one, reconnected, will do.
        own = call.client
        return next((c for c in able if own and own.pid and (c.host, c.pid) == (own.host, own.pid)), None)

    def _routes(self, call: SideCall) -> list[_Route]:
        host, server = self._host(call), self.daemon.config.get().side_calls.endpoint
        served = [_Route(None, model) for model in (server.model, *server.fallback_models) if server.url]
        routes = []
        for model in call.models:
            routes += (served if model is None else []) + ([_Route(host, model)] if host else [])
        return list(dict.fromkeys(routes + served))

    async def _attempt(self, call: SideCall, route: _Route, size: int) -> Completion:
        row = SideCallRow(time=self.daemon.clock(), purpose=call.purpose, project=call.project, session=call.session)
        row.model, row.run, row.ok, row.input, row.output = route.model or "", call.run, False, 0, 0
        most = call.max_tokens + call.reasoning_tokens
        row.reserved = int(size * _MARGIN) + most
        await self._reserve(row)
        failures = self.daemon.get(Failures)
        # Unless we hear otherwise, the prompt was read and the model wrote all that it might.
        row.input, row.reserved, row.estimated = size, most, True
        usage, prices = Usage(input=size), None
        try:
            done = await self._ask(call, route)
            row.estimated = not (done.usage.prompt > 0 and done.usage.output > 0)
            usage = done.usage if done.usage.prompt > 0 else replace(done.usage, input=size, cache_read=0)
            if usage.output <= 0:
                usage = replace(usage, output=await asyncio.to_thread(tokens.estimate, done.text))
            row.model, row.input, row.output = clean(done.model) or row.model, usage.prompt, usage.output
            row.reserved, prices = 0, done.prices
            text = _THINKING.sub("", clean(done.text))
            if not text.strip():
                spent = "It spent all its tokens on reasoning. Choose a model that reasons less."
                raise Miss(spent if done.truncated else "Its answer was empty.", billed=True)
            row.ok = True
            self._backoffs.pop(route, None)
            await failures.side_call_worked(str(route))
            return replace(done, text=text, model=row.model, usage=usage)
        except Miss as miss:
            await failures.side_call_failed(call.purpose, call.session, str(route), route.model or "", miss)
            if not miss.billed:
                row.input = row.reserved = 0
            raise
        finally:
            if row.input and (terms := self.terms.get(call.session or 0)):
                row.cost, row.dollars = pricing.side_call_cost(usage, terms, prices), terms.dollars
            await self.daemon.store.write(row.save)

    async def _reserve(self, row: SideCallRow) -> None:
        cap = self.daemon.config.get().side_calls.daily_tokens
        if not cap:
            raise Unavailable("side_calls.daily_tokens is 0, which allows no model calls.")
        if await self.daemon.store.write(spending.reserve, row, cap):
            return
        heard = any(client.peer and client.host for client in self.daemon.clients)
        if heard and await self.daemon.store.write(spending.first_telling, row.time, cap):
            self.daemon.tell(spending.notice(cap))
        raise Unavailable(spending.notice(cap), spending.midnight(row.time, 1))

    async def _ask(self, call: SideCall, route: _Route) -> Completion:
        # The session's own model has seen the text as it is. One that the user named may be another vendor's.
        prompt = await asyncio.to_thread(mask, call.prompt) if route.model else call.prompt
        try:
            async with asyncio.timeout(call.timeout):
                if route.client and route.client.peer:
                    params = {"model": route.model, "session": call.session_key, "max_tokens": call.max_tokens}
                    params |= {"reasoning_tokens": call.reasoning_tokens, "system": call.system, "prompt": prompt}
                    return msgspec.convert(await route.client.peer.request("model.complete", params), Completion)
                server, now = self.daemon.config.get().side_calls.endpoint, self.daemon.clock()
                limits = (call.max_tokens + call.reasoning_tokens, call.max_tokens)
                return await endpoint.complete(server, route.model or "", call.system, prompt, limits, now)
        except TimeoutError as error:
            raise Miss(f"It did not answer within {call.timeout:g} s.", billed=True) from error
        except ConnectionError as error:
            raise Miss("The host left.", billed=True, left=True) from error
        except msgspec.ValidationError as error:
            raise Miss(f"The host's answer is malformed: {error}.", billed=True) from error
        except UserError as error:
            said = shorten(clean(str(error)), 300)
            wait = hint_in_text(said)
            raise Miss(said, passing=wait is not None or bool(_PASSING.search(said)), wait=wait) from error
