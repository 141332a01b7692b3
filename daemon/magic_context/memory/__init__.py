"""Memories, facts, notes, primers and workspaces."""
