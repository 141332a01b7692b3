"""The real daemon under abuse. MAGIC_CONTEXT_FAULTS=long runs the full sizes; MAGIC_CONTEXT_SEED picks the seed."""

import os

LONG = os.environ.get("MAGIC_CONTEXT_FAULTS") == "long"
SEED = int(os.environ.get("MAGIC_CONTEXT_SEED", "1"))
