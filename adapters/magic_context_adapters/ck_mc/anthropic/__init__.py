"""The Anthropic Messages wire format: messages in `codec`, whole bodies in `request` and `reply`."""
