"""Deleting: what the user asks us to forget, and what no longer fits on the disk."""
