"""Claude Code, driven over its stream-json mode."""

import json
import queue
import threading
import uuid

from tests.rig.host import Host
from tests.rig.programs import CACHE, SYSTEM
from tests.rig.sandbox import COMMAND, PATIENCE, write
from tests.rig.script import call

KEY = "sk-ant-api03-a-fake-key-for-the-scripted-model"
MAIN, SMALL = "claude-opus-5-6", "claude-sonnet-4-6"  # the second takes no system messages, so history is redrawn
OFFLINE = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING")


def is_agent(request):
    return bool(request.tools) and request.headers.get("x-claude-code-request-class") not in ("compaction", "auxiliary")


class ClaudeCode(Host):
    name, adapter = "claude", "ck-mc"
    program = CACHE / f"claude/node_modules/@anthropic-ai/claude-code-{SYSTEM}/claude"
    can = frozenset({"commands", "fork", "undo", "switch_model", "compact", "subagent", "deny"})
    session = None
    model_id = MAIN
    # Its other tools would fill a small test window by themselves.
    tools = "Bash,Read,Agent"
    asking_tools = ""  # more tools, whose calls wait for the user

    @property
    def config_dir(self):
        return self.home / ".claude"

    def prepare_home(self):
        self.decisions = {}  # by call id, what the user says when asked; any other call is allowed
        self.model.system_messages, self.model.is_agent = True, is_agent
        self.env |= dict.fromkeys((*OFFLINE, "DISABLE_AUTOUPDATER", "CLAUDE_CODE_GATEWAY_HINT_HEADERS"), "1")
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": KEY}
        self.env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = "8000"
        self.env["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(self.model.window)
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        write(self.home / ".claude.json", state)

    def command_line(self):
        """Starts the terminal interface."""
        denial = [f"--disallowedTools=mcp__magic-context__{name}" for name in self.denied]
        allowed = "Bash,Read,Edit" if self.tools == "default" else self.tools
        tools = ",".join(filter(None, [self.tools, self.asking_tools]))
        options = [f"--tools={tools}", f"--allowedTools={allowed}", "--permission-mode=manual", *denial]
        if not self.wired:  # or a resumed conversation keeps the definitions of tools that are gone
            options.append("--system-prompt-snapshot=off")
        return [*([COMMAND, "run", "--"] if self.wired else []), self.program, f"--model={self.model_id}", *options]

    def start(self, resume=False):
        self._launch(*(["--continue"] if resume else []))

    def _launch(self, *arguments):
        streams = ["--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]
        streams += ["--permission-prompt-tool=stdio"] if self.asking_tools else []
        self.events, self._inbox = [], queue.Queue()
        self.spawn(*self.command_line(), *streams, *arguments)
        threading.Thread(target=self._listen, args=(self.process.stdout, self._inbox), daemon=True).start()
        self.control("initialize")

    @staticmethod
    def _listen(stream, inbox):
        with stream:
            for line in stream:
                inbox.put(json.loads(line))
        inbox.put(None)

    def _send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def _decide(self, request_id, asked):
        decision = self.decisions.get(asked["tool_use_id"], {"behavior": "allow", "updatedInput": asked["input"]})
        response = {"subtype": "success", "request_id": request_id, "response": decision}
        self._send({"type": "control_response", "response": response})

    def _exchange(self, message, until):
        self._send(message)
        while True:
            event = self._inbox.get(timeout=PATIENCE)
            assert event, f"Claude Code exited: {(self.home / 'stderr.txt').read_text()[-2000:]}"
            self.events.append(event)
            if event["type"] == "control_request":
                self._decide(event["request_id"], event["request"])
            if event["type"] == until:
                return event

    def control(self, subtype, **fields):
        request = {
            "type": "control_request",
            "request_id": str(uuid.uuid4()),
            "request": {"subtype": subtype, **fields},
        }
        response = self._exchange(request, "control_response")["response"]
        assert response["subtype"] == "success", response

    def prompt(self, text):
        result = self._exchange({"type": "user", "message": {"role": "user", "content": text}}, "result")
        self.session = result["session_id"]
        return result.get("result", "")

    command = prompt

    def transcript(self):
        return next(self.config_dir.glob(f"projects/*/{self.session}.jsonl"))

    def new_session(self):
        self.prompt("/clear")

    def fork(self):
        self.stop()
        self._launch("--resume", self.session, "--fork-session")

    def undo(self, prompts=1):
        self.stop()
        rows = [json.loads(line) for line in self.transcript().read_text().splitlines()]
        typed = [row for row in rows if row["type"] == "user" and isinstance(row["message"]["content"], str)]
        self._launch("--resume", self.session, "--resume-session-at", typed[-prompts]["parentUuid"])

    def switch_model(self):
        self.model_id = SMALL
        self.model.limits[SMALL] = self.model.window // 2
        self.env["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(self.model.window // 2)
        self.restart()  # the window is one setting for the whole process

    def compact(self):
        self.prompt("/compact")

    def shell(self, command):
        return call("Bash", command=command)

    def read(self, path):
        return call("Read", file_path=str(self.project / path))

    def read_lines(self, path, first, count):
        return call("Read", file_path=str(self.project / path), offset=first, limit=count)

    def edit(self, path, old, new):
        return call("Edit", file_path=str(self.project / path), old_string=old, new_string=new)

    def offer_all_tools(self):
        self.tools = "default"

    def subagent(self, task):
        return call(
            "Agent", description="A task", prompt=task, subagent_type="general-purpose", run_in_background=False
        )


HOSTS = [ClaudeCode]
