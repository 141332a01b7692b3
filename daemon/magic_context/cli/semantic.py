"""The step of `setup` that offers search by meaning, and says what that downloads."""

import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from importlib import metadata

from magic_context.cli import screen
from magic_context.config.live import Config
from magic_context.config.search import DEFAULT_MODEL
from magic_context.search import embedders

_MODEL = f"the English model {DEFAULT_MODEL} (23 MB) from Hugging Face, once. Your text stays on this machine."


def _install_command() -> list[str]:
    """Only the extra's packages: we may have been installed from a clone that is no longer there."""
    needs = (line.partition(";") for line in metadata.requires("magic-context") or ())
    packages = [package.strip() for package, _, marker in needs if "semantic" in marker]
    if not importlib.util.find_spec("pip") and shutil.which("uv"):  # uv makes environments without pip
        return ["uv", "pip", "install", "--python", sys.executable, *packages]
    return [sys.executable, "-m", "pip", "install", "--quiet", *packages]


def offer(yes: bool) -> list[str]:
    """Returns what went wrong. --yes downloads nothing, and whoever has chosen a source of embeddings is not asked."""
    settings = Config().get().embedding
    chosen = settings.provider != "auto" or settings.endpoint or settings.model
    if chosen or os.environ.get("MAGIC_CONTEXT_SEMANTIC") == "0":
        return []
    screen.heading("Search by meaning")
    if embedders.extra_installed():
        screen.finding("ok", f"On, since the `semantic` extra is installed. It downloads {_MODEL}")
        return []
    screen.finding(
        "note",
        "Search goes by keywords. The `semantic` extra also finds what was said in other words. It installs "
        f"onnxruntime, tokenizers, huggingface-hub and numpy (about 180 MB on disk), and downloads {_MODEL}",
    )
    command = _install_command()
    if yes or not screen.agreed("  Install it now?", False, default=False):
        screen.say(*screen.prose(f"To do that: `{shlex.join(command)}`"), indent=4)
    elif subprocess.run(command, check=False).returncode:
        return [f"The semantic extra was not installed, so search goes by keywords. This failed: {shlex.join(command)}"]
    else:
        screen.say("Installed. `magic-context status` shows how much has been embedded.", mark="ok")
    return []
