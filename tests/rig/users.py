"""What a user does in a host besides typing prompts. Make one before the host starts."""

import json
import threading

from tests.rig.sandbox import wait_for, write
from tests.rig.script import call

OPTIONS = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}]


def while_waiting(step, act):
    """A step after which the host waits for the user, who then acts."""

    def play(request):
        threading.Thread(target=act, daemon=True).start()
        return step

    return play


class User:
    """`answers` and `refuses` give a step for the model, or None where the host has no such thing.

    `shows` puts a file before the model with no tool call, and gives the words that the next prompt needs for it.
    """

    skills: str  # the folder in the host's home

    def __init__(self, host):
        self.host = host

    def install_skill(self, name, text):
        """Returns the call with which the agent loads it."""
        head = f"---\nname: {name}\ndescription: How to {name}\n---\n"
        return self.load_skill(name, write(self.host.home / self.skills / name / "SKILL.md", head + text))

    def load_skill(self, name, path):
        return self.host.read(path)

    def answers(self, question, answer):
        return None

    def refuses(self, reason):
        return None


class PiUser(User):
    skills = ".pi/agent/skills"

    def naming_skill(self, name, words):
        return f"/skill:{name} {words}"

    def shows(self, name):
        self.host.rpc("bash", command=f"cat {name}")  # as with `!command`
        return ""


class OmpUser(PiUser):
    skills = ".omp/agent/skills"

    def __init__(self, host):
        super().__init__(host)
        self.options = ["--mode", "rpc-ui"]  # or it has no tool for questions
        host.start = lambda: host._launch(*self.options)

    def load_skill(self, name, path):
        return call("read", path=f"skill://{name}")

    def shows(self, name):
        return f" @{name}" if name.startswith("log0") else super().shows(name)

    def answers(self, question, answer):
        def act():
            for method, value in (("select", "Other (type your own)"), ("editor", answer)):
                dialog = wait_for(lambda method=method: self.host.shown(method), "the question")[-1]
                reply = {"type": "extension_ui_response", "id": dialog["id"], "value": value}
                self.host.process.stdin.write(json.dumps(reply).encode() + b"\n")
                self.host.process.stdin.flush()

        return while_waiting(call("ask", questions=[{"id": "one", "question": question, "options": OPTIONS}]), act)


class OpenCode1User(User):
    skills = ".config/opencode/skills"
    shell_permission = "bash"

    def __init__(self, host):
        super().__init__(host)
        host.configure("agent", "build", "permission", value={self.shell_permission: {"*": "allow", "touch *": "ask"}})

    def load_skill(self, name, path):
        return call("skill", name=name)

    def _waiting(self, path):
        return wait_for(lambda: self.host.api("GET", path), "the host to ask")[0]

    def _answer(self, answer):
        self.host.api("POST", f"/question/{self._waiting('/question')['id']}/reply", {"answers": [[answer]]})

    def _refuse(self, reason):
        path = f"/permission/{self._waiting('/permission')['id']}/reply"
        self.host.api("POST", path, {"reply": "reject", "message": reason})

    def answers(self, question, answer):
        asking = call("question", questions=[{"question": question, "header": "Choice", "options": OPTIONS}])
        return while_waiting(asking, lambda: self._answer(answer))

    def refuses(self, reason):
        return while_waiting(self.host.shell("touch refused"), lambda: self._refuse(reason))

    def shows(self, name):
        file = {"type": "file", "mime": "text/plain", "filename": name, "url": (self.host.project / name).as_uri()}
        self.host.api("POST", f"/session/{self.host.session}/message", {"noReply": True, "parts": [file]})
        return ""

    def switches_to(self, agent):
        self.host.prompt = lambda text: self.host.send(text, "message", agent=agent)


class OpenCode2User(OpenCode1User):
    shell_permission = "shell"

    def load_skill(self, name, path):
        return call("skill", id=name)

    def _waiting(self, kind):
        path = f"/api/session/{self.host.session}/{kind}"
        return wait_for(lambda: self.host.api("GET", path)["data"], "the host to ask")[0]

    def _answer(self, answer):
        form = self._waiting("form")
        self.host._post(f"form/{form['id']}/reply", answer={form["fields"][0]["key"]: answer})

    def _refuse(self, reason):
        self.host._post(f"permission/{self._waiting('permission')['id']}/reply", decision="reject", message=reason)

    def switches_to(self, agent):
        self.host._post("agent", agent=agent)

    def shows(self, name):
        self.host._post("shell", command=f"cat {name}")
        return ""


class ClaudeUser(User):
    skills = ".claude/skills"
    # The terminal interface puts this in front of a reason. A program that embeds the host writes the whole message.
    REFUSAL = (
        "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, "
        "the new_string was NOT written to the file). To tell you how to proceed, the user said:\n"
    )

    def __init__(self, host):
        super().__init__(host)
        host.tools += ",Skill"
        host.asking_tools = "AskUserQuestion,Write,ExitPlanMode"

    def load_skill(self, name, path):
        return call("Skill", skill=name)

    def naming_skill(self, name, words):
        return f"/{name} {words}"

    def shows(self, name):
        return f" @{name}"

    def answers(self, question, answer):
        questions = [{"question": question, "header": "Choice", "options": OPTIONS, "multiSelect": False}]
        asking = call("AskUserQuestion", questions=questions)
        answered = asking["input"] | {"answers": {question: answer}}
        self.host.decisions[asking["id"]] = {"behavior": "allow", "updatedInput": answered}
        return asking

    def refuses(self, reason):
        writing = call("Write", file_path=str(self.host.project / "refused"), content="")
        self.host.decisions[writing["id"]] = {"behavior": "deny", "message": self.REFUSAL + reason}
        return writing


USERS = {"pi": PiUser, "omp": OmpUser, "opencode1": OpenCode1User, "opencode2": OpenCode2User, "claude": ClaudeUser}
