"""What a command line does to files, as far as its words tell."""

import re
import shlex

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

_HERE_DOCUMENT = re.compile(r"<<-? *['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:\n\s*\1\b|\Z)", re.DOTALL)
_DESCRIPTOR = re.compile(r"(?<=\s)(?:\d?>&\d|[\d&]?> ?/dev/null)")
_DRESSING = re.compile(r"\w+=.*|time|timeout|env|sudo|nice|command|do|then|else|!|\{|\d+[smh]?", re.DOTALL)
_LONGEST_COMMAND = 8000  # characters
_ROUTINE = re.compile(
    r"cd|ls|pwd|echo|printf|cat|nl|head|tail|sed|awk|e?grep|rg|fd|find|tree|wc|which|stat|file|sort|jq|diff|date|sleep"
    r"|wait|export|set|source|true|test|\[+|\}|if|fi|for|while|done|mkdir|touch|cp|mv|rm|chmod|ln|tee|git|ps|p?kill"
)

Words = list[str]


def pipelines(command: str) -> list[list[Words]]:
    """Each pipeline of a command line, as the words of its programs. Empty if the line cannot be read."""
    command = _HERE_DOCUMENT.sub(r"\2", command).replace("\\\n", " ")[:_LONGEST_COMMAND]
    lexer = shlex.shlex(_DESCRIPTOR.sub("", command), posix=True, punctuation_chars=";&|()<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    found: list[list[Words]] = [[[]]]
    try:
        for word in lexer:
            if word == "|":
                found[-1].append([])
            elif word and not word.strip(";&|()\n"):
                found.append([[]])
            elif found[-1][-1] or not _DRESSING.fullmatch(word):
                found[-1][-1].append(word)
    except ValueError:
        return []
    return [pipeline for pipeline in found if all(pipeline) and not pipeline[0][0].startswith("#")]


def is_routine(words: Words) -> bool:
    """Whether a program only looks around or moves files, and so gives no verdict on the work."""
    return bool(_ROUTINE.fullmatch(words[0])) or (words[0] == "gh" and "checks" not in words)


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
