"""Keeps the scores of hosts without us, which change only with the host, the benchmark or its input."""

import dataclasses
import hashlib
import inspect
import json
import sys
from pathlib import Path

from tests.rig import cache, request
from tests.rig.programs import CACHE
from tests.rig.sandbox import write

FOLDER = CACHE / "stock-scores"


def remembered(kind, driver, case, run, *, fresh=False):
    """The score that `run()` gave for this case before, or else gives now. `kind` is the score's class."""
    sources = sorted(Path(inspect.getfile(kind)).parent.glob("[!_]*.*"))
    sources += [Path(inspect.getfile(each)) for each in (cache, request, *driver.__mro__[:-2])]
    digest = hashlib.sha256(repr((driver.name, driver.program.stat().st_mtime, sys.version, case)).encode())
    for source in sources:
        digest.update(source.read_bytes())
    path = FOLDER / f"{digest.hexdigest()[:24]}.json"
    if path.exists() and not fresh:
        return kind(**json.loads(path.read_text()))
    score = run()
    write(path.with_suffix(".part"), dataclasses.asdict(score)).replace(path)
    return score
