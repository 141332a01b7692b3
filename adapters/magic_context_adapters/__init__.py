"""One folder per host. Each is found through the entry point group magic_context.adapters."""
