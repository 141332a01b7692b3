"""Handling of stored text, so that it stays text."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")
_TAG = re.compile(r"\[dropped §\d+§\]|§\d+§ ?")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_WRAPPER = re.compile(
    r"<(?=\s*+/?\s*+(?:session-history|project-memory|memory-updates|ready-notes|user-guidance|system-reminder"
    r"|user-said|transcript|tool-output|known-file|files-in-use|file-outlines|earlier-notes|where-we-left-off)\b)",
    re.IGNORECASE,
)


def clean(text: str) -> str:
    """Replace lone surrogates, which JavaScript makes by slicing an emoji and which SQLite cannot store."""
    try:
        text.encode()  # many times faster than the pattern
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def plain(output: str) -> str:
    """A command's output as a terminal leaves it: without its codes, and with redrawn lines in their last state."""
    output = _TERMINAL_CODE.sub("", output)
    if "\r" not in output:
        return output
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))


def escape(text: str) -> str:
    """Keep text from opening or closing one of our wrappers. Everything else stays verbatim."""
    return _WRAPPER.sub("&lt;", text)


def untag(text: str) -> str:
    """Remove echoed tags. A reference such as §5.1 is not a tag."""
    return _TAG.sub("", text)


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit and len(text) <= limit * 8 else line[: limit - 1] + "…"


def compact(count: float) -> str:
    """A number of tokens as people read it: 950, 4.2k, 31k, 1.25M."""
    if abs(count) >= 999_500:
        return f"{count / 1e6:.3g}M"
    if abs(count) >= 1000:
        return f"{count / 1000:.1f}k" if abs(count) < 9950 else f"{count / 1000:.0f}k"
    return f"{count:.0f}"
