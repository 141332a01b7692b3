"""No decision of the planner changes by accident. decisions.py says how to renew the record."""

import itertools
import os
from pathlib import Path

import pytest

from magic_context import paths
from tests.unit.sessions import decisions
from tests.unit.sessions import world as rig

RECORDS = Path(__file__).parent / "decided"


@pytest.mark.parametrize("seed", range(int(os.environ.get("DECISION_SEEDS", 4))))
async def test_seeded_sessions_are_decided_as_recorded(world, seed, monkeypatch, tmp_path):
    monkeypatch.setattr(rig, "_serial", itertools.count(1))
    # A spilled result names its file, and the name's length must not differ between machines.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(paths, "work_dir", lambda session: Path("work", str(session)))
    lines, record = await decisions.record(world, seed), RECORDS / f"{seed}.txt"
    if os.environ.get("RENEW"):
        record.write_text("\n".join(lines) + "\n")
    assert lines == record.read_text().splitlines()
