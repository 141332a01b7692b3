"""One conversation's side of the protocol: what the daemon has seen of it, and the view that it last gave."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from magic_context.errors import UserError
from magic_context.transcript.edits import Patch
from magic_context.transcript.message import Json
from magic_context_adapters.gateway.bodies import dumps, shared
from magic_context_adapters.gateway.link import Link
from magic_context_adapters.gateway.wire import Reply, Request, Wire

log = logging.getLogger(__name__)

PIECE_BYTES = 32_000_000  # far below the daemon's limit on a frame, however its text is escaped


class CannotFit(Exception):
    """The daemon's refusal, to be shown in place of an answer."""


class View(msgspec.Struct):
    patches: list[Patch] = []
    marks: list[Json] = []
    refuse: str | None = None
    stepped_aside: bool = False
    same: int = 0  # that many of the last view's patches come first


@dataclass
class _Seen:
    revision: object
    messages: list[Json]
    fixed: str


def _within(patches: Sequence[Patch], length: int) -> list[Patch]:
    """Those that touch only that many messages at the start of the list."""
    return [patch for patch in patches if int(patch.path[0]) + (patch.value if patch.op == "cut" else 1) <= length]


def _in_pieces(messages: list[Json]) -> list[list[Json]]:
    pieces, size = [list[Json]()], 0
    for message in messages:
        length = len(dumps(message))
        if size and size + length > PIECE_BYTES:
            pieces.append([])
            size = 0
        pieces[-1].append(message)
        size += length
    return pieces


class Conversation:
    def __init__(self, link: Link, wire: Wire, key: str, subagent: bool) -> None:
        self.wire, self.key, self.subagent = wire, key, subagent
        self.directory = ""  # where it is not the launch's
        self.latest: Request | None = None
        self._link = link
        self._turn = asyncio.Lock()  # first come, first served: a report is in before the next request is prepared
        self._seen = _Seen(None, [], "")
        self._view, self._viewed = View(), list[Json]()
        self._held: list[Patch] = []  # of the last answer
        self._failing = False

    async def prepare(self, request: Request, window: int) -> bytes | None:
        """The body to send. The history advances."""
        async with self._turn:
            self.latest = request
            params: Json = {
                "model": request.model | {"window": window},
                "tools": request.tools,
                "marks": request.spare_marks,
                "missed": self._failing,
                "held": len(self._held),
            }
            try:
                held, self._held = self._held, []  # if this answer is lost, we no longer hold the daemon's last one
                answer = await self._sync("session.prepare", request.messages, request.fixed(), params)
                view = msgspec.convert(answer, View)
                view.patches = self._held = held[: view.same] + view.patches
                body = request.render(view.patches, view.marks)
            except Exception as error:
                self._complain(error)
                return await self._current_view(request)  # a daemon that cannot write can still read the view
            if view.refuse:
                raise CannotFit(view.refuse)
            self._view, self._viewed, self._failing = view, request.messages, False
            return None if view.stepped_aside and not view.patches else body

    async def peek(self, request: Request) -> bytes | None:
        """The same for a side request that may share the history. Nothing is recorded."""
        async with self._turn:
            return await self._current_view(request)

    async def finish(self, reply: Reply, may_repeat: bool = False) -> bool:
        """Say how a prepared request went. True when it is worth preparing and sending again."""
        async with self._turn:
            # The answer matters more than its report. If the daemon is gone, the next request tells the user.
            with contextlib.suppress(Exception):
                if reply.error:
                    advice = await self._report(error=reply.error, status=reply.status, may_repeat=may_repeat)
                    return bool(advice.get("retry"))
                if reply.usage and not self._failing:  # or it measures a request that the daemon did not plan
                    await self._report(usage=reply.usage)
                if reply.finished and reply.text and not reply.calls and not self._failing:  # the run is over
                    messages = [*self._viewed, reply.message]
                    await self._sync("session.record", messages, self._seen.fixed, {})
            return False

    def _address(self) -> Json:
        return {"session": self.key, "dialect": self.wire.dialect}

    async def _report(self, **outcome: object) -> Json:
        return await self._link.call("session.report", {"session": self.key, **outcome}) or {}

    async def _listed(self, messages: list[Json]) -> Json:
        """The parameters that carry a list. All but the last piece of a large one are sent ahead."""
        *earlier, last = _in_pieces(messages)
        batch = secrets.token_hex(8) if earlier else ""
        for piece in earlier:
            await self._link.call("session.stage", {"batch": batch, "messages": piece})
        return {"messages": last, "batch": batch}

    async def _sync(self, method: str, messages: list[Json], fixed: str, params: Json) -> Json:
        """Send what the daemon has not seen, or everything if it has forgotten."""
        params = params | self._address() | {"subagent": self.subagent, "directory": self.directory}
        for keep in (shared(self._seen.messages, messages), 0):
            news: Json = {"keep": keep} | await self._listed(messages[keep:])
            if keep:
                news["revision"] = self._seen.revision
            if not keep or fixed != self._seen.fixed:
                news["fixed"] = fixed
            answer: Json = await self._link.call(method, params | news)
            if not answer.get("resync"):
                self._seen = _Seen(answer["revision"], messages, fixed)
                return answer
        raise UserError("The daemon would not take the conversation. Run `magic-context logs`.")

    async def _current_view(self, request: Request) -> bytes | None:
        view, same = self._view, shared(self._viewed, request.messages)
        if view.stepped_aside or not self._viewed or same < len(self._viewed):
            try:
                params = self._address() | await self._listed(request.messages)
                view = msgspec.convert(await self._link.call("session.peek", params), View)
            except UserError:  # as after an undo while the daemon is gone
                view = View(_within(view.patches, same))
        return None if self._view.stepped_aside and not view.patches else request.render(view.patches, view.marks)

    def _complain(self, error: Exception) -> None:
        if not self._failing:
            log.warning("the gateway could not prepare a request of %s", self.key, exc_info=error)
            cause = str(error) if isinstance(error, UserError) else "Run `magic-context logs` for the cause."
            self._link.tell(f"Requests go out without new trimming for now. {cause}")
        self._failing = True
