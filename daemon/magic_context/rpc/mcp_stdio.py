"""`magic-context mcp`: MCP on stdin and stdout, with the tools of the shared daemon."""

import asyncio
import contextlib
import os
import sys
import threading

from magic_context.config import live
from magic_context.errors import UserError
from magic_context.rpc import mcp
from magic_context.rpc.connection import Connection
from magic_context.textfile import parse_json
from magic_context.transcript.message import Json

INTRODUCTION = "This project's memory, shared by all of the user's agents. Call get_context when you start a task."
LAST_REPLIES_SECONDS = 30


class DaemonBackend:
    """The connection comes back by itself after a daemon restart, with the switches that it started with."""

    def __init__(self, directory: str) -> None:
        self.hello: Json = {"directory": directory, "name": "mcp", "pid": os.getpid()}
        self.connection = Connection(self.hello)

    async def start(self, client: str) -> str:
        self.hello["name"] = client
        tools = await self.tools()
        opening = [INTRODUCTION] if tools else []
        return "\n".join(opening + [tool["guidance"] for tool in tools if tool["guidance"]])

    async def tools(self) -> list[Json]:
        return [] if live.disabled() else list((await self.connection.open())["tools"])

    async def call(self, name: str, arguments: Json, meta: Json) -> Json:
        if not await self.tools():
            raise UserError("Magic Context is switched off here, by MAGIC_CONTEXT_DISABLE or exclude_projects.")
        return dict(await self.connection.call("tool.call", {"name": name, "arguments": arguments}))


def _lines() -> asyncio.Queue[bytes]:
    """Standard input, ending in b"". A thread reads it, since it may be a file and a line may be of any length."""
    loop, queue = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def read() -> None:
        with open(sys.stdin.fileno(), "rb", closefd=False) as stream, contextlib.suppress(RuntimeError):
            for line in stream:
                loop.call_soon_threadsafe(queue.put_nowait, line)
            loop.call_soon_threadsafe(queue.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    return queue


def _envelope(text: str) -> Json:
    with contextlib.suppress(ValueError):
        if isinstance(message := parse_json(text), dict):
            return message
    return {}


async def serve(directory: str) -> None:
    backend, lines = DaemonBackend(directory), _lines()
    running: dict[asyncio.Task[None], object] = {}

    async def reply(text: str) -> None:
        if answer := await mcp.answer(text, backend):
            with contextlib.suppress(BrokenPipeError):
                print(answer, flush=True)

    while line := await lines.get():
        text = line.decode(errors="replace").strip("\ufeff \t\r\n")
        message = _envelope(text)
        if message.get("method") == "notifications/cancelled" and isinstance(message.get("params"), dict):
            for task, request in running.items():
                if request == message["params"].get("requestId"):
                    task.cancel()
        elif text and "result" not in message and "error" not in message:
            task = asyncio.create_task(reply(text))
            running[task] = message.get("id")
            task.add_done_callback(running.pop)
    if running:
        await asyncio.wait(running, timeout=LAST_REPLIES_SECONDS)
    await backend.connection.close()
