"""Setup's last step: a made-up session through the real daemon, by the protocol that hosts use."""

import asyncio
import json
import re
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from magic_context import adapter
from magic_context.adapter import Adapter
from magic_context.cli import screen
from magic_context.errors import UserError
from magic_context.rpc import client
from magic_context.rpc.connection import Connection
from magic_context.transcript import edits, tokens
from magic_context.transcript.message import Json, Part

# In a smaller window the historian would be asked for a summary, which a configured endpoint would bill.
_MODEL = {"provider": "sample", "id": "sample", "api": "anthropic-messages", "window": 48_000, "max_output": 4_000}
_BAR = 32


@dataclass(frozen=True)
class Outcome:
    messages: int
    before: int  # tokens in the last request
    after: int
    tag: int  # of the result that was hidden and fetched again
    call: Part
    recovered: str


def show() -> None:
    host = next((each for each in adapter.installed() if each.sample), None)
    if not host:
        return
    try:
        # Forgetting the sample rewrites the whole search index. Asking also makes an older daemon give way.
        if client.call("status").get("sessions", {}).get("count"):
            return
        screen.heading("A sample session (synthetic; no model is called)")
        outcome = asyncio.run(_run(host))
    except UserError as error:
        screen.finding(
            "error", f"The sample session did not run: {error}", "`magic-context doctor` looks for the cause."
        )
        return
    if not outcome:
        screen.finding("note", "Skipped: your settings switch compaction off here.")
        return
    screen.say(f"The request after {outcome.messages} messages:", indent=2)
    saving = f"  {1 - outcome.after / outcome.before:.0%} smaller"
    for label, size, style, note in (("before", outcome.before, "dim", ""), ("after", outcome.after, "green", saving)):
        bar = ("█" * max(1, round(_BAR * size / outcome.before))).ljust(_BAR)
        screen.say(f"{label:<7}", (bar, style), f" about {round(size, -2):>6,} tokens", (note, "bold green"), indent=4)
    subject = " ".join(map(str, json.loads(outcome.call.text).values()))
    screen.say(f"Nothing is lost. The result of {outcome.call.tool} ", (subject, "cyan"), " was hidden:", indent=2)
    lines = outcome.recovered.splitlines()
    screen.say((f"ctx_expand(tag={outcome.tag})", "cyan"), f" returned all {len(lines)} lines exactly", indent=4)
    for line in (*lines[:2], "…"):
        screen.say((f"│ {line}", "dim"), indent=4)


async def _run(host: Adapter) -> Outcome | None:
    with tempfile.TemporaryDirectory(prefix="magic-context-sample-") as directory:
        async with Connection({"host": host.name, "name": "setup", "directory": directory}) as daemon:
            tools = [tool["name"] for tool in daemon.welcome["tools"]]
            if "ctx_reduce" not in tools:
                return None
            try:
                return await _play(daemon, host, tools)
            finally:
                await daemon.call("forget", {"project": directory})


async def _play(daemon: Connection, host: Adapter, tools: list[str]) -> Outcome:
    assert host.sample
    messages, codec, session = host.sample(), next(iter(host.codecs.values())), f"sample-{uuid.uuid4()}"

    def parts(raws: list[Json]) -> Iterator[Part]:
        return (part for raw in raws if (message := codec.decode(raw)) for part in message.parts)

    request: Json = {"session": session, "model": _MODEL, "tools": tools, "fixed": "You are a coding agent.", "keep": 0}
    # One request for all of it: a session that grew request by request would soon ask a model for a summary.
    reply = await daemon.call("session.prepare", request | {"messages": messages})
    view = edits.apply(messages, msgspec.convert(reply["patches"], list[edits.Patch]))
    tags = {part.call_id: int(tag[1]) for part in parts(view) if (tag := re.search(r"§(\d+)§", part.text))}
    shown = "\n".join(part.text for part in parts(view))
    results = (part for part in parts(messages) if part.kind == "result" and part.call_id in tags)
    hidden = next((part for part in results if part.text not in shown), None)
    if not hidden:
        raise UserError("The daemon hid nothing in the sample session. `magic-context config show` may tell why.")
    arguments = {"tag": tags[hidden.call_id]}
    reply = await daemon.call("tool.call", {"name": "ctx_expand", "arguments": arguments, "session": session})
    if hidden.text not in reply["text"]:
        raise UserError("The daemon did not return a hidden result exactly. Run `magic-context doctor --report`.")
    call = next(part for part in parts(messages) if part.kind == "call" and part.call_id == hidden.call_id)
    before, after = (sum(tokens.rough(part.text) for part in parts(each)) for each in (messages, view))
    return Outcome(len(messages), before, after, arguments["tag"], call, hidden.text)
