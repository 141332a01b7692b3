import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from magic_context import adapter
from tests.conformance.support import Output
from tests.rig.hosts.pi import Omp, Pi
from tests.rig.sandbox import Sandbox, wait_for
from tests.rig.script import ScriptedModel


@pytest.mark.slow
@pytest.mark.parametrize("driver", [Pi, Omp])
def test_a_session_file_holds_the_messages_that_the_host_sent(tmp_path, monkeypatch, driver):
    with Sandbox(tmp_path / "user") as sandbox, ScriptedModel() as model, driver(sandbox, model) as host:
        host.setup()
        host.start()
        log, file = Output(host, "log"), host.project / "a.txt"
        file.write_text("A line that OMP would prune once it is read again.\n" * 200)
        host.turn("Look.", ["Reading.", log.call], host.read(str(file)), host.read(str(file)), log.drop)
        host.turn("Thanks.")
        host.stop()
        monkeypatch.setenv("HOME", str(host.home))
        reader = adapter.load(host.adapter).reader
        (path,) = reader.find()
        assert Path(host.session_file) == path and reader.recognises(path)
        (session,) = reader.read(path)

        def stored():
            with contextlib.closing(sqlite3.connect(sandbox.data / "magic-context.db")) as store:
                query = (
                    "SELECT body FROM message JOIN session ON session.id = session_id WHERE key = ? ORDER BY ordinal"
                )
                return [json.loads(body) for (body,) in store.execute(query, (session.key,))]

        wait_for(lambda: len(stored()) >= len(session.messages) - 1, "the session to be recorded")
        live = [[(part["kind"], part.get("text", "")) for part in message["parts"]] for message in stored()]
        read = [[(part.kind, part.text) for part in message.parts] for message in session.messages]
        assert read[: len(live)] == live and not session.warnings
