"""The gateway: a shim for hosts that have no plugin hook. It stands on the request path, and serves our tools by MCP.

It knows no host and no format. A format is a `wire.Wire`, and a host is a `launcher.Harness`.
"""
