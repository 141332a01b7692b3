"""Finds credentials in text. A cue word alone is never enough: the value after it has to look like a secret."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from magic_context.errors import UserError

# A pattern holds the interpreter's lock while it runs, so a long text is searched in stretches. Each runs on into the
# next, to the end of a line, so that a secret that begins in it is seen whole.
_STRETCH, _LEAST_OVERLAP, _MOST_OVERLAP = 8000, 1000, 16_000
_ESCAPES = {"\\n": " \n", "\\r": "  ", "\\t": " \t"}  # in JSON, their letter would be glued to the next word
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff]")
_PLACEHOLDER = re.compile(
    r"^\$[\w({]\w*(?![\w!@#%^&*])|^[<{\[(%~/]|^\.\.?/|^\w+://|\.\.\.|…|\*{3}|x{4}|(?<![a-z]{2})example|placeholder|changeme|redacted|your[-_]|dummy|\$\{|\{\{",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+"  # the name of a variable
    r"|[A-Za-z_][\w.]*[(\[].*"  # a call or a look-up
    r"|[A-Za-z_]+\d{0,3}(?:(?:\??\.|/|::|->)[A-Za-z_][A-Za-z_-]*\d{0,3})+"  # an attribute or a path
    r"|\w+=\S*"
    r"|[a-z]+(?:[A-Z][a-z]+){3,}"  # camelCase
    r"|[A-Za-z]+#\d+|[A-Z]{2,5}(?:-\d+[A-Z]?)+"  # a ticket or a standard
)
_TERM = re.compile(
    r"(?:argon2(?:id?|d)?|pbkdf2|sha|md|base|aes|rsa|utf|hs|rs|es|ed|oauth|bcrypt|scrypt|v)?-?[\d.+-]{0,5}"
    r"(?:-[a-z]+\d{0,3})*|[a-z]+(?:[-_][a-z]+)+|1password",
    re.IGNORECASE,
)
_ID = r"[0-9a-f]{40}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # a commit hash or a UUID
_STAND_INS = frozenset(
    {"password", "passwd", "pass", "pwd", "pw", "secret", "token", "string", "none", "null", "required"}
)
# What a sentence says of a password, or a declaration of its type: a word with the ending of an adjective or an
# abstract noun, or one of the short words that have no such ending.
_DESCRIPTION = re.compile(
    r"\w{2,}(?:ed|ing|[ai]ble|al|ive|less|ly|[ao]ry|[ae]nt|ous|ic|ful|ion|ity|ate|side|where)"
    r"|(?:in|un|non)?(?:valid|correct|safe|secure|known|set|sent|shown|seen|given|hidden|kept|lost|read|clear)"
    r"|blank|empty|null|true|false|wrong|right|weak|strong|short|long|good|fine|okay|stale|gone|done|same|fresh|simple"
    r"|complex|easy|hard|unique|random|plain|text|(?:plain|clear)text|stolen|broken|chosen|written|forgotten|reset|here"
    r"|there|below|above|next|first|last|back|down|ready|enough|mine|yours|theirs|ours|this|that|what|today|again|too"
    r"|default|obsolete|bytes|bool|boolean|number|integer|object|varchar|char|buffer|field|value|input|hash|digest"
    r"|bcrypt|scrypt|prompt|ascii|unicode|vault|keychain|keyring|todo|works|fails|passes|longer|shorter|stronger",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Secret:
    kind: str
    start: int
    end: int


def _real(value: str) -> bool:
    return not re.search(r"x{6}|X{6}|\.\.\.|your[-_]", value)


def _literal(value: str) -> bool:
    """Not a placeholder for a value that lives elsewhere."""
    named = value.lower() in _STAND_INS or re.fullmatch(r"[A-Z]+(?:_[A-Z0-9]+)+", value)
    return not named and not _PLACEHOLDER.search(value)


def _quoted_password(value: str) -> bool:
    return _literal(value) and not _TERM.fullmatch(value) and (_password(value) or " " not in value)


def _password(value: str) -> bool:
    """Unlike a word of a sentence or a piece of code, it has a digit or a symbol in it."""
    if not _literal(value) or _CODE.fullmatch(value) or _TERM.fullmatch(value):
        return False
    return value.isascii() and " " not in value and bool(re.search(r"[\d!@#$%^&*]", value.rstrip("!")))


def _word(value: str) -> bool:
    return _literal(value) and not _DESCRIPTION.fullmatch(value)


def _random(value: str) -> bool:
    if not _literal(value) or _CODE.fullmatch(value) or len(set(value)) < 8:
        return False
    changes = len(re.findall(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)", value))
    return changes >= 3 or len(re.findall(r"[a-z][A-Z]", value)) * 5 >= len(value)


def _opaque(value: str) -> bool:
    return _random(value) and not re.fullmatch(_ID, value)


def _card(value: str) -> bool:
    digits = [int(digit) for digit in reversed(value) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


@dataclass(frozen=True)
class _Rule:
    kind: str
    cues: tuple[str, ...]  # the pattern is slow, so it runs only on text that has one of these
    pattern: str  # its group, if it has one, is the value
    accepts: Callable[[str], bool] = _real


_START = r"(?<![A-Za-z0-9])"
_OWNER = r"(?: (?:for|of|to|on) (?:[\w.@'-]+ ){0,4}?[\w.@'-]+)?"
_SET = r"""["'`*]{0,2}[ \t]{0,8}(?::=|=>|[:=])\*{0,2}[ \t]{0,8}"""
_IS = rf"(?:{_OWNER}(?: (?:is|was)(?: now| still| set to)?:? | (?:set |changed )?to |{_SET}))"
_TRANSLATED = ("passwort", "mot de passe", "contraseña", "senha", "пароль", "密码", "パスワード", "비밀번호")
_PASSWORD = r"(?:pass(?:word|wd|phrase|code)|(?<![a-z])pwd|_pass)"
_KEY = (
    r"(?:(?:api|access|secret|private|account|auth|signing|encryption|master)[ _-]?key|secret|token|credentials?"
    r"|(?-i:(?<!PUBLIC)(?<!CACHE)_KEY(?==)))"
)
_PASSWORD_CUES = ("pass", "pwd")

_RULES = (
    _Rule(
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\\[nr]|\s)*(?:[\w-]+: .*\s+){0,3}[A-Za-z0-9+/]{4}"
        r"(?:[A-Za-z0-9+/=.\s\\]*-----END [A-Z ]{1,40}-----|[A-Za-z0-9+/=]{12,}(?:(?:\\[nr]|\s)+[A-Za-z0-9+/=]{16,})*)",
        bool,
    ),
    _Rule("AWS access key", ("akia", "asia"), _START + r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    _Rule("GitHub token", ("gh", "github_pat_"), _START + r"(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,})"),
    _Rule("GitLab token", ("glpat-",), r"glpat-[\w-]{20,}"),
    _Rule("Anthropic API key", ("sk-ant-",), _START + r"sk-ant-[\w-]{20,}"),
    _Rule("OpenAI API key", ("sk-",), _START + r"sk-(?=[\w-]{0,60}(?:[A-Z\d]\w{7}|\w{20}))[\w-]{20,}"),
    _Rule("Stripe key", ("k_live_", "k_test_", "whsec_"), _START + r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
    _Rule("Slack token", ("xox", "xapp-"), _START + r"(?:xox[abeprs]|xapp)-\d[\w-]{10,}"),
    _Rule("webhook secret", ("hooks",), r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{24,})"),
    _Rule("Google credential", ("aiza", "ya29.", "gocspx-"), _START + r"(?:AIza|ya29\.|GOCSPX-)[\w-]{28,}"),
    _Rule("SendGrid key", ("sg.",), _START + r"SG\.[\w-]{16,}\.[\w-]{16,}"),
    _Rule("npm token", ("npm_",), _START + r"npm_[A-Za-z0-9]{30,}"),
    _Rule("PyPI token", ("pypi-",), r"pypi-AgE[\w-]{30,}"),
    _Rule("Hugging Face token", ("hf_",), _START + r"hf_[A-Za-z0-9]{30,}"),
    _Rule(
        "API key",
        ("gsk_", "xai-", "dop_v1_", "shpat_", "dckr_pat_", "hvs.", "lin_api_", "age-secret-key-"),
        _START + r"(?:gsk_|xai-|dop_v1_|shpat_|dckr_pat_|hvs\.|lin_api_|AGE-SECRET-KEY-)[\w-]{24,}",
        _random,
    ),
    _Rule("JSON web token", ("eyj",), r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}"),
    _Rule("Telegram bot token", (":aa",), r"(?<!\d)\d{8,10}:AA[\w-]{32,}"),
    _Rule("password in a URL", ("://",), r"""://[^\s:/@]{0,64}:([^\s/"',]{3,128})@[\w\[]""", _literal),
    _Rule("signature in a URL", ("sig",), r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=([\w%+/-]{32,}=*)"),
    _Rule("password", ("curl ",), r"""curl [^\n]{0,200}?(?<= )(?:-u|--user) ?["']?[\w.@-]+:([^\s"']{4,})""", _literal),
    _Rule("password", ("mysql",), r"""mysql\w* [^\n|&;]{0,200}?(?<= )-p["']?([^\s"']{4,})""", _literal),
    _Rule("password", ("<password>",), r"(?i)<password>([^\s<]{4,128})</", _literal),
    _Rule(
        "password",
        _TRANSLATED,
        rf"(?i)(?:{'|'.join(_TRANSLATED)}) ?(?:[:=：是は]|ist|est|es) ?([!-~]{{6,128}})",
        _password,
    ),
    _Rule("bearer token", ("bearer ",), r"(?i)bearer ([\w.~+/-]{16,}=*)", _random),
    _Rule("API key or token", ("authorization",), r"(?i)authorization\W{1,4}token ([\w-]{16,})", _random),
    _Rule("password", ("basic ",), r"(?i)authorization\W{1,4}basic ([A-Za-z0-9+/]{12,}=*)"),
    _Rule(
        "password", _PASSWORD_CUES, rf"""(?i){_PASSWORD}{_IS}\\?["'“]([^"'”\n\\]{{4,128}})\\?["'”]""", _quoted_password
    ),
    _Rule(
        "password",
        _PASSWORD_CUES,
        rf"""(?i){_PASSWORD}(?:{_IS}| )`?([^\s"'`,;\\]{{5,127}}[^\s"'`,;\\.):])""",
        _password,
    ),
    _Rule("password", _PASSWORD_CUES, r"""PASS(?:WORD|WD)?=([^\s"'`,;\\]{4,128})""", _literal),
    _Rule("password", _PASSWORD_CUES, r"(?<![(,] )(?<![(\w])[Pp]assword=([A-Za-z]{6,128})(?![\w.,()\[])", _literal),
    _Rule("API key or token", ("_secret=",), r"[A-Z]_SECRET=([\w+/-]{8,512}=*)(?![\w.(\[])", _literal),
    _Rule(
        "API key or token",
        ("key", "secret", "token", "credential"),
        rf"""(?i){_KEY}(?:_\w{{1,12}})?(?:{_IS}| )\\?["'`]?([\w+/~-][\w+/.~-]{{14,512}}[\w+/~-]=*)(?![\w(])""",
        _opaque,
    ),
    _Rule(
        "API key or token",
        ("key", "secret", "token"),
        rf"""(?i)(?:(?:api|access|auth|client)[ _-]?(?:key|secret|token){_IS}|_(?:secret|token){_SET})"""
        rf"""["'`]?({_ID})\b""",
    ),
    _Rule(
        "password",
        _PASSWORD_CUES,
        rf"(?i:{_PASSWORD}{_IS})([a-z]{{20,}}|(?:[a-z]{{3,}}-){{3,}}[a-z]{{3,}})\b",
        _literal,
    ),
    _Rule(  # a plain word counts only where it is all that is said; after a colon, one with a capital is a type
        "password",
        _PASSWORD_CUES,
        rf"(?i:pass(?:word|phrase|code)(?:{_OWNER} is(?: now| still)? |\**:\** (?-i:(?![A-Z]))))"
        r"`?([A-Za-z][a-z]{3,19})`?(?=[.!]?[ \t\r]*(?m:$)|[.!] )",
        _word,
    ),
    _Rule("PIN", ("pin",), rf"(?:\bPIN|\b[Pp]in (?:code|number)){_IS}(\d{{4,8}})\b", bool),
    _Rule(
        "seed phrase",
        ("phrase", "mnemonic"),
        rf"(?i:(?:seed|recovery) phrase|mnemonic){_IS}\W?((?:[a-z]{{3,8}} ){{11,23}}[a-z]{{3,8}})\b",
        lambda words: not {"the", "and", "for", "with", "are"} & set(words.split()),
    ),
    _Rule(
        "card number",
        ("card", "visa", "amex"),
        r"(?<![\w.-])(?:[45]\d{3}(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w-])",
        _card,
    ),
    _Rule("card number", ("",), r"[45](?<![\w.-].)(?<!\d .)\d{3}(?:[ -]\d{4}){3}(?![\w-]| \d)", _card),
    _Rule("national id", ("ssn", "social security"), r"\b\d{3}-\d{2}-\d{4}\b", bool),
)


def _plain(text: str) -> str:
    """Undo what hides a credential from a pattern but not from a reader."""
    stretches = (text[at : at + _STRETCH] for at in range(0, len(text), _STRETCH))
    return text if text.isascii() else "".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", s)) for s in stretches)


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    for at in range(0, len(text), _STRETCH):
        limit = at + _STRETCH + _MOST_OVERLAP
        line_end = text.find("\n", at + _STRETCH + _LEAST_OVERLAP, limit)
        for found in pattern.finditer(text, at, limit if line_end < 0 else line_end):
            if found.start() < at + _STRETCH and (whole := pattern.match(text, found.start())):
                yield whole


def _scan(text: str) -> Iterator[Secret]:
    for escape, same_length in _ESCAPES.items():
        text = text.replace(escape, same_length)
    lowered = [text[at : at + _STRETCH + _LEAST_OVERLAP].lower() for at in range(0, len(text), _STRETCH)]
    for rule in _RULES:
        if any(cue in stretch for stretch in lowered for cue in rule.cues):
            for match in _matches(re.compile(rule.pattern), text):
                group = match.lastindex or 0
                if rule.accepts(match[group]):
                    yield Secret(rule.kind, *match.span(group))


def find(text: str) -> str | None:
    """The kind of credential that the text holds, if it holds one."""
    return next((secret.kind for secret in _scan(_plain(text))), None)


def _cover(text: str) -> str:
    pieces, done = [], 0
    for secret in sorted(_scan(text), key=lambda secret: secret.start):
        if secret.start >= done:
            pieces += [text[done : secret.start], f"[masked {secret.kind}]"]
        done = max(done, secret.end)
    return "".join(pieces) + text[done:]


def mask(text: str) -> str:
    """Replace each credential with its kind. Mask before cutting: half a key is not recognised."""
    masked = _cover(text)
    plain = _plain(masked)
    return _cover(plain) if plain != masked and find(plain) else masked


def refuse(**fields: str | None) -> None:
    """Raise if a field holds a credential. The error names the field and the kind, and never the value."""
    for name, text in fields.items():
        if text and (kind := find(text)):
            raise UserError(
                f"Nothing was saved: the {name} holds a credential ({kind}). "
                "Say where it is kept instead, such as the name of an environment variable."
            )
