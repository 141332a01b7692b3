"""Turns text into the terms that the index stores and a query asks for."""

import functools
import itertools
import re
import sqlite3
import threading
import unicodedata

from magic_context.search.english import BASE_FORMS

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
_stemming = threading.Lock()


def words(text: str) -> list[str]:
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


@functools.cache
def _porter() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    connection.execute("CREATE VIRTUAL TABLE word USING fts5(text, tokenize='porter ascii', content='')")
    connection.execute("CREATE VIRTUAL TABLE stem USING fts5vocab(word, row)")
    return connection


@functools.lru_cache(20_000)
def stem(part: str) -> str:
    """Borrows SQLite's Porter stemmer. The ranker needs the stems too, so FTS5 cannot be left to make them."""
    if not (part.isascii() and part.isalpha()):
        return part
    with _stemming:
        connection = _porter()
        connection.execute("INSERT INTO word VALUES (?)", (BASE_FORMS.get(part, part),))
        found: str = connection.execute("SELECT term FROM stem").fetchone()[0]
        connection.rollback()
    return found


def compounds(pieces: list[str]) -> list[str]:
    """An identifier's parts run together, as people also type them: getusername, getuser, username."""
    joined = ["".join(pieces), *map("".join, itertools.pairwise(pieces[:8]))] if len(pieces) > 1 else []
    return [stem(compound) for compound in dict.fromkeys(joined)]


@functools.lru_cache(20_000)
def _analyse(word: str) -> tuple[str, str]:
    pieces = parts(word)
    return "".join(f"{stem(piece)} " for piece in pieces), "".join(f"{term} " for term in compounds(pieces))


def of(text: str) -> str:
    """The terms in order and then the compounds, with a space on both sides of each, so that a search is `in`."""
    found = list(map(_analyse, words(text)))
    return " " + "".join([plain for plain, _ in found]) + "".join({joined: None for _, joined in found})


def in_order(text: str) -> str:
    """The terms without the compounds: a phrase to look for in the result of `of`."""
    return " " + "".join(_analyse(word)[0] for word in words(text))
