"""One session in memory: its tree, the host's list, and the view in force."""

import asyncio
import bisect
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from magic_context.adapter import Adapter, Codec
from magic_context.config.settings import Settings
from magic_context.daemon import Client, Daemon
from magic_context.history.compartment import Compartment
from magic_context.planner import stand_ins
from magic_context.planner.layout import visible
from magic_context.planner.situation import Cause, Intent, Meter, Terms
from magic_context.planner.view import View
from magic_context.sessions import records
from magic_context.sessions.addressing import Addressed
from magic_context.sessions.ledger import Costs
from magic_context.sessions.records import Changes, Stored
from magic_context.sessions.sizing import Sizing
from magic_context.sessions.tree import ROOT, Node, Placed, Tree, anchor_of, asides, chains, numbered_to, place
from magic_context.transcript import tokens
from magic_context.transcript.message import Entry, Json, Message, Model, Usage
from magic_context.transcript.numbering import identity
from magic_context.transcript.steps import Step, Timeline

_INLINE_CHARACTERS = 50_000  # counting more than this would hold up other clients


@dataclass
class HostList:
    """The host's messages, as it last gave them."""

    revision: str = ""
    raw: list[Json] = field(default_factory=list)
    places: list[int] = field(default_factory=list)  # the index of each recorded message, in order
    indexes: dict[int, int] = field(default_factory=dict)  # the same, by ordinal
    base: int = 0  # messages of the branch that a checkpoint has taken out of the list
    addressed: Addressed = field(default_factory=Addressed)


@dataclass
class LastRequest:
    id: int
    model: Model
    terms: Terms
    usage: Usage | None = None


class Session:
    def __init__(self, daemon: Daemon, adapter: Adapter, stored: Stored) -> None:
        self.daemon, self.adapter = daemon, adapter
        self.client: Client | None = None
        self.listed = HostList()
        self.fixed, self.fixed_tokens = "", 0
        self.last: LastRequest | None = None
        self.refusals: list[str] = []  # what the provider has refused since it last accepted a request
        self.view, self.view_number = View(), 0
        self._take(stored)

    def _take(self, stored: Stored) -> None:
        self.row, self.intents, self.last_view = stored.row, stored.intents, stored.last_view
        self.id: int = stored.row.id
        self.tree = Tree(self.adapter.tools, stored.nodes, stored.row.head, self.adapter.routes)
        self.meter = msgspec.json.decode(stored.row.meter, type=Meter)
        self.sizing = msgspec.json.decode(stored.row.meter, type=Sizing)
        self.costs = msgspec.json.decode(stored.row.meter, type=Costs)
        self.set_compartments(stored.compartments)

    @property
    def timeline(self) -> Timeline:
        return self.tree.timeline

    @property
    def settings(self) -> Settings:
        return self.daemon.config.get(self.row.directory)

    @property
    def scale(self) -> float:
        """The provider's tokens per token of ours."""
        return self.sizing.scale or (self.last.terms.scale if self.last else 1)

    @property
    def size(self) -> int:
        """Of the last request, in the provider's tokens."""
        return round(self.sizing.size * self.scale)

    def set_compartments(self, every: Sequence[Compartment]) -> None:
        self.every_compartment = sorted(every, key=lambda compartment: compartment.end)
        steps = ((self.timeline.step_at(compartment.end), compartment) for compartment in self.every_compartment)
        self.compartments = [compartment for step, compartment in steps if step and step.end == compartment.end]

    def steps_in_view(self) -> list[Step]:
        return visible(self.timeline, self.view)

    async def settle(self) -> None:
        """Load the view that was in force at the head."""
        if self.view_number != self.tree.view:
            self.view_number = self.tree.view
            self.view = await self.daemon.store.read(records.load_view, self.id, self.view_number)

    async def intend(self, intent: Intent, call_id: str = "") -> None:
        self.intents[await self.daemon.store.write(records.add_intent, self.id, call_id, intent)] = (call_id, intent)

    async def save(self, changes: Changes, now: float | None = None) -> int:
        when = self.daemon.clock() if now is None else now
        # The three share one column.
        totals = msgspec.to_builtins(self.meter) | msgspec.to_builtins(self.sizing) | msgspec.to_builtins(self.costs)
        request = await self.daemon.store.write(records.save, self.row, self.timeline.head, totals, changes, when)
        if changes.nodes:
            self.daemon.changed("messages")
        return request

    async def extend(self, messages: Sequence[Message]) -> list[Node]:
        size = sum(len(part.text) for message in messages for part in message.parts)
        if size < _INLINE_CHARACTERS and tokens.loaded():
            return self.tree.extend(messages)
        return await asyncio.to_thread(self.tree.extend, messages)

    async def inherit(self, messages: Sequence[Message], anchor: str | None = None) -> None:
        """A new session that begins like another one is a fork of it, whatever the host has done to the ids."""
        replied = next((n for n, message in enumerate(messages) if message.role == "assistant"), len(messages))
        if self.tree.nodes or (replied == len(messages) and not anchor):
            return
        links = chains(anchor or ROOT, messages)[0 if anchor else replied :]
        if twin := await self.daemon.store.read(records.deepest_twin, self.row.project, links, anchor):
            await self.daemon.store.write(records.inherit, self.row, twin)
            self._take(await self.daemon.store.read(records.load, self.row))
            if self.meter.head > twin.ordinal:
                self._jump(twin.ordinal)

    def _jump(self, head: int) -> None:
        """The running totals belong to a branch that was left."""
        self.meter, self.costs = self.meter.on_another_branch(head), replace(self.costs, unmanaged=0)

    async def _restart(self, placed: list[Placed]) -> list[Placed]:
        """Go to where a whole list begins: the root, or the end of what a checkpoint of ours stands for."""
        anchor = anchor_of(placed[0].message) if placed else None
        rest = placed[1:] if anchor else placed
        await self.inherit([item.message for item in rest], None if anchor == ROOT else anchor)
        node = self.tree.by_chain.get(anchor or "")
        if anchor and anchor != ROOT and not node:  # what it names is gone, and no other message may get those numbers
            self.tree.last_ordinal = max(self.tree.last_ordinal, numbered_to(placed[0].message))
        self.tree.move_to(node.entry.ordinal if node else 0)
        self.listed = HostList(base=len(self.timeline.entries))
        return rest if node or anchor == ROOT else placed

    async def follow(self, codec: Codec, keep: int, messages: Sequence[Json]) -> list[Node]:
        """Make the host's list the current branch. The new nodes are not stored yet."""
        before, old_view = self.timeline.entries.copy() if not keep else [], self.view
        raw = self.listed.raw[:keep] + list(messages)
        # The last known message is read again, because a system message after it belongs to it.
        known = max(0, bisect.bisect_left(self.listed.places, keep) - 1)
        start = self.listed.places[known] if known else 0
        decoded = [codec.decode(message) for message in raw[start:]]
        placed = place(decoded, start)
        if start:
            self.timeline.truncate(self.listed.base + known)
            del self.listed.places[known:]
        else:
            placed = await self._restart(placed)
        made = await self.extend([item.message for item in placed])
        listed = self.listed
        listed.revision, listed.raw = secrets.token_hex(6), raw
        listed.addressed.keep(keep)
        listed.places += [item.at for item in placed]
        entries = self.timeline.entries[len(self.timeline.entries) - len(placed) :]
        listed.indexes |= {entry.ordinal: item.at for entry, item in zip(entries, placed, strict=True)}
        await self.settle()
        moved = self.meter.head and not self.timeline.step_at(self.meter.head)
        if moved and self.timeline.step_at(parent := self.tree.before_prompts(self.meter.head)[-1].entry.ordinal):
            # Only a prompt was replaced, as when another extension puts a reminder at the end of each request.
            self.meter = replace(self.meter, head=parent)
        elif moved:
            self._jump(made[0].parent if made else self.timeline.head)
            await self._carry_drops(before, old_view, made)
        if moved or not start:
            self.set_compartments(self.every_compartment)
        for at, message in asides(decoded, start):
            depth = listed.base + bisect.bisect(listed.places, at)
            made += self.tree.add_aside(self.timeline.entries[depth - 1].ordinal if depth else 0, message)
        return made

    async def _carry_drops(self, before: Sequence[Entry], old: View, made: Sequence[Node]) -> None:
        """After the host's own compaction, the messages that it kept start a new branch. What was hidden stays so."""
        hidden, step = set(), 0
        for entry in before:
            step = step if entry.message.role == "tool" else entry.ordinal
            folded = step <= old.history_through and step not in old.older_steps
            for index, part in enumerate(entry.message.parts):
                if part.kind != "call" and (part.tag in old.stand_ins or (folded and part.kind == "result")):
                    hidden.add((identity(entry.message), index))
        again = {
            part.tag: stand_ins.hidden(part, node.entry.ordinal, old.tagged)
            for node in made[:-1]
            for index, part in enumerate(node.entry.message.parts)
            if (identity(node.entry.message), index) in hidden
        }
        if again:
            await self.intend(Intent(Cause.HISTORY_CHANGED, again))
