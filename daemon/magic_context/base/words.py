"""The one way in which words are told apart and made comparable, for search and for judging two texts alike."""

import functools
import re
import unicodedata
from collections.abc import Container, Iterator

from magic_context.base.english import BASE_FORMS, STOP_WORDS

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and Hangul: a word is found as a run of single characters.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f\u0670\u1ab0-\u1aff\u1dc0-\u1dff"
_INVISIBLE = "\u00ad\u200c\u200d\u2060"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not letters to `re`
WORD = re.compile(
    rf"[{_UNSPACED}{_EMOJI}]|\b[A-Za-z](?:\+\+|#)(?!\w)|(?:[^\W{_UNSPACED}]|[{_MARKS}{_INVISIBLE}{_INDIC}])+"
)
_ASCII_WORD = re.compile(r"\b[A-Za-z](?:\+\+|#)(?!\w)|\w+", re.ASCII)  # the same, several times faster
_SINGLE = re.compile(f"[{_UNSPACED}]")
_SILENT = re.compile(f"[{_MARKS}{_INVISIBLE}]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_HUMP = re.compile(r"_|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z])(?=\d)|(?<=\d)(?=[A-Za-z])")
_HEX = re.compile(r"(?=.*\d)[0-9a-f]{7,}")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "ħ": "h"})
_LONGEST = 80  # anything longer is data, such as base64, and is found by its start
_BREAK = re.compile(r"[\s、。，！？]+")


def split(text: str) -> list[str]:
    text = _COLOUR.sub("", text)
    found = _ASCII_WORD.findall(text) if text.isascii() else WORD.findall(unicodedata.normalize("NFKC", text))
    return [word[:_LONGEST] for word in found]


def unspaced(word: str) -> bool:
    return bool(_SINGLE.match(word))


def _unaccented(word: str) -> str:
    return word if word.isascii() else unicodedata.normalize("NFC", _SILENT.sub("", unicodedata.normalize("NFD", word)))


def fold(word: str) -> str:
    return _unaccented(word.casefold()).translate(_PLAIN)


def parts(word: str) -> list[str]:
    """The folded words within an identifier: getHTTPStatus2 gives get, http, status, 2."""
    whole = len(word) >= _LONGEST or _HEX.fullmatch(word.lower())
    return [folded for part in ([word] if whole else _HUMP.split(_unaccented(word))) if (folded := fold(part))]


@functools.lru_cache(20_000)
def stem(part: str) -> str:
    if not (part.isascii() and part.isalpha()):
        return part
    import snowballstemmer  # it loads every language, which most commands have no use for

    # A stemmer keeps state while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(BASE_FORMS.get(part, part)))


def units(text: str) -> Iterator[str]:
    """Its folded words, with identifiers taken apart. A script without spaces gives pairs of characters."""
    for chunk in _BREAK.split(text):
        found = ["", *split(chunk), ""]
        for before, word, after in zip(found, found[1:], found[2:], strict=False):
            if not unspaced(word):
                yield from parts(word)
            elif unspaced(after):
                yield f"{word} {after}"
            elif not unspaced(before):
                yield word


def stems(text: str, without: Container[str] = STOP_WORDS) -> list[str]:
    return [stem(unit) for unit in units(text) if unit not in without]
