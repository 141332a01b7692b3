"""The magic-context command."""
