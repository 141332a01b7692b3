"""A host in this process: Pi's message shapes, the real daemon, and the strict provider's rules without a socket."""

import asyncio
import copy
import itertools
import random
from contextlib import AsyncExitStack

import msgspec

from magic_context import paths
from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.rpc.table import dispatch
from magic_context.server import app
from magic_context.sessions.historian import Historian
from magic_context.transcript.edits import Patch, apply
from tests.rig import anthropic
from tests.rig.reasoning import Reasoning
from tests.rig.request import Refusal, Request

WORDS = ["alpha", "beta", "gamma", "parser", "config", "buffer", "socket", "thread", "render", "cursor", "theme"]
MODELS = {"bound": "claude-opus-5-5", "open_turn": "claude-sonnet-4-5", "keep_all": "deepseek-v4", None: "main"}
JOURNAL = "---\nname: uploads\ndescription: Where the work stands\ntype: session-journal\n---\nNotes.\n"
_serial = itertools.count(1)


def filler(tokens, seed=None):
    rng = random.Random(next(_serial) if seed is None else seed)
    return "\n".join(f"{' '.join(rng.choices(WORDS, k=6))} {rng.randrange(10**6)}" for _ in range(max(1, tokens // 11)))


def handoff(project):
    journal = project / "knowledge/session-journal/a/KNOWLEDGE.md"
    journal.parent.mkdir(parents=True)
    journal.write_bytes(b"\xef\xbb\xbf" + JOURNAL.replace("\n", "\r\n").encode())
    return {"summary": "Next: the docs.", "session_journal_path": str(journal), "keep_last": 0}


def _blocks(content):
    shapes = {
        "text": lambda b: b,
        "image": lambda b: {"type": "image", "source": b["data"]},
        "thinking": lambda b: {"type": "thinking", "thinking": b["thinking"], "signature": b["thinkingSignature"]},
        "toolCall": lambda b: {"type": "tool_use", "id": b["id"], "name": b["name"], "input": b["arguments"]},
    }
    return [{"type": "text", "text": content}] if isinstance(content, str) else [shapes[b["type"]](b) for b in content]


def wire(message):
    if message["role"] == "toolResult":
        result = {"type": "tool_result", "tool_use_id": message["toolCallId"], "content": _blocks(message["content"])}
        return {"role": "user", "content": [result]}
    content = _blocks(message.get("summary") or message["content"])
    return {"role": "assistant" if message["role"] == "assistant" else "user", "content": content}


class World:
    """The daemon, with a clock that the test moves."""

    def __init__(self, project):
        self.project, self.now, self.hosts = project, 1_800_000_000.0, []

    async def start(self):
        self._stack = AsyncExitStack()
        self.daemon = await self._stack.enter_async_context(app.running(lambda: self.now))

    async def stop(self):
        await self._stack.aclose()

    async def restart(self):
        await self.stop()
        await self.start()
        for host in self.hosts:
            await host.connect()

    def configure(self, **settings):
        paths.config_file().parent.mkdir(parents=True, exist_ok=True)
        paths.config_file().write_bytes(msgspec.json.encode(settings))

    async def host(self, **options):
        self.hosts.append(host := Host(self, **options))
        await host.connect()
        return host


class Host:
    def __init__(self, world, window=200_000, regime="bound", summariser="prose", system="You write code.", marks=2):
        self.world, self.window, self.limit, self.system, self.marks = world, window, window, system, marks
        self.model, self.reasoning, self.summariser = MODELS[regime], Reasoning(regime), summariser
        self.session, self.switches, self.denied = f"session-{next(_serial)}", None, ()
        self.messages, self.requests, self.plans, self.side_calls, self.notices, self.refusals = [], [], [], [], [], []
        self.prices, self.sent, self.revision, self.patches = None, [], None, []

    async def connect(self):
        self.client = Client(self)
        self.world.daemon.clients.append(self.client)
        hello = {"host": "pi", "directory": str(self.world.project), "side_calls": True, "switches": self.switches}
        self.welcome = await dispatch(self.world.daemon, self.client, "initialize", hello)
        self.switches = self.welcome["switches"]

    async def call(self, method, **params):
        return await dispatch(self.world.daemon, self.client, method, {"session": self.session} | params)

    async def request(self, method, params):
        """The model that side calls reach."""
        self.side_calls.append(params)
        if self.summariser == "dead":
            raise UserError("400 no such model")
        if self.summariser == "silent":
            await asyncio.Event().wait()
        text = self.summariser(params) if callable(self.summariser) else f"The agent worked. {filler(120)}"
        return {"text": text, "model": "mock/side", "usage": {"input": len(params["prompt"]) // 4, "output": 150}}

    def notify(self, method, params):
        self.notices.append(params["text"])

    async def settle(self):
        if self.summariser != "silent":
            await asyncio.gather(*self.world.daemon.get(Historian).working.values())

    async def prepare(self):
        tools = [tool for tool in self.welcome["tools"] if tool["name"] not in self.denied]
        tools = [{key: tool[key] for key in ("name", "description", "parameters")} for tool in tools]
        pairs = zip(self.sent, self.messages, strict=False)
        keep = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] is pair[1], pairs))
        api = "openai-completions" if "deepseek" in self.model else "anthropic-messages"
        model = {"provider": "mock", "id": self.model, "api": api, "window": self.window, "prices": self.prices}
        facts = {"model": model, "tools": [tool["name"] for tool in tools], "marks": self.marks}
        for start in (keep, 0):
            fixed = None if start and self.system == self._system else self.system + msgspec.json.encode(tools).decode()
            listed = {"keep": start, "revision": self.revision, "messages": copy.deepcopy(self.messages[start:])}
            plan = await self.call("session.prepare", fixed=fixed, held=len(self.patches), **listed, **facts)
            if not plan.get("resync"):
                break
        self.sent, self.revision, self._system = list(self.messages), plan["revision"], self.system
        self.patches = self.patches[: plan.get("same", 0)] + msgspec.convert(plan["patches"], list[Patch])
        self.view = apply(self.messages, self.patches)
        self.plans.append(plan)
        body = {"model": self.model, "system": self.system, "tools": tools, "messages": list(map(wire, self.view))}
        return Request(body)

    async def ask(self):
        """A request that the provider accepts, after any retry that the daemon asks for."""
        while True:
            request = await self.prepare()
            try:
                anthropic.validate(request)
                if request.tokens > self.limit:
                    raise anthropic.overflow(request.tokens, self.limit)
                self.reasoning.check(request)
            except Refusal as refusal:
                self.refusals.append(refusal)
                if not (await self.call("session.report", error=str(refusal)))["retry"]:
                    raise
            else:
                self.requests.append(request)
                await self.call("session.report", usage={"input": request.tokens, "output": 50})
                await self.settle()
                return request

    def add(self, role, **fields):
        self.messages.append({"role": role, "timestamp": next(_serial), **fields})

    def say(self, text):
        self.add("user", content=[{"type": "text", "text": text}])

    async def step(self, *calls, text="", thinking=30):
        """One reply. A call is (tool, arguments, result); our own tools need no result. Returns the results."""
        request = await self.ask()
        content = []
        if self.reasoning.regime:
            self.reasoning.sign(signed := {}, request)
            content.append({"type": "thinking", "thinking": filler(thinking), "thinkingSignature": signed["signature"]})
        if text or not calls:
            content.append({"type": "text", "text": text or "Done."})
        ids = [f"call_{next(_serial)}" for _ in calls]
        content += [
            {"type": "toolCall", "id": i, "name": c[0], "arguments": c[1]} for i, c in zip(ids, calls, strict=True)
        ]
        self.add("assistant", content=content)
        results = []
        for call_id, (name, arguments, *given) in reversed(list(zip(ids, calls, strict=True))):
            result = given[0] if given else await self.tool(name, call_id, **arguments)
            blocks = result if isinstance(result, list) else [{"type": "text", "text": result}] * bool(result)
            self.add("toolResult", toolCallId=call_id, toolName=name, content=blocks)
            results.insert(0, result)
        self.call_ids = ids
        return results

    async def tool(self, name, call_id="", /, **arguments):
        return (await self.call("tool.call", name=name, arguments=arguments, call_id=call_id))["text"]

    async def run(self, output):
        await self.step(("bash", {"command": f"job {next(_serial)}"}, output))
        return self.call_ids[0]

    async def work(self, steps, tokens=1500):
        for _ in range(steps):
            await self.run(filler(tokens))

    async def command(self, name):
        return (await self.call("command.run", name=name))["text"]

    async def compact(self, reason="routine"):
        if answer := await self.call("session.checkpoint", reason=reason):
            self.messages = self.messages[answer["first_kept"] :]
            self.messages.insert(0, {"role": "compactionSummary", "summary": answer["summary"], "timestamp": 0})
        return answer

    def fork(self):
        """As OpenCode does it: nothing but the content says where the new session came from."""
        self.session = f"session-{next(_serial)}"
        self.messages = [message | {"timestamp": next(_serial)} for message in self.messages]

    @property
    def rebuilds(self):
        return [plan["rebuild"] for plan in self.plans if plan.get("rebuild")]


async def wander(host, rng, steps, drops=True):
    """Work as an untidy agent would, pausing after each step so that a test can look or interfere."""
    files = {f"src/file{n}.py": filler(rng.choice([200, 1500, 4000]), rng.random()) for n in range(6)}

    def call():
        path, roll = rng.choice(list(files)), rng.random()
        if roll < 0.25:
            return "read", {"path": path}, files[path]
        if roll < 0.5:
            old, new = rng.choice(files[path].splitlines()), filler(60, rng.random())
            files[path] = files[path].replace(old, new)
            return "edit", {"path": path, "oldText": old, "newText": new}, "Edited."
        if roll < 0.55:
            return "bash", {"command": "shot"}, [{"type": "image", "data": "aGk=", "mimeType": "image/png"}]
        if drops and roll < 0.63:
            first = rng.randint(1, 3 * len(host.requests) + 3)
            return "ctx_reduce", {"drop": f"{first}-{first + rng.randint(0, 12)}"}
        if drops and roll < 0.67:
            item = {"tool_call_id": rng.choice(getattr(host, "call_ids", None) or ["none"]), "summary": "It passed."}
            return "context", {"action": rng.choice(["summarize", "rebuild"]), "input": {"items": [item]}}
        size = rng.choice([0, 20, 400, 400, 3000, 3000, 9000, host.window])
        return "bash", {"command": f"job {rng.random()}"}, filler(size, rng.random()) * bool(size)

    for _ in range(steps):
        if not host.messages or host.messages[-1]["role"] == "assistant" or rng.random() < 0.04:
            host.say(f"Please see to {filler(rng.choice([10, 10, 300]), rng.random())}")
        calls = [call() for _ in range(rng.choice([0, 1, 1, 1, 1, 1, 2, 3]))]
        await host.step(
            *calls, text=rng.choice(["", filler(40 if calls else 400, rng.random())]), thinking=rng.choice([20, 600])
        )
        host.world.now += rng.choice([5] * 30 + [900])
        yield
