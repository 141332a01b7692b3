"""The agent that reads again, with the test in the host's place."""

import random
import subprocess
from types import SimpleNamespace

import pytest

from tests.benchmarks.reacting.agent import Agent
from tests.benchmarks.reacting.project import Project
from tests.benchmarks.reacting.workloads import Prompt, Step
from tests.rig.clock import Clock
from tests.rig.host import Host
from tests.rig.request import Request
from tests.rig.script import call


class ForgetfulHost:
    """Runs commands, and shows the model only its newest results."""

    name, read_lines = "forgetful", Host.read_lines

    def __init__(self, agent, folder, results_kept):
        self.agent, self.folder, self.results_kept = agent, folder, results_kept
        self.results, self.usages = [], []

    def shell(self, command):
        return call("shell", command=command)

    def read(self, path):
        return self.shell(f"cat {path}")

    def prompt(self, text):
        while True:
            shown = [{"type": "text", "text": result} for result in self.results[-self.results_kept :]]
            body = {"model": "main", "tools": [{"name": "shell"}], "messages": [{"role": "user", "content": shown}]}
            self.agent._answer(request := Request(body | {"cache_control": {"type": "ephemeral"}}))
            self.usages.append(request.usage)
            commands = [block["input"]["command"] for block in request.reply if "input" in block]
            if not commands:
                return
            self.results += [subprocess.check_output(c, shell=True, cwd=self.folder, text=True) for c in commands]


@pytest.fixture
def review(sandbox):
    def review(results_kept, pauses=False):
        project = Project(sandbox.project, random.Random(1))
        _, paths = project.add_part(3)
        with Agent(Clock(sandbox), window=200_000, pauses=pauses) as agent:
            host = ForgetfulHost(agent, sandbox.project, results_kept)
            reads = [Step((host.read(path),)) for path in paths]
            answer = Step(text="The first is wrong.", needs=(project.functions(paths[0])[0],))
            agent.work(host, project, iter([Prompt("Review."), *reads, Step(text="Read."), Prompt("And?"), answer]))
        return SimpleNamespace(score=agent.score, last=host.usages[-1])

    return review


def test_an_agent_that_has_what_it_needs_reads_nothing_again(review):
    run = review(results_kept=3)
    assert (run.score.requests, run.score.rereads, run.last.written) == (5, 0, 0)


def test_an_agent_fetches_what_the_request_lacks_before_it_answers(review):
    score = review(results_kept=1).score
    assert score.requests - 5 == score.rereads > 0
    assert not score.gave_up


def test_a_pause_outlasts_the_cache(review):
    assert review(results_kept=3, pauses=True).last.read == 0
