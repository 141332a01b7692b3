"""What a command line does to files, as far as its words tell."""

import re

_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]{1,80}\.[A-Za-z]\w{0,7}\b")
# With a redirection it would be a write.
_PRINTS = re.compile(r"\s*(cd [^&;]+(&&|;)\s*)?(cat|nl|head|sed -n|git show)\s[^<>]*\Z")
_REST = r"((?:(?!&&).)*)"
_REWRITES = re.compile(
    rf"(?:\b(?:sed|perl)(?: -\w+){{0,3}} -(?:\w{{0,3}}i|-in-place)|\b(?:mv|rm|tee|patch) | --(?:write|fix)\b){_REST}"
    r"|\bcp(?: -\w+)* \S+ (\S+)|(?<![-=])> ?([\w./-]+)"
)
_GIT = re.compile(
    rf"\bgit (?:checkout(?! -b)|switch(?! -c)|restore|reset --hard|stash(?! list)|pull|merge |rebase|revert){_REST}"
)
_WORD = re.compile(r"[\w.*-]+")
ANY_FILE = "*.*"


def file_names(text: str) -> frozenset[str]:
    return frozenset(_FILE_NAME.findall(text[:4000]))


def prints_file(command: str) -> bool:
    """Some agents read files through the shell."""
    return bool(_PRINTS.match(command.replace("2>/dev/null", "").replace("2>&1", "")))


def rewritten(command: str) -> frozenset[str]:
    """Words among which are the names of the files that it changes, or patterns such as *.py. It errs towards more."""
    command = command.replace("\\\n", " ")
    words = {word for found in _REWRITES.findall(command) for word in _WORD.findall(" ".join(found))}
    return frozenset(words.union(*(file_names(rest) or {ANY_FILE} for rest in _GIT.findall(command))))
