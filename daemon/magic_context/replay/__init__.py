"""Runs a past session through the real planner, with no host, no model and no store."""
