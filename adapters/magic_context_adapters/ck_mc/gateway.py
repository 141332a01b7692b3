"""The loopback server that stands between a host and its model. What the model sees is the daemon's decision."""

import asyncio
import hmac
import logging
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Self

from aiohttp import web

from magic_context_adapters.ck_mc import relay
from magic_context_adapters.ck_mc.anthropic.reply import Reply
from magic_context_adapters.ck_mc.anthropic.request import Request, asked_window
from magic_context_adapters.ck_mc.calls import Calls
from magic_context_adapters.ck_mc.conversation import CannotFit, Conversation
from magic_context_adapters.ck_mc.link import DEADLINE, Link
from magic_context_adapters.ck_mc.names import session_key
from magic_context_adapters.ck_mc.routing import Route, route
from magic_context_adapters.ck_mc.upstream import NO_ANSWER, Upstream, end_to_end

MAX_BODY = 256 * 2**20  # far above the provider's limit, because the host sends all that we hide
DIRECT = "/direct"  # below this nothing is rewritten: the upstream of a gateway that is started inside this one
_CONVERSATIONS = 32  # how many are kept in memory; one that comes back is sent to the daemon again

log = logging.getLogger(__name__)

Door = Callable[[web.Request, bytes], Awaitable[web.Response]]


@dataclass(frozen=True)
class _Turn:
    """A request that is part of a conversation."""

    conversation: Conversation
    request: Request
    advances: bool


class Gateway:
    def __init__(self, link: Link, upstream: Upstream, *, any_client: bool = False, window: int = 0) -> None:
        self.url = ""
        self.doors: dict[str, Door] = {}  # paths that we answer ourselves
        self.calls = Calls()
        self._link, self._upstream, self._any_client, self._window = link, upstream, any_client, window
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

    async def settle(self) -> None:
        """Wait until the daemon has heard how the requests so far went."""
        if self._reports:
            await asyncio.wait(self._reports, timeout=DEADLINE)

    async def _serve(self, client: web.Request) -> web.StreamResponse:
        if client.host not in (f"127.0.0.1:{self._port}", f"localhost:{self._port}") or "Origin" in client.headers:
            return relay.refusal(403, "the gateway serves programs on this machine only, and no web page.")
        prefix, target = client.raw_path[: len(self._prefix)], client.raw_path[len(self._prefix) :] or "/"
        known = hmac.compare_digest(prefix.encode(errors="replace"), self._prefix.encode())
        if not known or not target.startswith("/") or ".." in client.path.split("/"):
            return relay.refusal(404, "there is no gateway at this path. Use the ANTHROPIC_BASE_URL of this launch.")
        try:
            if (client.content_length or 0) > MAX_BODY:
                raise web.HTTPRequestEntityTooLarge(MAX_BODY, 0)
            body = await client.read()
        except web.HTTPRequestEntityTooLarge:
            return relay.refusal(413, f"the request is over {MAX_BODY // 2**20} MB. Run /compact, or start afresh.")
        path = target.partition("?")[0]
        if path in self.doors:
            return await self.doors[path](client, body)
        turn = self._turn(client, body) if (client.method, path) == ("POST", "/v1/messages") else None
        try:
            return await self._forward(client, target.removeprefix(DIRECT + "/").lstrip("/"), body, turn)
        except CannotFit as error:
            return relay.refusal(400, str(error))
        except NO_ANSWER as error:
            return relay.refusal(502, self._upstream.explain(error))

    def _turn(self, client: web.Request, body: bytes) -> _Turn | None:
        try:
            request = Request(body, (each.latest for each in reversed(self._conversations.values()) if each.latest))
            if not (found := route(client.headers, request, self._any_client)):
                return None
            request.offer(self._link.welcome["tools"])
            return _Turn(self._conversation(found), request, found.advances)
        except Exception as error:  # the provider is the judge of what is a request
            log.warning("the gateway passed on a request that it could not read", exc_info=error)
            return None

    def _conversation(self, found: Route) -> Conversation:
        key = session_key(found.session, found.agent)
        if not (found.advances or self.knows(key)):
            key = found.session  # an agent that has taken no turn can only share its parent's history
        conversation = self._conversations.pop(key, None) or Conversation(self._link, key, key != found.session)
        self._conversations[key] = conversation
        if len(self._conversations) > _CONVERSATIONS:
            # There are many subagents, and a main conversation is idle while they work.
            oldest = min(list(self._conversations.values())[:-1], key=lambda other: not other.subagent)
            del self._conversations[oldest.key]
        return conversation

    async def _rewrite(self, client: web.Request, turn: _Turn) -> bytes | None:
        try:
            if not turn.advances:
                return await turn.conversation.peek(turn.request)
            self.calls.close(turn.conversation.key)
            headers = end_to_end(client.headers.items())
            await self._link.lend(turn.conversation.key, turn.request.model["id"], headers)
            return await turn.conversation.prepare(turn.request, self._window or asked_window(headers))
        except CannotFit:
            raise
        except Exception as error:
            log.warning("the gateway passed on a request that it could not rewrite", exc_info=error)
            return None

    async def _forward(
        self, client: web.Request, target: str, body: bytes, turn: _Turn | None, may_retry: bool = True
    ) -> web.StreamResponse:
        outgoing = (turn and await self._rewrite(client, turn)) or body
        headers, reply, reported = end_to_end(client.headers.items()), Reply(), False

        def observe() -> None:
            nonlocal reported
            if turn:
                for call, tool in reply.calls.items():
                    self.calls.note(call, tool, turn.conversation.key)
                if turn.advances and reply.finished and not reported:
                    reported = True
                    self._reports.add(task := asyncio.create_task(turn.conversation.finish(reply)))
                    task.add_done_callback(self._reports.discard)

        # Leaving this block early, as when the client hangs up, closes the connection and so cancels the request.
        async with await self._upstream.send(client.method, f"/{target}", headers, outgoing) as response:
            if response.content_type == "text/event-stream" and response.status == 200:
                answer = await relay.stream(client, response, reply, observe)
            else:
                answer = await relay.whole(response, reply)
        if reported or not reply.error:
            observe()
        elif turn and turn.advances and await turn.conversation.finish(reply) and may_retry:
            return await self._forward(client, target, body, turn, may_retry=False)
        return answer
