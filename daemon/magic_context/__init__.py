"""The Magic Context daemon. It knows no host."""

__version__ = "0.1.0"
