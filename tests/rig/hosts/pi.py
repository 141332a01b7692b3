"""Pi and OMP, driven over their RPC mode."""

import contextlib
import itertools
import json
import re
import threading
from pathlib import Path

from tests.rig.host import Host
from tests.rig.programs import CACHE, RUNTIME
from tests.rig.sandbox import PATIENCE, wait_for, write
from tests.rig.script import call

APIS = {
    "anthropic": "anthropic-messages",
    "openai": "openai-completions",
    "responses": "openai-responses",
    "gemini": "google-generative-ai",
}


class Pi(Host):
    name = adapter = "pi"
    program = CACHE / "pi/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js"
    can = frozenset({"commands", "fork", "undo", "switch_model", "compact", "deny", "todo", "summarize_own_tools"})
    run_over = "agent_settled"
    session_file = None
    model_id = "main"

    @property
    def agent_dir(self):
        return self.home / f".{self.name}" / "agent"

    def provider(self):
        return {
            "baseUrl": self.model.url + "/v1" * (self.wire != "anthropic"),
            "api": APIS[self.wire],
            "apiKey": "fake-key",
            "models": [
                {
                    "id": name,
                    "name": name,
                    "reasoning": True,
                    "input": ["text", "image"],
                    "contextWindow": window,
                    "maxTokens": 8000,
                    "cost": {"input": 1, "output": 5, "cacheRead": 0.1, "cacheWrite": 1.25},
                }
                for name, window in (("main", self.model.window), ("small", self.model.window // 2))
            ],
        }

    def prepare_home(self):
        self.env |= {"PI_OFFLINE": "1", "NODE_COMPILE_CACHE": str(CACHE / "compiled")}
        write(self.agent_dir / "models.json", {"providers": {"mock": self.provider()}})

    def command_line(self):
        """Starts the terminal interface."""
        denial = ["--exclude-tools", ",".join(self.denied)] if self.denied else []
        return [RUNTIME / "node", self.program, "--model", f"mock/{self.model_id}", *denial]

    def start(self, resume=False):
        self._launch(*(["--session", self.session_file] if resume else []))

    def _launch(self, *arguments):
        self.events, self._ids, self._heard = [], itertools.count(1), threading.Condition()
        undo = Path(__file__).with_name("pi_undo.ts")
        self.spawn(*self.command_line(), "--mode", "rpc", "--extension", undo, *arguments)
        threading.Thread(target=self._listen, args=(self.process.stdout, self.events, self._heard), daemon=True).start()
        self.settle()

    def _wants(self, line):
        return b'"message_update"' not in line[:40]

    def _listen(self, stream, events, heard):
        def note(event):
            with heard:
                events.append(event)
                heard.notify_all()

        with stream:
            for line in stream:
                if self._wants(line):
                    with contextlib.suppress(ValueError):
                        note(json.loads(line))
        note({"type": "exit"})

    def _await(self, since, **wanted):
        def found():
            return next((e for e in self.events[since:] if e["type"] == "exit" or wanted.items() <= e.items()), None)

        with self._heard:
            event = self._heard.wait_for(found, PATIENCE)
        assert event, f"{self.name} never sent {wanted}"
        assert event["type"] != "exit", f"{self.name} exited: {(self.home / 'stderr.txt').read_text()[-2000:]}"
        thrown = [event for event in self.events if event["type"] == "extension_error"]
        assert not thrown, f"an extension threw: {thrown[0]}"
        return event

    def rpc(self, kind, check=True, **fields):
        ident, since = str(next(self._ids)), len(self.events)
        self.process.stdin.write(json.dumps({"id": ident, "type": kind, **fields}).encode() + b"\n")
        self.process.stdin.flush()
        response = self._await(since, type="response", id=ident)
        assert response["success"] or not check, f"{kind} failed: {response.get('error')}"
        return response.get("data") or {}

    def settle(self):
        def idle():
            state = self.rpc("get_state")
            self.session_file = state.get("sessionFile")
            return not (state["isStreaming"] or state["isCompacting"])

        wait_for(idle, f"{self.name} to come to rest")

    def prompt(self, text, **fields):
        since = len(self.events)
        self.rpc("prompt", message=text, streamingBehavior="followUp", **fields)
        self._await(since, type=self.run_over)
        self.settle()

    def shown(self, method, since=0):
        """What extensions have asked the interface to show: "notify", "setStatus" or "setWidget"."""
        return [event for event in self.events[since:] if event.get("method") == method]

    def command(self, line):
        since = len(self.events)
        self.rpc("prompt", message=line)
        self._await(since, method="notify")
        return "\n".join(event["message"] for event in self.shown("notify", since))

    def new_session(self):
        self.rpc("new_session")
        self.settle()

    def fork(self):
        self.rpc("clone")
        self.settle()

    def undo(self, prompts=1):
        def length():
            return self.rpc("get_state")["messageCount"]

        before = length()
        self.rpc("prompt", message=f"/rig-undo {prompts}")
        wait_for(lambda: length() != before, "the move within the session tree")

    def switch_model(self):
        self.model_id = "small"
        self.model.limits["small"] = self.model.window // 2
        self.rpc("set_model", provider="mock", modelId="small")

    def compact(self):
        self.rpc("compact", check=False)  # an extension may cancel it
        self.settle()

    def shell(self, command):
        return call("bash", command=command)

    def read(self, path):
        return call("read", path=str(path))

    def read_lines(self, path, first, count):
        return call("read", path=str(path), offset=first, limit=count)

    def edit(self, path, old, new):
        return call("edit", path=str(path), edits=[{"oldText": old, "newText": new}])

    def todo(self, items):
        return call("todowrite", todos=[{"content": item, "status": "pending"} for item in items])


class Omp(Pi):
    name = adapter = "omp"
    program = CACHE / "omp/node_modules/@oh-my-pi/pi-coding-agent/dist/cli.js"
    can = Pi.can - {"deny"} | {"subagent"}  # its allow-list does not reach an extension's tools
    run_over = "agent_end"
    restarts_within = 1.5
    read_lines, edit = Host.read_lines, Host.edit  # its own tools take other arguments than Pi's

    def prepare_home(self):
        self.env["BUN_RUNTIME_TRANSPILER_CACHE_PATH"] = str(CACHE / "compiled")
        write(self.agent_dir / "models.yml", {"providers": {"mock": self.provider() | {"auth": "apiKey"}}})
        # OMP has no offline switch: left alone it refreshes catalogues and probes local ports.
        write(
            self.agent_dir / "config.yml",
            f"disabledProviders: {json.dumps(self._providers())}\n"
            "startup:\n  checkUpdate: false\n  setupWizard: false\n"
            'marketplace:\n  autoUpdate: "off"\n'
            "dev:\n  autoqa: false\n"
            'power:\n  sleepPrevention: "off"\n'
            'completion:\n  notify: "off"\n'
            "async:\n  enabled: false\n",
        )

    def _providers(self):
        catalog = self.program.parents[2] / "pi-catalog" / "src"
        described = re.findall(r'\| "([\w.-]+)"', (catalog / "compat" / "provider-ids.ts").read_text())
        listed = json.loads((catalog / "models.json").read_text())
        return sorted({*listed, *described, "ollama", "llama.cpp", "lm-studio"})

    def command_line(self):
        options = ["--model", f"mock/{self.model_id}", "--no-title", "--no-lsp"]
        return [RUNTIME / "bun", "--no-install", self.program, *options]

    def fork(self):
        self.stop()
        self._launch("--fork", self.session_file)

    def subagent(self, task):
        return call("task", context="A test.", tasks=[{"agent": "task", "task": task}])

    def finish_subagent(self):
        return call("yield", data="Done.")

    def todo(self, items):
        return call("todo", op="init", items=list(items))


HOSTS = [Pi, Omp]
