"""The pinned programs that the tests use, kept outside the checkout. `python -m tests.rig.programs` installs them."""

import os
import platform
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock

# Read at import: tests replace HOME.
CACHE = Path(os.environ.get("MAGIC_CONTEXT_TEST_CACHE") or Path.home() / ".cache" / "magic-context-tests")
RUNTIME = CACHE / "runtime" / "node_modules" / ".bin"  # node and bun
SYSTEM = f"{sys.platform}-{'arm64' if platform.machine() in ('arm64', 'aarch64') else 'x64'}"
BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


@dataclass(frozen=True)
class Pinned:
    """npm packages that share a folder. No install script runs but those named."""

    packages: dict[str, str]
    scripts: tuple[tuple[str, str], ...] = ()  # (package, file): these put a bundled binary in place
    options: tuple[str, ...] = ()


PINNED = {
    "runtime": Pinned(
        {"node": "22.23.3", "bun": "1.5.0"}, (("node", "installArchSpecificPackage.js"), ("bun", "install.js"))
    ),
    "checkers": Pinned({"typescript": "7.1.2", "@biomejs/biome": "2.6.11", "@types/node": "22.20.8"}),
    "pi": Pinned({"@earendil-works/pi-coding-agent": "1.10.0"}),
    # OMP's optional packages are machine-learning runtimes, and the one native addon that it does need.
    "omp": Pinned(
        {"@oh-my-pi/pi-coding-agent": "18.2.3", f"@oh-my-pi/pi-natives-{SYSTEM}": "18.2.3"},
        options=("--omit=optional",),
    ),
    "opencode1": Pinned({"opencode-ai": "1.19.5"}, (("opencode-ai", "postinstall.mjs"),)),
    "opencode2": Pinned({"@opencode/cli": "2.2.5"}, (("@opencode/cli", "postinstall.mjs"),)),
    "claude": Pinned({"@anthropic-ai/claude-code": "2.1.358"}, (("@anthropic-ai/claude-code", "install.cjs"),)),
    "codex": Pinned({"@openai/codex": "0.177.3"}),
}


def require(found, what):
    """Something missing skips a test under bare pytest, and fails it under tests/run and in CI."""
    if not found:
        strict = os.environ.get("CI") or os.environ.get("MAGIC_CONTEXT_TEST_STRICT")
        (pytest.fail if strict else pytest.skip)(f"{what} is not installed: run tests/run")
    return found


def chromium():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def install_system_package(debian, homebrew):
    if shutil.which("apt-get"):
        root = [] if os.geteuid() == 0 else ["sudo"]
        apt = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        commands = [[*apt, "update"], [*apt, "install", "-y", "--no-install-recommends", debian]]
    elif shutil.which("brew"):
        commands = [["brew", "install", *homebrew.split()]]
    else:
        sys.exit(f"The tests need {debian}. Install it with your package manager, then run tests/run again.")
    print(f"Installing {debian}", flush=True)
    for command in commands:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def install(name, pinned):
    folder = CACHE / name
    wanted = [f"{package}@{version}" for package, version in pinned.packages.items()]
    receipt = folder / "installed.txt"  # written last, so an interrupted install is repeated
    if receipt.exists() and receipt.read_text().split() == wanted:
        return
    print("Installing", *wanted, flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    quiet = ["--no-package-lock", "--no-audit", "--no-fund", "--loglevel=error"]
    npm = ["npm", "install", "--prefix", folder, "--save-exact", "--ignore-scripts", *quiet, *pinned.options]
    subprocess.run([*npm, *wanted], check=True)
    for package, script in pinned.scripts:
        subprocess.run(["node", script], cwd=folder / "node_modules" / package, check=True)
    if pinned.scripts:  # link the binaries that they put in place
        subprocess.run(["npm", "rebuild", "--prefix", folder, "--ignore-scripts", "--silent"], check=True)
    receipt.write_text("\n".join(wanted))


def main():
    for found, debian, homebrew in (
        (shutil.which("npm"), "npm", "node"),
        (shutil.which("ps"), "procps", ""),  # macOS always has it
        (shutil.which("rg"), "ripgrep", "ripgrep"),  # OpenCode would download it
        (chromium(), "chromium", "--cask google-chrome"),
    ):
        if not found:
            install_system_package(debian, homebrew)
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "install.lock"):
        for name, pinned in PINNED.items():
            install(name, pinned)


if __name__ == "__main__":
    main()
