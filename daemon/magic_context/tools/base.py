"""What a tool is, and what it is told about a call."""

import functools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from magic_context import discovery
from magic_context.config.settings import Settings
from magic_context.daemon import Client, Daemon
from magic_context.projects import Project
from magic_context.transcript.message import Json, Media


@dataclass(frozen=True)
class Definition:
    """Every byte here is paid for on every request of every session."""

    description: str
    properties: Json
    required: tuple[str, ...] = ()
    guidance: str = ""  # a line for the system prompt, shown only while the agent has the tool


@dataclass(frozen=True)
class Sight:
    """What the calling agent has in front of it, so that recall can skip it."""

    session: int  # SessionRow.id
    head: int  # ordinal of its newest message
    messages: frozenset[int] = frozenset()  # ordinals that are wholly in view
    briefing: frozenset[str] = frozenset()  # keys of the briefing lines in view


@dataclass(frozen=True)
class Call:
    daemon: Daemon
    client: Client
    project: Project
    settings: Settings
    arguments: Json  # as the model sent them; read them with tools.arguments.parse
    sight: Sight | None = None  # None outside a managed session
    id: str = ""


@dataclass(frozen=True)
class Reply:
    text: str
    media: tuple[Media, ...] = ()
    error: bool = False


@dataclass(frozen=True)
class Tool:
    name: str
    define: Callable[[Client], Definition | None]  # None gates the tool off; look only at `switches` and `host`
    run: Callable[[Call], Awaitable[str | Reply]]  # raise UserError to refuse
    audience: frozenset[Literal["host", "mcp"]] = field(default=frozenset({"host", "mcp"}))


@functools.cache
def all_tools() -> dict[str, Tool]:
    found = (getattr(module, "TOOL", None) for module in discovery.modules("magic_context.tools"))
    return {tool.name: tool for tool in found if tool}


def offered(client: Client) -> dict[str, Definition]:
    audience = "host" if client.host else "mcp"
    tools = (tool for tool in all_tools().values() if audience in tool.audience)
    return {tool.name: definition for tool in tools if (definition := tool.define(client))}
