"""One session in memory: its tree, the host's list, and the view in force.

Whatever grows with the session or with a message runs on a thread, so that other sessions are served meanwhile. That
is safe because `Sessions.use` lets in one caller at a time, and forgets a session whose caller was cancelled.
"""

import asyncio
import bisect
import secrets
from collections import deque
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
from magic_context.planner.stand_ins import StandIn
from magic_context.planner.view import View
from magic_context.sessions import forks, records
from magic_context.sessions.accounting.account import Account, Kept
from magic_context.sessions.accounting.bill import Books
from magic_context.sessions.addressing import Addressed
from magic_context.sessions.records import Changes, Stored
from magic_context.sessions.sizing import Sizing
from magic_context.sessions.tree import ROOT, Node, Placed, Tree, anchor_of, asides, chains, numbered_to, place
from magic_context.transcript.message import Entry, Json, Message, Model, Usage
from magic_context.transcript.numbering import identity
from magic_context.transcript.steps import Step, Timeline

_MOST_PARKED = 4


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
        self.view, self.view_number = View(), 0
        self._take(stored)

    def _take(self, stored: Stored) -> None:
        self.row, self.intents, self.last_view = stored.row, stored.intents, stored.last_view
        self.id: int = stored.row.id
        self.project_fetches = stored.project_fetches
        self.tree = Tree(self.adapter.tools, stored.nodes, stored.row.head, self.adapter.routes)
        self.meter = msgspec.json.decode(stored.row.meter, type=Meter)
        self.sizing = msgspec.json.decode(stored.row.meter, type=Sizing)
        self.account = Account(self.adapter.compaction, msgspec.json.decode(stored.row.meter, type=Kept))
        # The running totals of branches that were left. Two hosts that share a session take turns on two branches.
        self._parked: deque[tuple[Meter, Books]] = deque(maxlen=_MOST_PARKED)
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
        totals = msgspec.to_builtins(self.meter) | msgspec.to_builtins(self.sizing)
        totals |= msgspec.to_builtins(self.account.kept)
        batches, rest = changes.in_batches()
        for nodes in batches:
            await self.daemon.store.write(records.add_messages, self.row, nodes, when)
        request = await self.daemon.store.write(records.save, self.row, self.timeline.head, totals, rest, when)
        if changes.nodes:
            self.daemon.changed("messages")
        return request

    async def inherit(self, messages: Sequence[Message], anchor: str | None = None) -> None:
        """A new session that begins like another one is a fork of it, whatever the host has done to the ids."""
        replied = next((n for n, message in enumerate(messages) if message.role == "assistant"), len(messages))
        if self.timeline.entries or (replied == len(messages) and not anchor):
            return
        store, links = self.daemon.store, await asyncio.to_thread(chains, anchor or ROOT, messages)
        if twin := await store.read(forks.source_for, self.row, links[0 if anchor else replied :], anchor):
            await forks.copy(store, twin, self.row)
            await asyncio.to_thread(self._take, await store.read(records.load, self.row))
            if self.meter.head > self.row.head:
                self._jump(self.row.head)

    def _jump(self, head: int) -> None:
        """The running totals belong to a branch that was left. Take up this branch's own, if it has any."""
        left = self.meter, self.account.kept.books
        own = [parked for parked in self._parked if self.timeline.step_at(parked[0].head)]
        if own:
            self._parked.remove(own[-1])
        self.meter, books = own[-1] if own else (self.meter.on_another_branch(head), Books())
        self.account.move_to(books)
        self._parked.append(left)

    async def _restart(self, placed: list[Placed]) -> list[Placed]:
        """Go to where a whole list begins: the root, or the end of what a checkpoint of ours stands for."""
        anchor = anchor_of(placed[0].message) if placed else None
        rest = placed[1:] if anchor else placed
        await self.inherit([item.message for item in rest], None if anchor == ROOT else anchor)
        node = self.tree.by_chain.get(anchor or "")
        if anchor and anchor != ROOT and not node:  # what it names is gone, and no other message may get those numbers
            self.tree.last_ordinal = max(self.tree.last_ordinal, numbered_to(placed[0].message))
        await asyncio.to_thread(self.tree.move_to, node.entry.ordinal if node else 0)
        self.listed = HostList(base=len(self.timeline.entries))
        return rest if node or anchor == ROOT else placed

    async def follow(self, codec: Codec, keep: int, messages: Sequence[Json]) -> list[Node]:
        """Make the host's list the current branch. The new nodes are not stored yet."""
        before, old_view = self.timeline.entries.copy() if not keep else [], self.view
        raw = self.listed.raw[:keep] + list(messages)
        # The last known message is read again, because a system message after it belongs to it.
        known = max(0, bisect.bisect_left(self.listed.places, keep) - 1)
        start = self.listed.places[known] if known else 0
        placed, beside = await asyncio.to_thread(_decode, codec, raw, start)
        if start:
            self.timeline.truncate(self.listed.base + known)
            del self.listed.places[known:]
        else:
            placed = await self._restart(placed)
        made = await asyncio.to_thread(self._extend, placed)
        self.listed.revision, self.listed.raw = secrets.token_hex(6), raw
        self.listed.addressed.keep(keep)
        await self.settle()
        moved = self.meter.head and not self.timeline.step_at(self.meter.head)
        if moved and self.timeline.step_at(parent := self.tree.before_prompts(self.meter.head)[-1].entry.ordinal):
            # Only a prompt was replaced, as when another extension puts a reminder at the end of each request.
            self.meter = replace(self.meter, head=parent)
        elif moved:
            self._jump(made[0].parent if made else self.timeline.head)
            if again := await asyncio.to_thread(_carried_drops, before, old_view, made):
                await self.intend(Intent(Cause.HISTORY_CHANGED, again))
        if moved or not start:
            self.set_compartments(self.every_compartment)
        return made + (await asyncio.to_thread(self._add_asides, beside) if beside else [])

    def _extend(self, placed: Sequence[Placed]) -> list[Node]:
        made = self.tree.extend(item.message for item in placed)
        entries = self.timeline.entries[len(self.timeline.entries) - len(placed) :]
        self.listed.places += [item.at for item in placed]
        self.listed.indexes |= {entry.ordinal: item.at for entry, item in zip(entries, placed, strict=True)}
        return made

    def _add_asides(self, beside: Sequence[Placed]) -> list[Node]:
        made = []
        for at, message in beside:
            depth = self.listed.base + bisect.bisect(self.listed.places, at)
            made += self.tree.add_aside(self.timeline.entries[depth - 1].ordinal if depth else 0, message)
        return made


def _decode(codec: Codec, raw: Sequence[Json], start: int) -> tuple[list[Placed], list[Placed]]:
    """The messages from `start` on: those of the branch, and the asides."""
    decoded = [codec.decode(message) for message in raw[start:]]
    return place(decoded, start), asides(decoded, start)


def _carried_drops(before: Sequence[Entry], old: View, made: Sequence[Node]) -> dict[int, StandIn]:
    """After the host's own compaction, the messages that it kept start a new branch. What was hidden stays so."""
    hidden, step = set(), 0
    for entry in before:
        step = step if entry.message.role == "tool" else entry.ordinal
        folded = step <= old.history_through and step not in old.older_steps
        for index, part in enumerate(entry.message.parts):
            if part.kind != "call" and (part.tag in old.stand_ins or (folded and part.kind == "result")):
                hidden.add((identity(entry.message), index))
    return {
        part.tag: stand_ins.hidden(part, None, node.entry.ordinal, old.tagged, stand_ins.Reason.IDLE)
        for node in made[:-1]
        for index, part in enumerate(node.entry.message.parts)
        if (identity(node.entry.message), index) in hidden
    }
