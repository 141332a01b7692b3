"""Checks of a web page."""

import asyncio
import json
from html.parser import HTMLParser

from magic_context.base import secrets
from magic_context.dreamer.checks import fetch, releases
from magic_context.dreamer.checks.language import Web
from magic_context.dreamer.checks.look import Limited, Look, Outcome, Uncheckable, search
from magic_context.errors import UserError
from magic_context.memory import fields
from magic_context.models.attempts import hint_in_headers
from magic_context.transcript.text import clean, shorten

_INLINE = {"a", "b", "code", "em", "i", "mark", "small", "span", "strong", "u", "wbr"}


class _Words(HTMLParser):
    """What a reader sees. Scripts and attributes hold tokens that differ on every load."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._hidden = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = False
        if tag not in _INLINE:
            self.pieces.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.pieces.append(data)


def _content(page: fetch.Page, field: str) -> str:
    if field:
        try:
            value = json.loads(page.text)
            for step in field.split("."):
                value = value[int(step) if isinstance(value, list) else step]
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise UserError(f"The answer has no JSON field {field}.") from error
        return clean(value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False))
    if "html" not in page.headers.get("Content-Type", ""):
        return page.text
    words = _Words()
    words.feed(page.text.replace("<![", "<!-["))  # the parser gives up on a marked section that it does not know
    words.close()
    return "".join(words.pieces)


def _judge(check: Web, look: Look, page: fetch.Page) -> Outcome:
    content = _content(page, check.field)
    where = f"{check.field} at {check.url}" if check.field else check.url
    if check.version:
        if not releases.version(name := shorten(secrets.mask(content), 40)):
            raise UserError(f"{where} is not a version.")
        return Outcome(releases.matches(name, "*", check.version, False), f"{where} is {name}")
    if check.state == "changed":
        digest = fields.digest(content)
        met = look.first(check, digest) != digest
        return Outcome(met, f"{where} has {'changed' if met else 'not changed'}")
    return search(where, [content], check.text, check.state) if check.text else Outcome(True, f"{where} exists")


async def web(check: Web, look: Look) -> Outcome:
    wants_content = check.state != "reachable" or bool(check.version or check.field)
    try:
        page = await fetch.get(check.url, look.settings.allow_hosts)
    except UserError as error:
        if wants_content or isinstance(error, Uncheckable):
            raise
        return Outcome(False, str(error))  # being down is the very thing that the note waits out
    if page.status == 429 or (page.status == 503 and "Retry-After" in page.headers):
        raise Limited(f"{check.url} asks us to wait.", look.now + (hint_in_headers(page.headers, look.now) or 3600))
    if not wants_content:
        return Outcome(200 <= page.status < 300, f"{check.url} answers with HTTP {page.status}")
    if not 200 <= page.status < 300:
        raise UserError(f"{check.url} answers with HTTP {page.status}.")
    return await asyncio.to_thread(_judge, check, look, page)
