"""A program written against a release keeps working."""

import gzip
import json
import sys

import pytest

from tests.conformance.conftest import host, model  # noqa: F401
from tests.conformance.support import Output, on_hosts, rebuilds
from tests.releases import FOLDER, RELEASES
from tests.releases.offered import broken, offered
from tests.releases.record import PYTHON
from tests.rig.sandbox import write

pytestmark = pytest.mark.parametrize("release", RELEASES)


def released(release):
    return set((FOLDER / release / "offered.txt").read_text().splitlines())


async def test_all_that_a_release_offered_is_still_offered(release, daemon):
    assert broken(released(release), await offered(daemon)) == []


def test_taking_away_or_demanding_more_is_a_break_and_adding_is_not(release):
    lines = released(release)
    optional = {"method session.prepare > new", "method new", "method new > key", "method new > key > required"}
    assert broken(lines, lines | optional) == []
    assert broken(lines, lines - {"method session.prepare > keep"})
    assert broken(lines, lines | optional | {"method session.prepare > new > required"})


@on_hosts(only=("pi", "omp", "opencode1", "opencode2"))
def test_the_shim_that_a_release_installed_works_with_this_daemon(release, host, model):  # noqa: F811
    shims = json.loads(gzip.decompress((FOLDER / release / "shims.json.gz").read_bytes()))
    for path, text in shims[host.adapter].items():
        write(host.home / path, text.replace(PYTHON, sys.executable))
    host.start()
    log, gist = Output(host, "log"), Output(host, "gist")
    gist.call["input"]["summarize"] = True
    model.side = "All is quiet."
    *before, dropped, recovered, summarised = host.turn("Look.", log.call, log.drop, log.expand, gist.call)
    assert not rebuilds(before)
    assert log.is_dropped(dropped)
    assert log.text in recovered.last_result
    assert model.side in summarised.last_result
    assert not rebuilds([dropped, recovered, summarised])
    assert "%" in host.command("/ctx-status")
