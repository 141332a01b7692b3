"""What the search benchmarks share: a scratch daemon, Pi session files, LoCoMo, and plain BM25 as the baseline."""

import json
import os
import re
import sqlite3
import subprocess
import tempfile
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from magic_context import paths
from magic_context.base.english import STOP_WORDS
from magic_context.rpc import launch


class Turn(NamedTuple):
    role: str
    text: str
    time: float  # unique within its conversation, so that it identifies the turn


class Question(NamedTuple):
    text: str
    evidence: dict[frozenset, str]  # texts, by the keys of the messages that hold them
    category: int = 0


class Conversation(NamedTuple):
    sessions: list[list[Turn]]
    questions: list[Question]


def locomo(path):
    """Questions of categories 1 to 4 whose evidence can be resolved. Image captions are left out."""
    for sample in json.loads(Path(path).read_text()):
        talk, sessions, by_id = sample["conversation"], [], {}
        for name in filter(re.compile(r"session_\d+$").match, talk):
            start = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").timestamp()
            sessions.append([])
            for at, said in enumerate(talk[name]):
                role = "user" if said["speaker"] == talk["speaker_a"] else "assistant"
                by_id[said["dia_id"]] = turn = Turn(role, f"{said['speaker']}: {said['text']}", start + at)
                sessions[-1].append(turn)
        questions = []
        for asked in sample["qa"]:
            ids = (f"D{int(a)}:{int(b)}" for a, b in re.findall(r"D:?(\d+):(\d+)", " ".join(asked["evidence"])))
            evidence = {frozenset([by_id[id].time]): by_id[id].text for id in ids if id in by_id}
            if evidence and asked["category"] != 5:
                questions.append(Question(asked["question"], evidence, asked["category"]))
        yield Conversation(sessions, questions)


def write_session(path, directory, turns):
    """A Pi session file, named by its stem."""
    lines = [{"type": "session", "version": 3, "id": path.stem, "cwd": str(directory)}]
    for at, turn in enumerate(turns):
        message = {"role": turn.role, "content": [{"type": "text", "text": turn.text}], "timestamp": turn.time * 1000}
        lines.append({"type": "message", "id": f"m{at}", "parentId": f"m{at - 1}" if at else None, "message": message})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def write_copies(folder, directory, sessions, messages):
    """Repeat the sessions until there are that many messages. Each copy's turns are numbered, so that none is equal."""
    written = []
    while len(written) < messages:
        for turns in sessions:
            copy = [turn._replace(text=f"{turn.text} ({len(written)})") for turn in turns[: messages - len(written)]]
            if copy:
                write_session(folder / f"{len(written):07}.jsonl", directory, copy)
                written += copy
    return written


@contextmanager
def scratch(embedding=None, keep=None):
    """A folder with a daemon of its own. `keep` names one to use and to leave behind."""
    with tempfile.TemporaryDirectory(prefix="mc-") as temporary:
        folder = Path(keep or temporary).resolve()
        os.environ["MAGIC_CONTEXT_HOME"] = str(folder / "home")
        paths.config_file().parent.mkdir(parents=True, exist_ok=True)
        paths.config_file().write_text(json.dumps({"embedding": embedding or {"provider": "off"}}))
        try:
            yield folder
        finally:
            launch.stop("the benchmark is over")


def run_import(*arguments):
    subprocess.run([*paths.command(), "import", *map(str, arguments)], check=True, capture_output=True)


class Bm25:
    """One FTS5 query: Porter stems, stop words dropped, the rest joined by OR."""

    def __init__(self, rows, path=":memory:"):
        """Each row is a text and the key by which it is returned."""
        texts, self._keys = zip(*rows, strict=True)
        self._database = sqlite3.connect(path)
        self._database.execute("CREATE VIRTUAL TABLE turn USING fts5(text, tokenize='porter')")
        with self._database:
            self._database.executemany("INSERT INTO turn (rowid, text) VALUES (?, ?)", enumerate(texts))

    def best(self, question):
        words = [f'"{word}"' for word in re.findall(r"\w+", question.lower()) if word not in STOP_WORDS]
        sql = "SELECT rowid FROM turn WHERE turn MATCH ? ORDER BY bm25(turn) LIMIT 10"
        return [self._keys[row] for (row,) in self._database.execute(sql, (" OR ".join(words),))] if words else []
