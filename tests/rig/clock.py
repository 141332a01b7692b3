"""Moves the time of day for our processes in a sandbox, so that nobody waits for a pause. Hosts keep the real time."""

from tests.rig.sandbox import write

SHIFTED_CLOCK = """
import pathlib, time
real, offset = time.time, pathlib.Path(__file__).with_name("offset")
time.time = lambda: real() + float(offset.read_text())
"""


class Clock:
    """Make it before any host, which copies the sandbox's environment."""

    def __init__(self, sandbox):
        self._folder = write(sandbox.root / "clock" / "sitecustomize.py", SHIFTED_CLOCK).parent
        sandbox.env["PYTHONPATH"] = str(self._folder)
        self.shift(0)

    def shift(self, seconds):
        """Be this far ahead of the real time."""
        write(self._folder / "next", str(seconds)).replace(self._folder / "offset")
