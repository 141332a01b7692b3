import asyncio
import inspect
import json
import os
import subprocess
from collections import deque
from datetime import datetime

from magic_context import paths

DONE = {"tool": "done"}
HOUR, DAY = 3600, 86_400


class Clock:
    def __init__(self):
        self.now = datetime(2080, 1, 8, 12, 1).timestamp()  # a Monday, and later than any real file

    def __call__(self):
        return self.now


class Model:
    """A host's side of `model.complete`. A reply is text, JSON, a list of JSON lines, an error or a function."""

    def __init__(self):
        self.replies, self.calls, self.notices = deque(), [], []
        self.otherwise = DONE
        self.usage = {"input": 100, "output": 10}

    def play(self, *replies):
        self.replies.extend(replies)

    async def request(self, method, params):
        assert method == "model.complete"
        self.calls.append(params)
        reply = self.replies.popleft() if self.replies else self.otherwise
        reply = reply(params) if callable(reply) else reply
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        if not isinstance(reply, str):
            reply = "\n".join(map(json.dumps, reply if isinstance(reply, list) else [reply]))
        return {"text": reply, "model": params["model"] or "own/model", "usage": self.usage}

    def notify(self, method, params):
        if params.get("level") != "info":  # such as the line for each memory that a test saves
            self.notices.append(params["text"])


def never(_):
    return asyncio.Event().wait()


def configure(**settings):
    paths.config_file().parent.mkdir(parents=True, exist_ok=True)
    paths.config_file().write_text(json.dumps(settings))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


def git(folder, *arguments, at=None):
    dates = {f"GIT_{who}_DATE": f"@{int(at)} +0000" for who in ("AUTHOR", "COMMITTER") if at}
    command = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | dates)


def repository(folder):
    git(folder, "init", "-b", "main")
    git(folder, "commit", "--allow-empty", "-m", "Start")


async def dream(caller, task):
    [run] = await caller.call("dream.run", task=task)
    return run


async def remember(caller, *contents, category="ARCHITECTURE"):
    for content in contents:
        assert "written" in await caller.tool("ctx_memory", action="write", category=category, content=content)


async def active(caller):
    listed = await caller.call("memory.list", status="active")
    return {memory["id"]: memory["content"] for memory in listed["memories"]}
