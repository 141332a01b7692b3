"""Smart notes from end to end: real Pi writes them, compiles them through its own login, and is shown them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.rig.hosts.pi import Pi
from tests.rig.sandbox import Sandbox
from tests.rig.script import ScriptedModel, call
from tests.unit.dreamer.support import git, repository


class Internet(BaseHTTPRequestHandler):
    """GitHub's list of releases, in two pages, and a status page."""

    def do_GET(self):
        status, headers, world = 200, {}, self.server
        if self.path == "/status":
            body = f"<h1>Outage {'resolved' if world.arrived else 'ongoing'}</h1>"
        elif world.limited:
            world.limited, status, headers, body = False, 429, {"Retry-After": "0"}, '{"message": "rate limit"}'
        elif self.path.endswith("page=2"):
            body = json.dumps([{"tag_name": "v3.0.0" if world.arrived else "v2.0.0"}])
        else:
            headers = {"Link": f'<http://{world.place}/repositories/7/releases?page=2>; rel="next"'}
            body = json.dumps([{"tag_name": f"v1.{minor}.0"} for minor in range(30)])
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def world():
    with ThreadingHTTPServer(("127.0.0.1", 0), Internet) as server:
        server.arrived, server.limited, server.place = False, False, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.mark.slow
def test_notes_stay_hidden_until_their_conditions_hold(tmp_path, world):
    page = f"http://{world.place}/status"
    checks = {
        "When the latest release tag is >= v0.23.0": {"type": "git_tag", "version": ">=0.23.0"},
        "When schema.sql exists": {"type": "file", "path": "schema.sql"},
        "When acme/lib releases 3.0": {"type": "github_release", "repo": "acme/lib", "version": ">=3.0"},
        f"When {page} says resolved": {"type": "web", "url": page, "state": "contains", "text": "resolved"},
    }
    evidence = ["git tag v0.23.0 exists", "schema.sql exists", "acme/lib has released v3.0.0", f"{page} contains"]

    with Sandbox(tmp_path) as sandbox, ScriptedModel() as model, Pi(sandbox, model) as pi:
        model.side = lambda request: next(json.dumps(check) for said, check in checks.items() if said in request.text)
        repository(sandbox.project)
        git(sandbox.project, "tag", "v0.9.0")
        sandbox.configure(
            dreamer={
                "allow_hosts": [world.place],
                "github": {"api_url": f"http://{world.place}"},
                "tasks": {name: {"schedule": ""} for name in ("evaluate-smart-notes", "promote-primers")},
            }
        )
        pi.setup()
        pi.start()
        writes = [
            call("ctx_note", action="write", content="Feed the quokka", surface_condition=said) for said in checks
        ]
        pi.turn("Park these.", *writes)
        assert pi.command("/ctx-dream evaluate-smart-notes").count("is pending") == 4
        pi.stop()
        pi.start()
        assert "quokka" not in pi.turn("A new session.")[0].text

        git(sandbox.project, "tag", "v0.23.0")
        (sandbox.project / "schema.sql").touch()
        world.arrived = world.limited = True
        assert "rate limit" in sandbox.cli("dream", "evaluate-smart-notes")
        assert "1 change, 0 tokens" in sandbox.cli("dream", "evaluate-smart-notes")

        [request] = pi.turn("Anything new?")
        assert request.text.count("Feed the quokka") == 4
        assert [line for line in evidence if line not in request.text] == []
        assert request.difference(model.requests[-2]) is None, "surfacing must not cost the cache"
        assert len(model.side_requests) == 4
        model.check()
