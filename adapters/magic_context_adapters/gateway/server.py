"""The loopback server that stands between a host and its model. What the model sees is the daemon's decision."""

import asyncio
import hmac
import logging
import secrets
import weakref
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from aiohttp import WSServerHandshakeError, web

from magic_context_adapters.gateway import peers, relay
from magic_context_adapters.gateway.calls import Calls
from magic_context_adapters.gateway.conversation import CannotFit, Conversation
from magic_context_adapters.gateway.link import DEADLINE, Link
from magic_context_adapters.gateway.side_calls import Login
from magic_context_adapters.gateway.upstream import NO_ANSWER, Headers, Upstream, end_to_end
from magic_context_adapters.gateway.wire import Provider, Reply, Request, Route, Router, Wire

MAX_BODY = 256 * 2**20  # far above the provider's limit, because the host sends all that we hide
DIRECT = "/direct"  # below this nothing is rewritten: the upstream of a gateway that is started inside this one
_MOST_ATTEMPTS = 8  # the daemon stops asking for another well before this
_CONVERSATIONS = 32  # how many are kept in memory; one that comes back is sent to the daemon again

log = logging.getLogger(__name__)

Door = Callable[[web.Request, bytes], Awaitable[web.Response]]
StandIn = Callable[[Mapping[str, str], Request, Route], Awaitable[web.Response | None]]


@dataclass(frozen=True)
class _Turn:
    """A request that is part of a conversation."""

    conversation: Conversation
    request: Request
    route: Route


@dataclass(frozen=True)
class _Post:
    """A request on one of our wires, as the client sent it."""

    wire: Wire
    upstream: Upstream
    target: str  # the path and the query
    headers: Headers
    body: bytes


class Gateway:
    def __init__(self, link: Link, providers: Sequence[Provider], router: Router) -> None:
        self.url, self.link = "", link
        self.doors: dict[str, Door] = {}  # paths that we answer ourselves
        self.stand_in: StandIn | None = None  # may answer a turn in the model's place
        self.only_own_user = False  # for a host that cannot keep our address secret
        self.calls = Calls()
        self._own_connections: weakref.WeakSet[object] = weakref.WeakSet()
        self._providers = sorted(providers, key=lambda provider: provider.path, reverse=True)  # the longest first
        self._router = router
        self._prefix = f"/{secrets.token_hex(16)}"
        self._conversations: dict[str, Conversation] = {}
        self._reports: set[asyncio.Task[bool]] = set()
        application = web.Application(client_max_size=MAX_BODY)
        application.router.add_route("*", "/{path:.*}", self._serve)
        self._runner = web.AppRunner(
            application,
            handler_cancellation=True,
            access_log=None,
            shutdown_timeout=1,
            max_field_size=65536,
            read_bufsize=2**22,
        )

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._port = self._runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self._port}{self._prefix}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        await self.settle()

    def knows(self, session: str) -> bool:
        return session in self._conversations

    def directory_of(self, session: str) -> str:
        """Empty for the launch's own."""
        return self._conversations[session].directory if self.knows(session) else ""

    async def settle(self) -> None:
        """Wait until the daemon has heard how the requests so far went."""
        if self._reports:
            await asyncio.wait(self._reports, timeout=DEADLINE)

    def refusal(self, status: int, message: str) -> web.Response:
        """Every wire's clients find the message at error.message."""
        return relay.refusal(self._providers[-1].wires[0], status, message)

    async def _serve(self, client: web.Request) -> web.StreamResponse:
        if client.host not in (f"127.0.0.1:{self._port}", f"localhost:{self._port}") or "Origin" in client.headers:
            return self.refusal(403, "the gateway serves programs on this machine only, and no web page.")
        if self.only_own_user and self._is_another_users(client):
            return self.refusal(403, "the gateway serves only the user who started it.")
        prefix, target = client.raw_path[: len(self._prefix)], client.raw_path[len(self._prefix) :] or "/"
        known = hmac.compare_digest(prefix.encode(errors="replace"), self._prefix.encode())
        if not known or not target.startswith("/") or ".." in client.path.split("/"):
            return self.refusal(404, "there is no gateway at this path. Use the base URL of this launch.")
        try:
            if (client.content_length or 0) > MAX_BODY:
                raise web.HTTPRequestEntityTooLarge(MAX_BODY, 0)
            body = await client.read()
        except web.HTTPRequestEntityTooLarge:
            return self.refusal(413, f"the request is over {MAX_BODY // 2**20} MB. Run /compact, or start afresh.")
        if door := self.doors.get(target.partition("?")[0]):
            return await door(client, body)
        return await self._forward(client, target, body)

    def _is_another_users(self, client: web.Request) -> bool:
        if (connection := client.transport) and connection not in self._own_connections:
            if peers.is_another_users(connection.get_extra_info("peername")[1], self._port):
                return True
            self._own_connections.add(connection)
        return False

    async def _forward(self, client: web.Request, target: str, body: bytes) -> web.StreamResponse:
        direct = target.startswith(f"{DIRECT}/")
        target = target.removeprefix(DIRECT) if direct else target
        provider = next((each for each in self._providers if target.startswith(f"{each.path}/")), None)
        if provider is None:
            return self.refusal(404, "there is no provider at this path. Use the base URL of this launch.")
        target, upstream = "/" + target.removeprefix(provider.path).lstrip("/"), provider.upstream(client.headers)
        headers = end_to_end(client.headers.items())
        wire = next((each for each in provider.wires if each.path == target.partition("?")[0]), None)
        if wire and client.method == "POST" and not direct:
            return await self._exchange(client, _Post(wire, upstream, target, headers, body))
        is_websocket = client.headers.get("Upgrade", "").lower() == "websocket"
        if is_websocket and wire and wire.refuses_websocket:
            return relay.refusal(wire, 426, "the gateway takes this request over plain HTTP.")
        try:
            if is_websocket:
                return await relay.websocket(client, await upstream.open_websocket(target, headers))
            async with await upstream.send(client.method, target, headers, body) as response:
                return await relay.untouched(client, response)
        except WSServerHandshakeError as error:
            return self.refusal(max(error.status, 400), f"{upstream.name} would not open a websocket.")
        except NO_ANSWER as error:
            return self.refusal(502, upstream.explain(error))

    async def _exchange(self, client: web.Request, post: _Post) -> web.StreamResponse:
        turn, answer = self._turn(client, post), relay.Answer(client, post.wire)
        own = await self.stand_in(client.headers, turn.request, turn.route) if turn and self.stand_in else None
        if own is not None:
            return own
        try:
            for _ in range(_MOST_ATTEMPTS):
                if not await self._attempt(post, turn, answer):
                    break
        except CannotFit as error:
            answer.hold(relay.refusal(post.wire, 400, str(error)))
        except NO_ANSWER as error:
            answer.hold(relay.refusal(post.wire, 502, post.upstream.explain(error)))
            self._report_break(turn, post.wire.reply())
        return await answer.finish()

    def _turn(self, client: web.Request, post: _Post) -> _Turn | None:
        others = reversed(self._conversations.values())
        recent = (other.latest for other in others if other.latest and other.wire is post.wire)
        try:
            request = post.wire.request(post.body, post.headers, recent)
            if not (route := self._router(client.headers, request)):
                return None
            request.offer(self.link.welcome["tools"])
            return _Turn(self._conversation(post.wire, route), request, route)
        except Exception as error:  # the provider is the judge of what is a request
            log.warning("the gateway passed on a request that it could not read", exc_info=error)
            return None

    def _conversation(self, wire: Wire, route: Route) -> Conversation:
        key, subagent = route.session, bool(route.parent)
        if subagent and not (route.advances or self.knows(key)):
            key, subagent = route.parent, False  # an agent that has taken no turn can only share its parent's history
        conversation = self._conversations.pop(key, None)
        if conversation is None or conversation.wire is not wire:
            conversation = Conversation(self.link, wire, key, subagent)
        self._conversations[key], conversation.directory = conversation, route.directory
        if len(self._conversations) > _CONVERSATIONS:
            # There are many subagents, and a main conversation is idle while they work.
            oldest = min(list(self._conversations.values())[:-1], key=lambda other: not other.subagent)
            del self._conversations[oldest.key]
        return conversation

    async def _rewrite(self, post: _Post, turn: _Turn) -> bytes | None:
        try:
            if not turn.route.advances:
                return await turn.conversation.peek(turn.request)
            self.calls.close(turn.conversation.key)
            key = post.wire.side_call_headers(post.headers)
            login = Login(post.wire, post.upstream, post.target, turn.request.model, key)
            await self.link.lend(turn.conversation.key, login)
            return await turn.conversation.prepare(turn.request, turn.route.window)
        except CannotFit:
            raise
        except Exception as error:
            log.warning("the gateway passed on a request that it could not rewrite", exc_info=error)
            return None

    async def _attempt(self, post: _Post, turn: _Turn | None, answer: relay.Answer) -> bool:
        """Send the request upstream once. True if it failed unseen, and another attempt would mend it."""
        outgoing = (turn and await self._rewrite(post, turn)) or post.body
        reply, reported = post.wire.reply(), False

        def observe() -> None:
            nonlocal reported
            if turn:
                for call, tool in reply.calls.items():
                    self.calls.note(call, tool, turn.conversation.key)
                if turn.route.advances and reply.finished and not reported:
                    reported = True
                    self._report_later(turn.conversation, reply)

        # Leaving this block early, as when the client hangs up, closes the connection and so cancels the request.
        async with await post.upstream.send("POST", post.target, post.headers, outgoing) as response:
            await answer.take(response, reply, observe)
        if reply.error and answer.is_withheld and turn:
            if turn.request.mend(reply.error):
                return True
            if turn.route.advances:
                return await turn.conversation.finish(reply, may_repeat=True)
            if len(outgoing) > len(post.body) and reply.status in (200, 400, 413):
                await self._attempt(post, None, answer)  # the host may have cut its own request down to what fits
            return False
        observe()
        if not reply.finished and reply.status == 200:
            self._report_break(turn, reply)
        return False

    def _report_break(self, turn: _Turn | None, reply: Reply) -> None:
        if turn and turn.route.advances:
            reply.error = "The connection broke off."
            self._report_later(turn.conversation, reply)

    def _report_later(self, conversation: Conversation, reply: Reply) -> None:
        self._reports.add(task := asyncio.create_task(conversation.finish(reply)))
        task.add_done_callback(self._reports.discard)
