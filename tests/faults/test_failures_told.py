"""A model name that a real host does not know reaches the user."""

from tests.conformance.conftest import host, model  # noqa: F401
from tests.conformance.support import Output, on_hosts
from tests.faults import LONG


@on_hosts(only=("pi", "omp", "opencode1", "opencode2") if LONG else ("pi",))
def test_a_misspelt_historian_is_told_by_every_command(host, sandbox):  # noqa: F811
    sandbox.configure(historian={"model": "mock/smal"})
    host.start()
    gist = Output(host, "gist")
    gist.call["input"]["summarize"] = True
    host.turn("Look.", gist.call)
    for command in (["config", "check"], ["doctor"], ["status"]):
        shown = sandbox.cli(*command, env=host.env, check=False)
        assert "Did you mean mock/small?" in shown
        assert "unknown model" in shown
        assert "is fine" not in shown
        assert "All is well" not in shown
    assert "purpose=tool-summary route='mock/smal through" in sandbox.log()
