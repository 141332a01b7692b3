"""Turns a recorded Pi session into a script that can be replayed."""

import itertools
import json
from dataclasses import dataclass, field, replace

from tests.rig.request import as_blocks

TOOLS = ("read", "bash", "edit", "write")
MIN_PROMPT = 40  # shorter prompts do not count towards "prompts kept"


@dataclass
class Step:
    """One reply: Anthropic content blocks, and a Pi tool result for each call among them."""

    blocks: list[dict] = field(default_factory=list)
    results: list[dict] = field(default_factory=list)
    edits: list[list[str]] = field(default_factory=list)  # per edit call, the oldTexts it could have copied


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


def _messages(path):
    """Messages on the last branch. Recorded compactions are ignored."""
    with path.open(encoding="utf-8-sig") as lines:
        entries = [json.loads(line) for line in lines if line.strip()]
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
        elif kind == "toolCall" and block["name"] in TOOLS and (result := results.get(block["id"])):
            arguments = block["arguments"]
            step.blocks.append({"type": "tool_use", "name": block["name"], "input": arguments})
            step.results.append({"content": result["content"], "isError": result.get("isError", False)})
            if block["name"] == "edit":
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
        elif role == "assistant" and turns and message.get("stopReason") not in ("aborted", "error"):
            step, steps = _step(message, results, earlier), turns[-1].steps
            earlier += [readable(step.blocks), *(readable(result["content"]) for result in step.results)]
            if steps and not steps[-1].results:  # two replies with no request between them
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
