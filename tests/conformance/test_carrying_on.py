import re

from tests.conformance.support import on_hosts, rebuilds
from tests.rig.host import drivers
from tests.rig.script import ScriptedModel, call

TASK = "Make the parser stop after error_limit errors, and get its tests to pass."
CLOSING = "The parser stops at error_limit and the tests pass. The README does not mention it yet."
NOTE = "Decide what error_limit=0 means."
RULE = "Releases are cut from the marzipan branch."


@on_hosts(only=("claude", "opencode1", "opencode2"))
def test_work_that_ended_in_pi_is_carried_on_from_the_first_request(host, model, sandbox):
    (host.project / "parser.py").write_text("LIMIT = None\n")
    (host.project / "check.sh").write_text("grep -q 10 parser.py && echo '5 passed' || echo '2 failed, 3 left'\n")
    with ScriptedModel() as earlier_model, drivers()["pi"](sandbox, earlier_model) as pi:
        pi.setup()
        pi.start()
        work = [pi.shell("./check.sh"), pi.edit("parser.py", "None", "10"), pi.shell("./check.sh")]
        (host.project / "check.sh").chmod(0o755)
        earlier_model.play(*work, call("ctx_note", action="write", content=NOTE), CLOSING)
        pi.prompt(TASK)
        earlier_model.check()

    def read_more(request):
        pointer = re.search(r"ctx_expand\(session=(\d+), start=(\d+), end=(\d+)\)", request.text)
        return call("ctx_expand", session=int(pointer[1]), start=int(pointer[2]), end=int(pointer[3]))

    host.start()
    first, second = host.turn("Carry on from where we left off.", read_more)
    for expected in (TASK, CLOSING, NOTE, "Files changed: parser.py", "5 passed"):
        assert expected in first.text
    assert "2 failed" not in first.text and "still running" not in first.text
    assert any("2 failed" in result for result in second.results.values())

    assert "Remembered" in host.command(f"/ctx-remember {RULE}")
    (last,) = host.turn("Go on.")
    assert RULE in last.text and last.text.count("<where-we-left-off>") == 1
    assert not rebuilds(model.requests)
