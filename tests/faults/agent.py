"""The smallest host: it speaks docs/protocol.md through `magic-context connect`, in Pi's shape of message."""

import contextlib
import json
import re
import subprocess

from magic_context.rpc import frames
from tests.rig.sandbox import COMMAND, wait_for

MODEL = {"provider": "mock", "id": "main", "api": "anthropic-messages", "window": 1_000_000, "max_output": 8000}


class Agent:
    def __init__(self, sandbox, name):
        self.sandbox, self.name = sandbox, name
        self.messages = [{"role": "user", "content": f"You are {name}.", "timestamp": 1}]
        self.originals = {}  # by tag: what the daemon has said that it stored
        self.relay = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        relay, self.relay = self.relay, None
        if relay:
            with contextlib.suppress(BrokenPipeError), relay:
                relay.kill()

    def connect(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.relay = subprocess.Popen([COMMAND, "connect"], env=self.sandbox.env, **pipes)
        self.call("initialize", host="pi", name=self.name, directory=str(self.sandbox.project))

    def send(self, data):
        self.relay.stdin.write(data)
        self.relay.stdin.flush()

    def call(self, method, /, **params):
        """One try. Raises ConnectionError if the daemon goes away, and connects again at the next call."""
        if not self.relay:
            self.connect()
        try:
            self.send(frames.encode({"id": 1, "method": method, "params": params}))
            reply = {}
            while "id" not in reply:
                headers = b"".join(iter(lambda: self.relay.stdout.readline().removeprefix(b"\r\n"), b""))
                reply = json.loads(self.relay.stdout.read(frames.length(headers)))
        except (OSError, ValueError, frames.BadFrame) as error:
            self.close()
            raise ConnectionError from error
        assert "error" not in reply, f"{method}: {reply['error']}"
        return reply["result"]

    def insist(self, method, /, **params):
        def attempt():
            with contextlib.suppress(ConnectionError):
                return [self.call(method, **params)]

        return wait_for(attempt, f"an answer to {method}")[0]

    def tool(self, name, /, call_id="", **arguments):
        reply = self.insist("tool.call", name=name, arguments=arguments, session=self.name, call_id=call_id)
        assert not reply["error"], reply["text"]
        return reply["text"]

    def view(self):
        """The patches for the next request."""
        facts = {"model": MODEL, "tools": ["bash", "ctx_reduce", "ctx_expand"], "fixed": "Be brief."}
        return self.insist("session.prepare", session=self.name, keep=0, messages=self.messages, **facts)["patches"]

    def _exchange(self, name, arguments, run):
        ident, stamp = f"call_{self.name}_{len(self.messages)}", len(self.messages) + 1
        asked = {"type": "toolCall", "id": ident, "name": name, "arguments": arguments}
        result = {"toolCallId": ident, "toolName": name, "content": [{"type": "text", "text": run(ident)}]}
        self.messages.append({"role": "assistant", "content": [asked], "timestamp": stamp})
        self.messages.append({"role": "toolResult", **result, "timestamp": stamp})
        return self.view()

    def work(self, lines=20):
        """Run a command. Returns the tag that its output was given."""
        output = f"{self.name} step {len(self.messages)} went well\n" * lines
        patches = self._exchange("bash", {"command": f"make step{len(self.messages)}"}, lambda _: output)
        [prefix] = (p["value"] for p in patches if p["path"][0] == len(self.messages) - 1 and p["op"] == "prefix")
        tag = int(re.search(r"§(\d+)§", prefix)[1])
        assert tag not in self.originals
        self.originals[tag] = output
        return tag

    def drop(self, tag):
        self._exchange("ctx_reduce", {"drop": str(tag)}, lambda ident: self.tool("ctx_reduce", ident, drop=str(tag)))

    def check_originals(self):
        for tag, output in self.originals.items():
            assert output in self.tool("ctx_expand", tag=tag)
