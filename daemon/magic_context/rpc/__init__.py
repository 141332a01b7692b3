"""The protocol: the method table, framing, MCP and the clients."""
