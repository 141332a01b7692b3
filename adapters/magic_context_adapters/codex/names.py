"""Names and figures that the launcher, the installer and the reader must agree on."""

HOST = PROGRAM = "codex"
SERVER = "magic-context"  # the MCP server from setup
# A launch cannot replace that entry, since Codex would merge the two. This spelling gives the tools the same names.
LAUNCH_SERVER = "magic_context"
COMPACTS_AT = 0.9  # of its window, Codex compacts by itself
NOT_AGENTS = ("thread_title", "guardian_review", "guardian_classifier", "memory_consolidation")  # threads' sources
# Otherwise Codex shows the model only the server's name, and its tools are called from scripts.
LISTED_DIRECTLY = {"omit_tools_from": ["deferred", "code_mode"]}
