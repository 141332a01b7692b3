"""Names that the launcher, the gateway and the installer must agree on."""

HOST = PROGRAM = "codex"
SERVER = "magic-context"  # the MCP server from setup
# A launch cannot replace that entry, since Codex would merge the two. This spelling gives the tools the same names.
LAUNCH_SERVER = "magic_context"
NOT_AGENTS = ("thread_title", "guardian_review", "guardian_classifier", "memory_consolidation")  # threads' sources
# Otherwise Codex shows the model only the server's name, and its tools are called from scripts.
LISTED_DIRECTLY = {"omit_tools_from": ["deferred", "code_mode"]}
