"""Codex, driven over the JSON-RPC of its app server, which its terminal interface is a client of."""

import base64
import itertools
import json
import queue
import shlex
import subprocess
import threading

import tomlkit

from tests.rig.host import Host
from tests.rig.programs import CACHE
from tests.rig.sandbox import COMMAND, PATIENCE, write
from tests.rig.script import call

KEY, ACCOUNT = "sk-a-fake-key-for-the-scripted-model", "a-fake-account"
SCRIPTING, DIRECT = "gpt-6.3-astra", "gpt-5.5"  # the first calls tools from scripts, and the second by themselves
OFFLINE = ("plugins", "apps", "unbounded_connection_retries", "daemon_auto_start", "daemon_updates")


def about(request):
    return json.loads(request.headers.get("x-codex-turn-metadata", "{}"))


def is_agent(request):
    described = about(request)
    return described.get("request_kind") == "turn" and described.get("thread_source") != "thread_title"


def unsigned_token():
    claims = {"email": "user@example.com", "exp": 4_000_000_000}
    claims["https://api.openai.com/auth"] = {"chatgpt_plan_type": "pro", "chatgpt_account_id": ACCOUNT}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims, "unsigned"))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


class Codex(Host):
    name = adapter = "codex"
    program = CACHE / "codex/node_modules/.bin/codex"
    can = frozenset({"commands", "fork", "undo", "switch_model", "compact", "subagent", "deny"})
    thread = None

    def __init__(self, sandbox, model, variant=""):
        """Codex has one wire. The variant may hold "login", for ChatGPT's in place of a key, and "direct"."""
        self.has_side_calls, self.direct = "login" not in variant, "direct" in variant
        self.model_id, self.window = DIRECT if self.direct else SCRIPTING, model.window
        self.arguments = []  # more for the command line
        super().__init__(sandbox, model, "responses")

    @property
    def config_file(self):
        return self.home / ".codex/config.toml"

    def prepare_home(self):
        self.model.is_agent = is_agent
        config = {
            "openai_base_url": f"{self.model.url}/v1",
            "chatgpt_base_url": f"{self.model.url}/backend-api/",
            "check_for_update_on_startup": False,
            "approval_policy": "never",
            "sandbox_mode": "danger-full-access",
            "allow_login_shell": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "features": dict.fromkeys((*OFFLINE, "shell_snapshot"), False) | {"multi_agent_v2": True},
            "projects": {str(self.project): {"trust_level": "trusted"}},
        }
        write(self.config_file, tomlkit.dumps(config))
        login = {"auth_mode": "apikey", "OPENAI_API_KEY": KEY}
        if not self.has_side_calls:
            tokens = dict.fromkeys(("id_token", "access_token"), unsigned_token())
            tokens |= {"refresh_token": "never-used", "account_id": ACCOUNT}
            login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2099-01-01T00:00:00Z"}
            account = {"id": ACCOUNT, "workspace_backend_origin": self.model.url.replace("http:", "https:")}
            account["account_routing_override"] = "NO_CONSTRAINT"
            self.model.pages["/backend-api/wham/accounts/check"] = {"accounts": [account]}
        write(self.home / ".codex/auth.json", login)

    def command_line(self):
        """Starts the terminal interface."""
        settings = [f"model={self.model_id}", f"model_context_window={self.window}"]
        if self.denied:
            settings.append(f"mcp_servers.magic-context.disabled_tools={json.dumps(self.denied)}")
        options = [word for setting in settings for word in ("-c", setting)]
        return [*([COMMAND, "run", "--"] if self.wired else []), self.program, *options, *self.arguments]

    def start(self, resume=False):
        self.events, self._inbox, self._ids = [], queue.Queue(), itertools.count(1)
        self.spawn(*self.command_line(), "app-server")
        threading.Thread(target=self._listen, args=(self.process.stdout, self._inbox), daemon=True).start()
        self.ask("initialize", clientInfo={"name": "tests", "version": "1"}, capabilities={"experimentalApi": True})
        if resume:
            self.ask("thread/resume", threadId=self.thread, model=self.model_id)
        else:
            self.new_session()

    @staticmethod
    def _listen(stream, inbox):
        with stream:
            for line in stream:
                inbox.put(json.loads(line))
        inbox.put(None)

    def send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def _until(self, is_awaited, since):
        for index in itertools.count(since):
            if index == len(self.events):
                event = self._inbox.get(timeout=PATIENCE)
                assert event, f"Codex exited: {(self.home / 'stderr.txt').read_text()[-2000:]}"
                self.events.append(event)
                if event.get("method") == "item/tool/requestUserInput":
                    self.send({"id": event["id"], "result": {"answers": self.answers}})
            if is_awaited(self.events[index]):
                return self.events[index]
        return None

    def ask(self, method, **params):
        number = next(self._ids)
        self.send({"id": number, "method": method, "params": params})
        reply = self._until(lambda event: event.get("id") == number and "method" not in event, len(self.events))
        assert "result" in reply, reply
        return reply["result"]

    def _run(self, method, **params):
        """Returns what the user is shown of the turn."""

        def is_ours(event, name):
            return event.get("method") == name and event["params"]["threadId"] == self.thread

        since = len(self.events)
        self.ask(method, threadId=self.thread, **params)
        self._turns.append(self._until(lambda event: is_ours(event, "turn/completed"), since)["params"]["turn"]["id"])
        items = (event["params"]["item"] for event in self.events[since:] if is_ours(event, "item/completed"))
        return "\n".join(item["text"] for item in items if item["type"] == "agentMessage")

    def prompt(self, text, **settings):
        return self._run("turn/start", input=[{"type": "text", "text": text}], **settings)

    command = prompt

    def steer(self, text, request):
        """Type while the model is answering this request."""
        params = {"threadId": self.thread, "expectedTurnId": about(request)["turn_id"]}
        self.send(
            {"id": "steer", "method": "turn/steer", "params": params | {"input": [{"type": "text", "text": text}]}}
        )

    def rollout(self):
        return max(
            self.home.glob(f".codex/sessions/**/rollout-*{self.thread}*.jsonl"), key=lambda path: path.stat().st_mtime
        )

    def fork(self):
        self.thread = self.ask("thread/fork", threadId=self.thread)["thread"]["id"]

    def undo(self, prompts=1):
        self.ask("thread/revert", threadId=self.thread, beforeTurnId=self._turns[-prompts])
        del self._turns[-prompts:]

    def switch_model(self):
        """`model_context_window` holds for every model, so two windows take a list of models of our own."""
        listed = subprocess.run([self.program, "debug", "models", "--bundled"], env=self.env, capture_output=True)
        [first] = (each for each in json.loads(listed.stdout)["models"] if each["slug"] == self.model_id)
        self.model_id, self.model.limits["small"] = "small", self.window // 2
        small = first | {"slug": "small", "max_context_window": self.window // 2}
        self.arguments += ["-c", f"model_catalog_json={write(self.home / 'models.json', {'models': [first, small]})}"]
        self.restart()

    def compact(self):
        self._run("thread/compact/start")

    def shell(self, command):
        if self.direct:
            return call("exec_command", cmd=command)
        return call(
            "exec", input=f"const r = await tools.exec_command({{cmd: {json.dumps(command)}}});\ntext(r.output);"
        )

    def read(self, path):
        return self.shell(f"cat {shlex.quote(str(path))}")

    def view_image(self, path):
        if self.direct:
            return call("view_image", path=str(path))
        return call("exec", input=f"image((await tools.view_image({{path: {json.dumps(str(path))}}})).image_url);")

    def new_session(self):
        self.thread, self._turns = self.ask("thread/start")["thread"]["id"], []

    def patch(self, patch):
        if self.direct:
            return call("apply_patch", input=patch)
        return call("exec", input=f"text(await tools.apply_patch({json.dumps(patch)}));")

    def edit(self, path, old, new):
        """A patch changes whole lines, so it takes in the rest of the first and the last."""
        before, _, after = (self.project / path).read_text().partition(old)
        head, tail = before.rpartition("\n")[2], "" if old.endswith("\n") else after.partition("\n")[0]
        lines = [sign + line for sign, text in (("-", old), ("+", new)) for line in (head + text + tail).splitlines()]
        return self.patch("\n".join(["*** Begin Patch", f"*** Update File: {path}", "@@", *lines, "*** End Patch"]))

    def subagent(self, task):
        return [call("spawn_agent", task_name="task", message=task), call("wait_agent", timeout_ms=PATIENCE * 1000)]


HOSTS = [Codex]
