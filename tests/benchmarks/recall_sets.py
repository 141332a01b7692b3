"""The sets of questions on coding sessions. Their files hold only questions and line numbers, not the sessions."""

import json
from pathlib import Path
from typing import NamedTuple

import msgspec

from magic_context import paths
from magic_context.store import files
from magic_context.transcript.activity import arguments, strings
from magic_context.transcript.message import Message
from tests.benchmarks.search_rig import Bm25, Question, run_import

# Each repository is one project. Nothing may be tuned on HELD_OUT.
TUNING = {
    "FSM1/cipher-box": ["claude-578957ce.jsonl", "claude-adb21c96.jsonl"],
    "entireio/auth-go": ["claude-73d577bd.jsonl", "pi-ffc13411.jsonl"],
    "PackmindHub/context-evaluator": ["claude-77981877.jsonl"],
}
HELD_OUT = {
    "entireio/cli": ["claude-9bb14485.jsonl", "claude-bb3fcbc5.jsonl", "claude-c607b8c7.jsonl"],
    "EntityProcess/agentv": ["rollout-12f78afd.jsonl", "rollout-6cefe936.jsonl"],
    "eitatech/gatomia-vscode": ["opencode-4tLFVYT6.json"],
}
PI = {"badlogic/pi-mono": ["large-session.jsonl", "before-compaction.jsonl"]}
_QUOTED = 200  # characters by which a line of a file is recognised in a stored message


class Stored(NamedTuple):
    place: tuple[int, int]  # session and ordinal
    message: Message
    text: str


def rows(name):
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def _text(part):
    return "\n".join(strings(arguments(part))) or part.text if part.kind == "call" else part.text


def stored(project):
    """What the import made of a project's sessions. The baseline gets the same messages as the product."""
    sql = """SELECT session_id, ordinal, body FROM message JOIN session ON session.id = session_id
        WHERE directory = ? AND role NOT IN ('summary', 'system') ORDER BY message.id"""
    with files.opened(paths.database()) as database:
        for session, ordinal, body in database.execute(sql, (str(project),)):
            message = msgspec.json.decode(body, type=Message)
            yield Stored((session, ordinal), message, "\n".join(map(_text, message.parts)))


def evidence(path, numbers, messages):
    """For each of those lines, the places of the messages that hold its text."""
    lines, found = path.read_text().split("\n"), []
    for number in numbers.split(","):
        line = lines[int(number) - 1]
        entry = json.loads(line if path.suffix == ".jsonl" else f"{{{line.rstrip(',')}}}")
        said = strings(entry.get("message") or entry, ("text", "thinking", "content", "output", "arguments"))
        # The longest that was stored: a line also holds signatures.
        quotes = (text.strip()[-_QUOTED:] for text in sorted(said, key=len, reverse=True) if " " in text)
        holders = (frozenset(each.place for each in messages if quote in each.text) for quote in quotes)
        if not (places := next(filter(None, holders), frozenset())):
            print(f"Line {number} of {path.name} was not imported, so no method can find it")
        found.append(places)
    return dict.fromkeys(found, "")


def coding(folder, data, repositories, questions):
    for repository, names in repositories.items():
        (project := folder / repository.replace("/", "-")).mkdir(exist_ok=True)
        run_import(*(data / name for name in names), "--project", project)
        messages = list(stored(project))
        asked = [
            Question(text, evidence(data / name, numbers, messages))
            for name, numbers, text in rows(questions)
            if name in names
        ]
        said = ("\n".join(part.text for part in each.message.parts if part.kind == "text") for each in messages)
        baselines = {
            "plain BM25": Bm25((each.text, each.place) for each in messages),
            "BM25 without tools": Bm25((text, each.place) for text, each in zip(said, messages, strict=True) if text),
        }
        yield project, baselines, asked
