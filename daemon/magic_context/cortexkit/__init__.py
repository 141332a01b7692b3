"""Reads what the original Magic Context, by CortexKit, left on this machine. It changes none of those files."""
