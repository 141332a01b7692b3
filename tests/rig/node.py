"""Calls one function of the shims' TypeScript under Node."""

import json
import subprocess
from importlib import resources

from tests.rig.programs import RUNTIME, require


def run(file, function, *arguments):
    require((RUNTIME / "node").exists(), "node")
    module = json.dumps(str(resources.files("magic_context_adapters") / file))
    script = f"console.log(JSON.stringify((await import({module})).{function}(...{json.dumps(arguments)})))"
    return json.loads(subprocess.check_output([RUNTIME / "node", "--input-type=module", "--eval", script]))
