"""The calls within a script of Codex's `exec` tool: `reading` finds them, and `calls` matches them with its output."""
