"""What a test can do with a real host. A driver implements the abstract methods and those of its `can`."""

import abc
import contextlib
import importlib
import os
import pkgutil
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from tests.rig.programs import require
from tests.rig.sandbox import wait_for


class Host(abc.ABC):
    name: str  # in test ids
    adapter: str  # for `setup --host`
    program: Path  # exists once the host is installed
    # Any of: commands, fork, undo, switch_model, compact, subagent, deny, todo, and
    # summarize_own_tools (the host's own tools take `summarize: true`).
    can: frozenset[str]
    has_side_calls = True  # its login may pay for our summaries
    process = None
    restarts_within = 0  # seconds after a run has seemed to end, in which the host may take it up again

    def __init__(self, sandbox, model, wire="anthropic"):
        require(self.program.exists(), self.name)
        self.sandbox, self.model, self.wire = sandbox, model, wire  # wire is a key of provider.WIRES
        self.project, self.home = sandbox.project, sandbox.root / f"home-{self.name}"
        self.home.mkdir(exist_ok=True)
        self.env = sandbox.env | {"HOME": str(self.home)}  # read at each start
        self.denied = ()  # those of our tools that the host's allow-list leaves out; read at each start
        self.wired = False
        self.prepare_home()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def setup(self):
        self.sandbox.cli("setup", "--host", self.adapter, "--yes", env=self.env)
        self.wired = True

    def uninstall(self):
        self.sandbox.cli("uninstall", "--yes", env=self.env)
        self.wired = False

    def spawn(self, *command):
        """Start the host's process, talking over its standard streams."""
        with (self.home / "stderr.txt").open("a") as stderr:
            streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
            self.process = subprocess.Popen(command, cwd=self.project, env=self.env, start_new_session=True, **streams)

    def stop(self):
        process, self.process = self.process, None
        if process:
            try:
                if process.stdin:
                    with contextlib.suppress(BrokenPipeError):
                        process.stdin.close()
                else:
                    process.terminate()
                process.wait(60)  # a host that our shim keeps alive is a failure
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def restart(self):
        self.stop()
        self.start(resume=True)

    def new_session(self):
        self.stop()
        self.start()

    def turn(self, text, *steps):
        """Type a prompt, let the model play the steps and then "Done.", and return the requests that it took."""
        model, before = self.model, len(self.model.requests)
        model.play(*steps, "Done.")
        self.prompt(text)
        if model.steps and not model.errors:  # the run died; a plugin may be about to restart it
            try:
                wait_for(lambda: not model.steps, "the run to go on", seconds=20)
            except AssertionError:
                model.check()
                raise
            self.settle()
        if model.errors:
            raise model.errors[0]
        return model.requests[before:]

    @abc.abstractmethod
    def prepare_home(self):
        """Write the host's own config: offline, and two models at `model.url` with a window of `model.window`."""

    @abc.abstractmethod
    def start(self, resume=False):
        """Start a host process in the project, in a new session or in the one that it was last in."""

    @abc.abstractmethod
    def prompt(self, text):
        """Send a prompt and wait for the run to end, well or badly."""

    @abc.abstractmethod
    def shell(self, command):
        """A `call` of the host's shell tool."""

    @abc.abstractmethod
    def read(self, path):
        """A `call` of the host's tool for reading a file."""

    def view_image(self, path):
        """A `call` that shows the model an image file."""
        return self.read(path)

    def read_lines(self, path, first, count):
        """A `call` that reads part of a file. Lines count from 1."""
        return self.shell(f"sed -n '{first},{first + count - 1}p' {shlex.quote(str(path))}")

    def edit(self, path, old, new):
        """A `call` that replaces a text which the file has once."""
        script = f"from pathlib import Path\nfile = Path({str(path)!r})\n"
        script += f"file.write_text(file.read_text().replace({old!r}, {new!r}))"
        return self.shell(f"{shlex.quote(sys.executable)} - <<'END'\n{script}\nEND")

    def offer_all_tools(self):  # noqa: B027
        """From the next start, offer every tool that a user would have, if the driver leaves some out."""

    def settle(self):  # noqa: B027
        """Wait for a run that the host restarted by itself."""

    def command(self, line):
        """Run a slash command such as "/ctx-status", and return what the user is shown."""
        raise NotImplementedError

    def fork(self):
        """Go on in a new session that starts with the whole of this one."""
        raise NotImplementedError

    def undo(self, prompts=1):
        """Take back the last prompts, and all that followed them."""
        raise NotImplementedError

    def switch_model(self):
        """Go on with the second model. Its window is half the first's: put that in `model.limits`."""
        raise NotImplementedError

    def compact(self):
        """Run the host's own compaction, as a user would."""
        raise NotImplementedError

    def subagent(self, task):
        """A `call` that runs a subagent with all tools on the task, and returns when it has finished."""
        raise NotImplementedError

    def finish_subagent(self):
        """The step with which a subagent ends its work."""
        return "Done."

    def todo(self, items):
        """A `call` that sets the todo list to these pending items."""
        raise NotImplementedError


def drivers():
    """Every driver in `hosts/`, by name."""
    folder = Path(__file__).with_name("hosts")
    modules = (importlib.import_module(f"tests.rig.hosts.{found.name}") for found in pkgutil.iter_modules([folder]))
    return {driver.name: driver for module in modules for driver in getattr(module, "HOSTS", ())}
