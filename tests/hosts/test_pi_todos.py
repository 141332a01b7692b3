import pytest

from tests.rig.hosts.pi import Pi
from tests.rig.sandbox import Sandbox, wait_for
from tests.rig.script import ScriptedModel, call


def overlay(pi):
    shown = pi.shown("setWidget")
    return shown[-1].get("widgetLines") if shown else None


@pytest.mark.slow
def test_the_list_follows_the_branch_and_survives_a_restart(tmp_path):
    def plan(*statuses):
        return call("todowrite", todos=[{"content": f"Step {n}", "status": s} for n, s in enumerate(statuses)])

    with Sandbox(tmp_path) as sandbox, ScriptedModel() as model, Pi(sandbox, model) as pi:
        sandbox.configure(todowrite={"enabled": True})
        pi.setup()
        pi.start()
        assert "empty" in pi.command("/todos")

        pi.turn("Plan.", plan("completed", "in_progress", "pending"), plan("no such status"))
        planned = ["Todos · 1 of 3 done", "✓ Step 0", "▸ Step 1", "○ Step 2"]
        assert overlay(pi) == planned

        pi.turn("Finish.", plan("completed", "completed", "cancelled"))
        assert overlay(pi) is None
        assert "✗ Step 2" in pi.command("/todos")

        pi.undo()
        wait_for(lambda: overlay(pi) == planned, "the earlier list")
        pi.turn("Wait.")
        pi.restart()
        assert overlay(pi) == planned

        sandbox.configure(todowrite={"enabled": True, "overlay": False})
        pi.restart()
        assert pi.command("/todos").splitlines() == planned
        assert not pi.shown("setWidget")
        model.check()
