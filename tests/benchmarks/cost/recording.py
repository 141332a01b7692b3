"""Turns a recorded session of Pi, Claude Code or Codex into a script that can be replayed."""

import itertools
import json
import re
from dataclasses import dataclass, field, replace

from tests.benchmarks.cost import other_hosts
from tests.rig.request import as_blocks

TOOLS = ("read", "bash", "edit", "write", "other")
MIN_PROMPT = 40  # shorter prompts do not count towards "prompts kept"
WORD = re.compile(r"[A-Za-z0-9_]+(?:-[A-Za-z0-9_]+)*")
COINED = re.compile(r"[a-z][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]|[A-Za-z][0-9].*[A-Za-z]")


@dataclass
class Step:
    """One reply: Anthropic content blocks, and a Pi tool result for each call among them."""

    blocks: list[dict] = field(default_factory=list)
    results: list[dict] = field(default_factory=list)
    edits: list[list[str]] = field(default_factory=list)  # per edit call, the oldTexts it could have copied
    names: set[str] = field(default_factory=set)  # what it uses of the names that a tool showed first


@dataclass
class Turn:
    text: str  # what is sent
    prompts: list[str]  # the typed prompts within it
    steps: list[Step] = field(default_factory=list)


def readable(blocks):
    """The text a model can read in these blocks, with call arguments unescaped."""

    def strings(value):
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                yield from strings(item)

    def text(block):
        if block.get("type") == "tool_result":
            return readable(as_blocks(block.get("content")))
        return "\n".join(strings([block.get("text"), block.get("thinking"), block.get("input")]))

    return "\n".join(map(text, blocks))


def names(text):
    """Identifiers, file names and hashes: words that are coined, and long enough to be hard to guess."""
    return {word for word in WORD.findall(text) if 8 <= len(word) <= 80 and COINED.search(word)}


def _messages(path):
    """Messages on the last branch. Recorded compactions are ignored."""
    with path.open(encoding="utf-8-sig") as lines:
        entries = [json.loads(line) for line in lines if line.strip()]
    kinds = {entry.get("type") for entry in entries}
    if "response_item" in kinds:
        return other_hosts.from_codex(entries)
    if "assistant" in kinds:
        return other_hosts.from_claude_code(entries)
    if entries and "parentId" in entries[-1]:
        by_id = {entry.get("id"): entry for entry in entries if "parentId" in entry}
        entries = [entries[-1]]
        while parent := by_id.pop(entries[-1]["parentId"], None):
            entries.append(parent)
        entries.reverse()
    return [entry["message"] for entry in entries if entry.get("type") == "message"]


def _step(message, results, earlier):
    step = Step()
    for block in message["content"]:
        kind = block["type"]
        if kind in ("text", "thinking") and block[kind].strip():
            step.blocks.append({"type": kind, kind: block[kind]})
        elif kind == "toolCall" and (result := results.get(block["id"])):
            name, arguments = block["name"], block["arguments"]
            if name not in TOOLS:
                name, arguments = "other", {"tool": name, "input": arguments}
            step.blocks.append({"type": "tool_use", "name": name, "input": arguments})
            step.results.append({"content": result["content"], "isError": result.get("isError", False)})
            if name == "edit":
                edits = arguments["edits"] if isinstance(arguments.get("edits"), list) else [arguments]
                olds = [edit.get("oldText") for edit in edits]
                if known := [old for old in olds if old and any(old in text for text in earlier)]:
                    step.edits.append(known)
    return step


def load(path):
    """Drop failed replies and unanswered calls; join unanswered prompts to the next one."""
    messages = _messages(path)
    results = {m["toolCallId"]: m for m in messages if m["role"] == "toolResult"}
    turns, earlier = [], []
    said, learned = set(), set()  # names that the user or the agent came up with, and those that a tool showed first
    for message in messages:
        role = message["role"]
        if role == "user" or (role == "bashExecution" and not message.get("excludeFromContext")):
            if not turns or turns[-1].steps:
                turns.append(Turn("", []))
            if role == "user":
                text = readable(as_blocks(message["content"])).strip()
                turns[-1].prompts.append(text)
            else:
                text = f"Ran `{message['command']}`\n```\n{message['output']}\n```"
            turns[-1].text = f"{turns[-1].text}\n\n{text}".strip()
            earlier.append(text)
            said |= names(text) - learned
        elif role == "assistant" and turns and message.get("stopReason") not in ("aborted", "error"):
            step, steps = _step(message, results, earlier), turns[-1].steps
            earlier += [readable(step.blocks), *(readable(result["content"]) for result in step.results)]
            step.names = names(readable(block for block in step.blocks if block["type"] != "thinking")) & learned
            said |= names(readable(step.blocks)) - learned
            learned |= {name for result in step.results for name in names(readable(result["content"]))} - said
            if steps and not steps[-1].results:  # two replies with no request between them
                step.names = steps[-1].names
                step.blocks[:0] = steps.pop().blocks
            if step.blocks:
                steps.append(step)
    return [turn for turn in turns if turn.steps]


def opening(turns, steps):
    """The fewest whole turns from the start that hold this many steps."""
    before = itertools.accumulate((len(turn.steps) for turn in turns), initial=0)
    return [turn for turn, count in zip(turns, before, strict=False) if count < steps]


def repeat(turns, times):
    """Label each pass's prompts, so that keeping the last pass does not count as keeping all."""
    if times == 1:
        return turns
    looped = []
    for lap in range(1, times + 1):
        for turn in turns:
            labelled = {prompt: f"(pass {lap}) {prompt}" for prompt in turn.prompts if len(prompt) >= MIN_PROMPT}
            text = turn.text
            for prompt, label in labelled.items():
                text = text.replace(prompt, label)
            looped.append(replace(turn, text=text, prompts=list(labelled.values())))
    return looped
