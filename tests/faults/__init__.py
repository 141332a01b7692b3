"""The real daemon under abuse. MAGIC_CONTEXT_FAULTS=long runs the full sizes; MAGIC_CONTEXT_SEED picks the seed."""

import os

import pytest

LONG = os.environ.get("MAGIC_CONTEXT_FAULTS") == "long"
SEED = int(os.environ.get("MAGIC_CONTEXT_SEED", "1"))
takes_long = pytest.mark.timeout(3600 if LONG else 600)
