"""What the way to the daemon costs: `python -m tests.benchmarks.channel`. Medians, each beside its baseline."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from magic_context import paths
from magic_context.rpc import frames, launch

REQUEST = {"id": 1, "method": "config.get"}


def report(what, work, baseline_name, baseline, times):
    def timed(function):
        start = time.perf_counter()
        function()
        return (time.perf_counter() - start) * 1000

    ours, theirs = zip(*((timed(work), timed(baseline)) for _ in range(times)), strict=True)
    print(f"{what:<42}{statistics.median(ours):8.1f} ms   {baseline_name}: {statistics.median(theirs):.1f} ms")


def connect():
    subprocess.run([*paths.command(), "connect"], input=frames.encode(REQUEST), capture_output=True, check=True)


def bare_python():
    subprocess.run([sys.executable, "-c", ""], check=True)


def main():
    report("connect, start the daemon, ask, stop", lambda: (connect(), launch.stop("")), "bare Python", bare_python, 5)
    connect()
    time.sleep(3)  # let it load the vocabulary
    report("connect to a running daemon, ask", connect, "bare Python", bare_python, 21)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"MAGIC_CONTEXT_HOME": home, "MAGIC_CONTEXT_SEMANTIC": "0"}
        try:
            main()
        finally:
            launch.stop("the benchmark is over")
