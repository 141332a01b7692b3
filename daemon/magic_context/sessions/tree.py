"""A session's messages, as a tree of branches, and the host's list as one path through it."""

import itertools
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from magic_context.transcript.activity import ToolUse
from magic_context.transcript.message import Entry, Message
from magic_context.transcript.numbering import link, number, renumber, retold
from magic_context.transcript.routes import Route
from magic_context.transcript.steps import Timeline

ROOT = "start"
_ANCHOR = re.compile(r"<!-- magic-context checkpoint (\w+) (\d{1,9}) (\d+) (\d{1,8}) -->")


@dataclass(slots=True)
class Node:
    entry: Entry
    parent: int
    last_tag: int
    view: int = 0


class Placed(NamedTuple):
    """A message to record, and its index in the host's list."""

    at: int
    message: Message


def _seal(text: str) -> str:
    return str(zlib.crc32(text.encode(errors="replace")))


def anchored(summary: str, chain: str, last_ordinal: int) -> str:
    return f"{summary}<!-- magic-context checkpoint {chain} {len(summary)} {_seal(summary)} {last_ordinal} -->"


def _anchor(message: Message) -> re.Match[str] | None:
    """A model that rewrites the summary may copy the anchor, so it counts only after the very text that it sealed."""
    text = "".join(part.text for part in message.parts) if message.role == "summary" else ""
    found = next((found for found in _ANCHOR.finditer(text) if found.start() == int(found[2])), None)
    return found if found and _seal(text[: found.start()]) == found[3] else None


def anchor_of(message: Message) -> str | None:
    """The chain of the last message that a summary of ours stands for."""
    return found[1] if (found := _anchor(message)) else None


def numbered_to(message: Message) -> int:
    """The highest ordinal that a summary of ours can name."""
    return int(found[4]) if (found := _anchor(message)) else 0


def place(decoded: Iterable[Message | None], start: int = 0) -> list[Placed]:
    """A host may move its system messages or drop them, so each is recorded as part of the message before it."""
    placed: list[Placed] = []
    for index, message in enumerate(decoded, start):
        if not message or message.aside:
            continue
        if message.role != "system":
            placed.append(Placed(index, message))
        elif placed:
            at, host = placed[-1]
            extra = tuple(replace(part, kind="context") for part in message.parts)
            placed[-1] = Placed(at, replace(host, parts=host.parts + extra, pinned=host.pinned or message.pinned))
    return placed


def asides(decoded: Iterable[Message | None], start: int = 0) -> list[Placed]:
    """The messages that are stored but belong to no branch."""
    return [Placed(index, message) for index, message in enumerate(decoded, start) if message and message.aside]


def chains(start: str, messages: Iterable[Message]) -> list[str]:
    return list(itertools.accumulate(messages, link, initial=start))[1:]


class Tree:
    def __init__(
        self, tools: Mapping[str, ToolUse], nodes: Sequence[Node] = (), head: int = 0, routes: Sequence[Route] = ()
    ) -> None:
        self.nodes = {node.entry.ordinal: node for node in nodes}
        self.by_chain = {node.entry.chain: node for node in nodes}
        self.last_ordinal = max(self.nodes, default=0)
        self.last_tag = max((node.last_tag for node in nodes), default=0)
        self.timeline = Timeline(tools, routes)
        self.move_to(head)

    def move_to(self, ordinal: int) -> None:
        path: list[Entry] = []
        while ordinal:
            path.append(self.nodes[ordinal].entry)
            ordinal = self.nodes[ordinal].parent
        path.reverse()
        pairs = zip(path, self.timeline.entries, strict=False)
        shared = sum(1 for _ in itertools.takewhile(lambda pair: pair[0].ordinal == pair[1].ordinal, pairs))
        self.timeline.truncate(shared)
        for entry in path[shared:]:
            self.timeline.append(entry)

    @property
    def chain(self) -> str:
        return self.timeline.entries[-1].chain if self.timeline.entries else ROOT

    @property
    def view(self) -> int:
        """The number of the view in force at the head."""
        return self.nodes[self.timeline.head].view if self.timeline.entries else 0

    def before_prompts(self, ordinal: int) -> list[Node]:
        """This message and those before it, back to the first that is not the user's."""
        found = [self.nodes[ordinal]]
        while found[-1].entry.message.role == "user" and found[-1].parent:
            found.append(self.nodes[found[-1].parent])
        return found

    def extend(self, messages: Iterable[Message]) -> list[Node]:
        """Walk on from the head, and return the nodes that had to be made."""
        made = []
        for message in messages:
            chain = link(self.chain, message)
            if (node := self.by_chain.get(chain)) and (content := retold(message, node.entry.message)):
                chain = link(chain + content, message)
            if node := self.by_chain.get(chain):
                self.timeline.append(replace(node.entry, message=renumber(message, node.entry.message)))
                continue
            tags = itertools.count(self.last_tag + 1)
            numbered = number(message, tags, self.timeline.open_calls())
            self.last_ordinal, self.last_tag = self.last_ordinal + 1, next(tags) - 1
            node = Node(Entry(self.last_ordinal, chain, numbered), self.timeline.head, self.last_tag, self.view)
            self.nodes[self.last_ordinal] = self.by_chain[chain] = node
            self.timeline.append(node.entry)
            made.append(node)
        return made

    def add_aside(self, parent: int, message: Message) -> list[Node]:
        """Hang a message from `parent`, unless it is there already. The model never sees it, so it has no tags."""
        before = self.nodes[parent].entry.chain if parent else ROOT
        chain = link(f"{before} aside {message.time}", message)
        if chain in self.by_chain:
            return []
        self.last_ordinal += 1
        node = Node(Entry(self.last_ordinal, chain, number(message, itertools.repeat(0), {})), parent, self.last_tag)
        self.nodes[self.last_ordinal] = self.by_chain[chain] = node
        return [node]
