"""A model request as the provider sees it: blocks in cache order, in the Anthropic shape whatever the wire was."""

import hashlib
import json
import math
import re
from dataclasses import dataclass
from functools import cached_property

BYTES_PER_TOKEN = 3.5
IMAGE_TOKENS = 1500
THINKING = ("thinking", "redacted_thinking")
BILLING = "x-anthropic-billing-header:"  # Claude Code's first system block, which is not part of the prompt
TAG = re.compile(r"§(\d+)§")


class Refusal(Exception):
    """An error response. A script may hold one in place of a reply."""

    def __init__(self, kind, message, status=400):
        super().__init__(message)
        self.kind, self.status = kind, status


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(block):
    match block.get("type"):
        case "image":
            return ""
        case "tool_result":
            return "\n".join(map(text_of, as_blocks(block.get("content"))))
        case "tool_use":
            return block["name"] + compact(block["input"])
        case "text" | "thinking" as kind:
            return block[kind]
    return compact(block)


def count_tokens(block):
    if block.get("type") == "image":
        return IMAGE_TOKENS
    if block.get("type") == "tool_result":
        return sum(map(count_tokens, as_blocks(block.get("content"))))
    return math.ceil(len(text_of(block).encode(errors="surrogatepass")) / BYTES_PER_TOKEN)


def _unmark(block):
    """The block without cache marks, and how many it had."""
    bare = {key: value for key, value in block.items() if key != "cache_control"}
    marks = int(bool(block.get("cache_control")))
    if bare.get("type") == "tool_result":
        inner = [_unmark(part) for part in as_blocks(bare.get("content") or None)]
        bare["content"] = [part for part, _ in inner]
        marks += sum(count for _, count in inner)
    return bare, marks


@dataclass(frozen=True, slots=True)
class Part:
    """One block, with facts about the prefix that ends at it."""

    role: str  # "tools", "prompt" (the system prompt) or the message's role
    path: str
    block: dict
    marks: int
    total: int  # tokens so far
    position: int  # for the cache's look-back: a run of calls, or of results, counts once
    prefix: bytes  # digest of everything so far
    binding: bytes  # digest of what precedes its message, thinking left out
    long_lived: bool  # its mark asks for an hour

    @property
    def kind(self):
        return self.block.get("type")


class Request:
    def __init__(self, body, headers=None):
        self.body, self.model = body, body["model"]
        self.headers = {name.lower(): value for name, value in (headers or {}).items()}
        self.usage = self.reply = None  # set once it is answered
        self.parts = []
        prefix, binding = hashlib.sha256(), hashlib.sha256()
        total = position = 0
        previous = None
        prompt = [block for block in as_blocks(body.get("system")) if not block["text"].startswith(BILLING)]
        # A deferred tool is no part of the prefix: it is loaded where a message refers to it.
        tools = [tool for tool in body.get("tools") or [] if not tool.get("defer_loading")]
        groups = [("tools", "tools", tools), ("prompt", "system", prompt)]
        groups += [(m["role"], f"messages.{i}.content", m["content"]) for i, m in enumerate(body["messages"])]
        for role, path, content in groups:
            before = binding.digest()
            for index, marked in enumerate(as_blocks(content)):
                block, marks = _unmark(marked)
                kind = block.get("type")
                data = (role + compact(sorted(block.items()))).encode(errors="surrogatepass")
                prefix.update(data)
                if kind not in THINKING:
                    binding.update(data)
                total += count_tokens(block)
                position += not (kind == previous and kind in ("tool_use", "tool_result"))
                previous = kind
                hour = (marked.get("cache_control") or {}).get("ttl") == "1h"
                part = Part(role, f"{path}.{index}", block, marks, total, position, prefix.digest(), before, hour)
                self.parts.append(part)
        self.tokens, self.binding = total, binding.digest()

    def __repr__(self):
        return f"<request to {self.model}: {len(self.body['messages'])} messages, {self.tokens} tokens>"

    @cached_property
    def tools(self):
        """Definitions by name, without the prefix that MCP hosts add."""
        return {tool["name"].rpartition("__")[2]: tool for tool in self.body.get("tools") or []}

    @cached_property
    def system(self):
        return "\n".join(text_of(part.block) for part in self.parts if part.role == "prompt")

    @cached_property
    def history(self):
        return [part for part in self.parts if part.role not in ("tools", "prompt")]

    @cached_property
    def text(self):
        """Everything readable in the messages."""
        return "\n".join(text_of(part.block) for part in self.history)

    @cached_property
    def results(self):
        """The text of each tool result, by call id."""
        return {part.block["tool_use_id"]: text_of(part.block) for part in self.history if part.kind == "tool_result"}

    @property
    def last_result(self):
        return list(self.results.values())[-1]

    def tag_of(self, needle):
        """The tag on the first tool result that shows `needle`."""
        shown = [text for text in self.results.values() if needle in text]
        assert shown, f"no tool result shows {needle!r}"
        tag = TAG.search(shown[0])
        assert tag, f"this result has no tag: {shown[0][:200]!r}"
        return int(tag[1])

    def difference(self, earlier):
        """Where this request stops extending an earlier one, or None if it never does."""
        for old, new in zip(earlier.parts, self.parts, strict=False):
            if old.prefix != new.prefix:
                was, now = compact(old.block), compact(new.block)
                same = next((i for i, (a, b) in enumerate(zip(was, now, strict=False)) if a != b), 0)
                start = max(0, same - 60)
                return f"{old.path} was {was[start : same + 140]!r}; {new.path} is {now[start : same + 140]!r}"
        return "it is shorter" if len(self.parts) < len(earlier.parts) else None

    def extends(self, earlier):
        return self.difference(earlier) is None
