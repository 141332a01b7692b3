"""Wording that the command line, the dashboard and replies in a host share."""

from pathlib import Path


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def duration(seconds: float) -> str:
    for length, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= length:
            return plural(int(seconds // length), unit)
    return plural(max(int(seconds), 0), "second")


def tilde(text: object) -> str:
    """A path, or a sentence with paths in it, with ~ for the home folder."""
    home = str(Path.home())
    return f" {text}".replace(f" {home}/", " ~/")[1:] if home != "/" else str(text)


def money(dollars: float) -> str:
    return f"{'−' * (dollars < 0)}${abs(dollars):,.{3 if 0 < abs(dollars) < 0.1 else 2}f}"


def less_or_more(saving: float) -> str:
    """A saving, given as a share, or the loss that a negative one is."""
    return "the same" if abs(saving) < 0.005 else f"{abs(saving):.0%} {'less' if saving > 0 else 'more'}"
