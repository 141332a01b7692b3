"""Labels the parts of a text that a person reading it as Markdown would not see. The stored text is not changed."""

import re

INVISIBLE = re.compile(
    "[\x7f-\x9f\u00ad\u034f\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ufeff\U000e0000-\U000e01ef]"
)

# Code comes first, so that what it holds is passed over.
_PIECE = re.compile(
    r"(?P<open>^ {0,3}(?P<fence>`{3,}|~{3,})[ \t]*[^\s`]*)(?P<info>[^\n`]*)(?P<body>\n.*?(?:^ {0,3}(?P=fence)|\Z))"
    r"|(?<![`\\])(?P<ticks>`{1,3})(?!`)[^\n]{1,500}?(?<!`)(?P=ticks)(?!`)"
    r"|<!--(?P<comment>.*?)(?:-->|\Z)"
    r"|<details\b(?![^>]{0,200}\bopen\b)[^>]{0,200}>(?P<details>.*?)(?:</details>|\Z)"
    r"|^ {0,3}\[\^(?P<footnote>[^\]\n]{1,100}\]:[^\n]+)"
    r"|^ {0,3}(?P<reference>\[[^\]\n]{1,100}\]:[ \t]*\S+(?:[ \t]+[\"'(][^\n]*)?)[ \t]*$"
    r"|!\[(?P<alt>[^\]\n]{1,1000})(?=\][(\[])"
    r"|(?P<link>\]\([^\s)]{0,500})[ \t]+(?P<quote>[\"'])(?P<title>[^\n]{0,1000}?)(?P=quote)\)"
    r"|^[ \t]{40,120}(?![ \t])"  # indentation
    r"|(?P<spaces>[ \t]{40,})"
    r"|(?P<blank>(?:\n[ \t]*){11,})",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_NAMES = {
    "comment": "HTML comment",
    "details": "collapsed details",
    "footnote": "footnote",
    "reference": "reference definition",
}


def _mark(name: str, text: str) -> str:
    # A bracket inside would seem to end the label early.
    return f"[hidden {name}: {text.strip().replace('[', '(').replace(']', ')')}]"


def _labelled(match: re.Match[str]) -> str:
    for group, name in _NAMES.items():
        if match[group] is not None:
            return _mark(name, ("[^" if group == "footnote" else "") + match[group])
    if match["info"] and match["info"].strip():
        return f"{match['open']} {_mark('code-fence text', match['info'])}{match['body']}"
    if match["alt"]:
        return f"![{_mark('image alt text', match['alt'])}"
    if match["link"]:
        return f"{match['link']}) {_mark('link title', match['title'])}"
    if match["spaces"]:
        return f" [hidden after {len(match[0])} spaces:] "
    if match["blank"]:
        return "\n[hidden after many blank lines:]\n"
    return match[0]


def label(text: str) -> str:
    return _PIECE.sub(_labelled, text)
