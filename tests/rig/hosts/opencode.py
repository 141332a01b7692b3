"""OpenCode 1 and 2, each driven over the HTTP interface of one `serve` process."""

import base64
import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import threading
from urllib.parse import quote

from magic_context.config import jsonc
from tests.rig.host import Host
from tests.rig.programs import CACHE
from tests.rig.sandbox import PATIENCE, wait_for, write
from tests.rig.script import SUMMARY, call

_OFFLINE = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "FREE_MODELS")
_PASSWORD = "fake-password"
_PACKAGES = {"anthropic": "anthropic", "openai": "openai-compatible", "responses": "openai", "gemini": "google"}


class OpenCode(Host):
    adapter = "opencode"
    can = frozenset({"commands", "fork", "undo", "switch_model", "compact", "subagent", "deny", "summarize_own_tools"})
    process = session = None
    provider_id, model_id = "mock", "main"
    events_path: str
    path_argument: str

    @property
    def config_file(self):
        return self.home / ".config/opencode/opencode.json"

    @property
    def database(self):
        return self.home / ".local/share/opencode/opencode.db"

    def prepare_home(self):
        self.directory = self.project  # where new sessions start; one process serves many
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in _OFFLINE}
        self.env |= {"OPENCODE_PASSWORD": _PASSWORD, "OPENCODE_SERVER_PASSWORD": _PASSWORD}
        models = {
            name: {
                "limit": {"context": window, "output": 8000},
                "cost": {"input": 1, "output": 5, "cache_read": 0.1, "cache_write": 1.25},
                "modalities": {"input": ["text", "image"], "output": ["text"]},
            }
            for name, window in (("main", self.model.window), ("small", self.model.window // 2))
        }
        provider = {
            "npm": f"@ai-sdk/{_PACKAGES[self.wire]}",
            "options": {"baseURL": self.model.url + "/v1", "apiKey": "fake-key"},
            "models": models,
        }
        config = {"autoupdate": False, "share": "disabled", "snapshot": False, "model": "mock/main"}
        write(self.config_file, config | {"enabled_providers": ["mock"], "provider": {"mock": provider}})

    def configure(self, *keys, value):
        """Set one key of the host's own config."""
        self.config_file.write_text(jsonc.put(self.config_file.read_text(), keys, value))

    def start(self, resume=False):
        self.configure("permission", value={"external_directory": "allow"} | dict.fromkeys(self.denied, "deny"))
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        output = self.home / "output.txt"
        with output.open("w") as file:
            self.process = subprocess.Popen(
                [self.program, "serve", "--port", str(self.port)],
                cwd=self.project,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        wait_for(lambda: "listening" in output.read_text() or self.process.poll() is not None, f"{self.name} to start")
        assert self.process.poll() is None, f"{self.name} exited: {output.read_text()[-2000:]}"
        self.events = []
        threading.Thread(
            target=self._listen, args=(self._send("GET", self.events_path), self.events), daemon=True
        ).start()
        if not resume:
            self.new_session()

    def stop(self):
        process, self.process = self.process, None
        if process:
            try:
                process.terminate()
                process.wait(30)
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def _send(self, method, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        headers = {
            "content-type": "application/json",
            "authorization": "Basic " + base64.b64encode(f"opencode:{_PASSWORD}".encode()).decode(),
            "x-opencode-directory": quote(str(self.directory)),
        }
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        return connection

    @staticmethod
    def _listen(connection, events):
        with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
            for line in connection.getresponse():
                if line.startswith(b"data:") and (b"magic-context" in line or b"tui." in line):
                    events.append(json.loads(line[5:]))

    def api(self, method, path, body=None, check=True):
        with contextlib.closing(self._send(method, path, body)) as connection:
            response = connection.getresponse()
            text = response.read()
        assert response.status < 300 or not check, f"{method} {path}: {response.status} {text[:500]}"
        return json.loads(text) if text else None

    def read(self, path):
        return call("read", **{self.path_argument: str(path)})

    def edit(self, path, old, new):
        return call("edit", **{self.path_argument: str(path)}, oldString=old, newString=new)

    def undo(self, prompts=1):
        self.revert(self.prompt_ids()[-prompts])

    def switch_model(self):
        self.model_id = "small"
        self.model.limits["small"] = self.model.window // 2


class OpenCode1(OpenCode):
    name = "opencode1"
    program = CACHE / "opencode1/node_modules/.bin/opencode"
    can = OpenCode.can | {"todo"}
    events_path, path_argument = "/event", "filePath"

    def prepare_home(self):
        super().prepare_home()
        # Without these, each start waits for an npm install into the config folder.
        (self.config_file.parent / "node_modules").mkdir(exist_ok=True)
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        write(self.config_file.with_name("package-lock.json"), lock)

    def new_session(self, titled=True):
        self.session = self.api("POST", "/session", {"title": "A test"} if titled else {})["id"]

    def delete(self):
        self.api("DELETE", f"/session/{self.session}")

    def _model(self):
        return {"providerID": self.provider_id, "modelID": self.model_id}

    def _messages(self):
        return self.api("GET", f"/session/{self.session}/message")

    def send(self, text, route="prompt_async", **body):
        body |= {"model": self._model(), "parts": [{"type": "text", "text": text}]}
        self.api("POST", f"/session/{self.session}/{route}", body, check=False)

    def prompt(self, text, **body):
        self.send(text, "message", **body)

    def settle(self):
        wait_for(lambda: self.session not in self.api("GET", "/session/status"), f"{self.name} to come to rest")

    def _shown(self):
        """Toasts, and text in the transcript that is not for the model."""
        toasts = [event["properties"]["message"] for event in self.events if event["type"] == "tui.toast.show"]
        return toasts, [part["text"] for each in self._messages() for part in each["parts"] if part.get("ignored")]

    def command(self, line):
        name, _, arguments = line.removeprefix("/").partition(" ")
        before = self._shown()
        # A plugin can keep a command from the model only by failing it.
        self.api("POST", f"/session/{self.session}/command", {"command": name, "arguments": arguments}, check=False)
        shown = wait_for(
            lambda: [text for old, now in zip(before, self._shown(), strict=True) for text in now[len(old) :]], line
        )
        return "\n".join(shown)

    def fork(self):
        self.session = self.api("POST", f"/session/{self.session}/fork", {})["id"]

    def prompt_ids(self):
        typed = (each for each in self._messages() if each["info"]["role"] == "user")
        return [each["info"]["id"] for each in typed if any(not part.get("ignored") for part in each["parts"])]

    def revert(self, message):
        self.api("POST", f"/session/{self.session}/revert", {"messageID": message})

    def compact(self):
        self.api("POST", f"/session/{self.session}/summarize", self._model())

    def shell(self, command):
        return call("bash", command=command)

    def subagent(self, task, agent="general"):
        return call("task", description="A test", prompt=task, subagent_type=agent)

    def todo(self, items):
        return call("todowrite", todos=[{"content": item, "status": "pending", "priority": "high"} for item in items])


class OpenCode2(OpenCode):
    name = "opencode2"
    program = CACHE / "opencode2/node_modules/.bin/opencode"
    events_path, path_argument = "/api/event", "path"

    def prepare_home(self):
        super().prepare_home()
        # These look for model servers on local ports.
        self.configure("plugins", value=[f"-opencode.provider.{name}" for name in ("ollama", "lmstudio", "vllm")])
        # Its compaction request offers the agent's tools.
        self.model.is_agent = lambda request: (
            bool(request.tools) and "<template>" not in json.dumps(request.body["messages"][-2:])
        )

    def new_session(self, titled=True):
        body = {"location": {"directory": str(self.directory)}} | ({"title": "A test"} if titled else {})
        self.session = self.api("POST", "/api/session", body)["data"]["id"]

    def delete(self):
        self.api("DELETE", f"/api/session/{self.session}")

    def _post(self, action, **body):
        return self.api("POST", f"/api/session/{self.session}/{action}", body)

    def send(self, text):
        self._post("prompt", text=text)

    def prompt(self, text):
        self.send(text)
        self.settle()

    def settle(self):
        self.api("POST", f"/api/experimental/session/{self.session}/wait")

    def command(self, line):
        name, _, arguments = line.removeprefix("/").partition(" ")
        since = len(self.events)
        self._post("command", name=name, text=arguments)
        shown = wait_for(lambda: [e for e in self.events[since:] if e["type"] == "rpc.magic-context.output"], line)
        return shown[0]["data"]["text"]

    def fork(self):
        self.session = self._post("fork")["data"]["id"]

    def prompt_ids(self):
        messages = self.api("GET", f"/api/session/{self.session}/message?type=user&order=asc&limit=200")["data"]
        return [message["id"] for message in messages]

    def revert(self, message):
        self._post("revert/stage", messageID=message, files=False)

    def switch_model(self):
        super().switch_model()
        self._post("model", model={"providerID": self.provider_id, "id": self.model_id})

    def compact(self):
        side, self.model.side = self.model.side, lambda request: f"## Objective\n{SUMMARY}"  # the heading is required
        self._post("compact")
        self.settle()
        self.model.side = side

    def shell(self, command):
        return call("shell", command=command)

    def subagent(self, task, agent="general"):
        return call("subagent", description="A test", prompt=task, agent=agent)


HOSTS = [OpenCode1, OpenCode2]
