"""Token counts, with the o200k vocabulary that ships in the wheel (see data/NOTICE)."""

import base64
import functools
import gzip
import io
import threading
from importlib import resources
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tiktoken

_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_CLITIC = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
# How o200k splits text into words; part of the vocabulary's definition.
_PATTERN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CLITIC}|{_LEAD}{_UPPER}+{_LOWER}*{_CLITIC}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_SLICE = 65_536  # tiktoken panics on a very long run of spaces
_loading = threading.Lock()


@functools.cache
def _encoding() -> "tiktoken.Encoding":
    import tiktoken

    with (resources.files(__package__) / "data/o200k_base.tiktoken.gz").open("rb") as file:
        lines = io.BytesIO(gzip.decompress(file.read()))
    ranks = {base64.b64decode(line.partition(b" ")[0]): rank for rank, line in enumerate(lines)}
    encoding = tiktoken.Encoding("o200k_base", pat_str=_PATTERN, mergeable_ranks=ranks, special_tokens={})
    ranks.clear()  # the tokenizer has its own copy, and this one holds 20 MB
    return encoding


def count(text: str) -> int:
    """The number of o200k tokens. The first call loads the vocabulary, which takes about half a second."""
    with _loading:
        encoding = _encoding()
    return sum(len(encoding.encode_ordinary(text[at : at + _SLICE])) for at in range(0, len(text), _SLICE))


def rough(text: str) -> int:
    """A size from the length alone."""
    return (len(text.encode(errors="replace")) + 3) // 4


def estimate(text: str) -> int:
    """A size for any provider. Other tokenizers compress indentation and foreign scripts less than o200k does."""
    return max(count(text), rough(text))
