"""Wording that the command line, the dashboard and replies in a host share."""

from pathlib import Path


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def tilde(text: object) -> str:
    """A path, or a sentence with paths in it, with ~ for the home folder."""
    home = str(Path.home())
    return f" {text}".replace(f" {home}/", " ~/")[1:] if home != "/" else str(text)
