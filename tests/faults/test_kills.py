import contextlib
import itertools
import json
import random
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.conformance.support import Output
from tests.faults import LONG, SEED, takes_long
from tests.faults.agent import Agent
from tests.rig.hosts.pi import Pi
from tests.rig.sandbox import kill, wait_for
from tests.rig.script import ScriptedModel

KILLS = 200 if LONG else 10


def keep_working(sandbox, name, over):
    """Short sessions, so that writes stay frequent. Returns each with the last view that it was given."""
    chance, sessions = random.Random(f"{SEED}{name}"), []
    while not over.is_set():
        with Agent(sandbox, f"{name}{len(sessions)}") as agent:
            dropped = []
            while len(agent.originals) < 30 and not over.is_set():
                tag = agent.work(chance.randrange(20, 200))
                if chance.random() < 0.2:
                    agent.drop(tag)
                    dropped.append(tag)
                time.sleep(chance.random() / 20)
            sessions.append((agent, dropped, agent.view()))
    return sessions


def keep_noting(sandbox, saved, over):
    """Fills `saved` with the notes whose writing was acknowledged, by id."""
    with Agent(sandbox, "writer") as writer:
        writer.view()
        for number in itertools.takewhile(lambda _: not over.is_set(), itertools.count()):
            content = f"Come back to crate {number}."
            reply = writer.tool("ctx_note", action="write", content=content)
            saved[int(reply.partition("#")[2].split()[0].rstrip(".:"))] = content
            time.sleep(0.02)


def keep_prompting(pi, over):
    for number in itertools.takewhile(lambda _: not over.is_set(), itertools.count()):
        pi.turn(f"Step {number}.", Output(pi, f"out{number}", 600).call)
        time.sleep(0.5)


@pytest.mark.slow
@takes_long
def test_kills_at_random_moments_lose_nothing_that_was_acknowledged(sandbox):
    chance, over, notes = random.Random(SEED), threading.Event(), {}
    sandbox.configure(compaction={"strategy": "generous"})
    with ScriptedModel(window=200_000) as model, Pi(sandbox, model) as pi, ThreadPoolExecutor(4) as pool:
        pi.setup()
        pi.start()
        log = Output(pi, "log")
        pi.turn("Look at the log.", log.call, log.drop)
        hidden_since = len(model.requests)

        workers = [pool.submit(keep_working, sandbox, name, over) for name in ("ant", "bee")]
        noting, prompting = pool.submit(keep_noting, sandbox, notes, over), pool.submit(keep_prompting, pi, over)
        try:
            for _ in range(KILLS):
                before = len(notes)
                if chance.random() < 0.8:  # the other kills fall during the start
                    wait_for(lambda n=before: len(notes) > n + 1 or noting.done(), "the next daemon to take writes")
                pid = wait_for(sandbox.daemon_pid, "a client to start the next daemon")
                time.sleep(chance.uniform(0, 0.6))
                kill(pid)
        finally:
            over.set()
        sessions = [session for worker in workers for session in worker.result()]
        noting.result()
        wait([prompting])
        check_stored(sandbox, sessions, notes)

        prompting.result()
        assert not any(log.needle in request.text for request in model.requests[hidden_since:])
        wait_for(lambda: log.text in pi.turn("What did it say?", log.expand)[-1].last_result, "Pi to reconnect")
        model.check()
        print(f"{len(model.requests)} requests of Pi's")


def check_stored(sandbox, sessions, notes):
    sandbox.kill_daemon()
    with contextlib.closing(sqlite3.connect(sandbox.data / "magic-context.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not database.execute("PRAGMA foreign_key_check").fetchall()
    for agent, dropped, view in sessions:
        with agent:
            assert agent.view() == view
            assert all(f"[dropped §{tag}§]" in json.dumps(view, ensure_ascii=False) for tag in dropped)
            agent.check_originals()
    with Agent(sandbox, "writer") as writer:
        for ident, content in notes.items():
            assert content in writer.tool("ctx_note", action="read", note_ids=[ident])

    results = sum(len(agent.originals) for agent, _, _ in sessions)
    assert results and notes
    print(f"{KILLS} kills: {results} results and {len(notes)} notes acknowledged, and all found")
