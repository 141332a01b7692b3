"""The pinned programs that the tests use, installed outside the checkout."""

import os
import platform
import sys
from pathlib import Path

# Read at import: tests replace HOME.
CACHE = Path(os.environ.get("MAGIC_CONTEXT_TEST_CACHE") or Path.home() / ".cache" / "magic-context-tests")
RUNTIME = CACHE / "runtime" / "node_modules" / ".bin"  # node and bun
SYSTEM = f"{sys.platform}-{'arm64' if platform.machine() in ('arm64', 'aarch64') else 'x64'}"


def require(found, what):
    """Something missing skips a test on a developer's machine, and fails it under tests/run and in CI."""
    import pytest

    if not found:
        strict = os.environ.get("CI") or os.environ.get("MAGIC_CONTEXT_TEST_STRICT")
        (pytest.fail if strict else pytest.skip)(f"{what} is not installed: run tests/run")
    return found
