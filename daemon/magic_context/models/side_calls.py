"""Model calls that we make ourselves: text in, text out."""

import asyncio
from dataclasses import dataclass

import msgspec

from magic_context.daemon import Client, Service
from magic_context.errors import UserError
from magic_context.store.tables.spending import SideCallRow
from magic_context.transcript.message import Usage


class Unavailable(UserError):
    """No call was made: there is no model at hand, or the day's cap is reached. Work should wait."""


class Failed(UserError):
    """Every model that was tried failed or timed out."""


@dataclass(frozen=True)
class SideCall:
    purpose: str
    project: str
    system: str
    prompt: str
    max_tokens: int
    timeout: float
    models: tuple[str | None, ...] = (None,)  # provider/id, tried in order; None is the session's or host's own
    client: Client | None = None  # the host to ask first
    session: int | None = None
    session_key: str | None = None


class Completion(msgspec.Struct):
    text: str
    model: str = ""
    usage: Usage = Usage()


class SideCalls(Service):
    async def complete(self, call: SideCall) -> Completion:
        client = call.client
        if client is None or client.peer is None or not client.side_calls or client not in self.daemon.clients:
            raise Unavailable("No connected host can make a model call.")
        params = {
            "model": call.models[0],
            "session": call.session_key,
            "system": call.system,
            "prompt": call.prompt,
            "max_tokens": call.max_tokens,
        }
        try:
            reply = await asyncio.wait_for(client.peer.request("model.complete", params), call.timeout)
        except (TimeoutError, ConnectionError, UserError) as error:
            raise Failed(str(error) or "The model did not answer in time.") from error
        done = msgspec.convert(reply, Completion)
        row = SideCallRow(time=self.daemon.clock(), purpose=call.purpose, project=call.project, session=call.session)
        row.model, row.ok, row.input, row.output = done.model, True, done.usage.prompt, done.usage.output
        await self.daemon.store.write(row.save)
        return done
