"""What a tool is, and what it is told about a call."""

import functools
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from magic_context.base import discovery
from magic_context.config.settings import Settings
from magic_context.daemon import Client, Daemon
from magic_context.memory import announce, changes, saving, versions
from magic_context.memory.versions import Stamp
from magic_context.projects import Project
from magic_context.search.hits import Sight
from magic_context.sessions.results import BULKY_TOOLS, SUMMARY_PROPERTIES
from magic_context.sessions.session import Session
from magic_context.store.tables.memory import MemoryRow
from magic_context.transcript.message import Json, Media
from magic_context.transcript.tokens import rough

T = TypeVar("T")


@dataclass(frozen=True)
class Definition:
    """Every byte here is paid for on every request of every session."""

    description: str
    properties: Json
    required: tuple[str, ...] = ()
    guidance: str = ""  # a line for the system prompt, shown only while the agent has the tool


@dataclass(frozen=True)
class Call:
    daemon: Daemon
    client: Client
    project: Project
    settings: Settings
    arguments: Json  # as the model sent them; read them with tools.arguments.parse
    sight: Sight | None = None  # None outside a managed session
    id: str = ""
    session: Session | None = None  # held for the call, and given only to tools that set `holds_session`

    @property
    def anchor(self) -> Json:
        """The columns that tie what this call saves to its place in the conversation."""
        return {"session": self.sight.session, "ordinal": self.sight.head or None} if self.sight else {}

    async def change_memory(self, work: Callable[[Stamp], T], reason: str = "") -> T:
        """Run `work` as one transaction, and tell the user of each memory that it gave a new wording."""
        stamp = self._stamp(reason)

        def run() -> tuple[T, list[MemoryRow]]:
            last = versions.last_id()
            return work(stamp), versions.worded_since(last)

        result, saved = await changes.commit(self.daemon, run)
        if saved:
            announce.tell_client(self.daemon, self.client, await saving.line(self.daemon, saved))
        return result

    def _stamp(self, reason: str = "") -> Stamp:
        stamp = changes.stamp(self.daemon, self.client, reason, self.project)
        return replace(stamp, session=self.sight.session, call=self.id) if self.sight else stamp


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
    holds_session: bool = False


@functools.cache
def all_tools() -> dict[str, Tool]:
    found = (getattr(module, "TOOL", None) for module in discovery.modules("magic_context.tools"))
    return {tool.name: tool for tool in found if tool}


def offered(client: Client) -> dict[str, Definition]:
    audience = "host" if client.host else "mcp"
    tools = (tool for tool in all_tools().values() if audience in tool.audience)
    found = {tool.name: definition for tool in tools if (definition := tool.define(client))}
    for name in BULKY_TOOLS if "context" in found else ():
        if name in found:
            found[name] = replace(found[name], properties=found[name].properties | SUMMARY_PROPERTIES)
    return found


def overhead(client: Client) -> int:
    """The tokens that our tools and guidance add to each of this client's requests."""
    definitions = offered(client).items()
    return rough(json.dumps([(name, vars(definition)) for name, definition in definitions], separators=(",", ":")))
