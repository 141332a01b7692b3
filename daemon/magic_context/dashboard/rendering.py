"""The templates, and how they word numbers and times. All text is escaped."""

import functools
import json
import re
from datetime import datetime
from pathlib import Path, PurePath
from typing import Any

import jinja2
from cronsim import CronSim
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from magic_context import __version__, adapter
from magic_context.base.phrases import money, plural, tilde
from magic_context.dashboard import bills, outcomes
from magic_context.dashboard.marking import marked
from magic_context.dashboard.visit import PAGE_SIZE
from magic_context.memory.fields import CATEGORIES
from magic_context.models.failures import REMEDIES
from magic_context.search.query import Query
from magic_context.sessions import causes
from magic_context.transcript.activity import arguments, strings
from magic_context.transcript.message import Part
from magic_context.transcript.text import compact, shorten

_OPENING = re.compile(r"\A\s*(?:<[a-z-]+>\n)+(?:## )?")
_CODE = re.compile(r"`([^`\n]+)`")
_LINKS = {r"(?<=in )session ([0-9]{1,9})\b": "/sessions/", r"\bRun ([0-9]{1,9})(?= of | in | waits )": "/dreamer/runs/"}
# Stored text is not trusted, so it gets no markup, link or image of its own.
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True}).disable(["link", "image", "autolink"])
_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))


def moment(time: float, pattern: str = "%-d %b %Y, %H:%M") -> str:
    try:
        return datetime.fromtimestamp(time).strftime(pattern) if time > 0 else ""
    except (OverflowError, OSError, ValueError):  # an imported file may hold any number
        return ""


def relative(time: float, now: float) -> str:
    gap = abs(now - time)
    if gap > 14 * 86_400:
        return moment(time, "%-d %b %Y")
    amount = next((f"{gap // size:.0f} {unit}" for unit, size in _UNITS if gap >= size), None)
    if time > now:
        return f"in {amount or 'a moment'}"
    return f"{amount} ago" if amount else "just now"


def gist(text: str, kind: str) -> str:
    """A part on one line: of a call its arguments' values, and of our own text what is inside the wrapper."""
    if kind == "call":
        text = " · ".join(strings(arguments(Part("call", text)))) or text
    return shorten(_OPENING.sub("", text[:1500]), 180)


@functools.cache
def host_title(name: str) -> str:
    return next((host.title for host in adapter.installed() if host.name == name), name or "A client")


def verbatim(text: str, query: Query | None = None) -> Markup:
    """For a <pre>, in which a browser would drop the first line break and every carriage return."""
    return "\n" + marked(text, query).replace("\r", Markup("&#13;"))


def sentence(text: str) -> Markup:
    """A message of ours that was worded for a terminal: `code` is set as code, and a session or a run is a link."""
    html = _CODE.sub(r"<code>\1</code>", str(escape(tilde(text))))
    for pattern, path in _LINKS.items():
        html = re.sub(pattern, rf'<a href="{path}\1">\g<0></a>', html)
    return Markup(html)


_environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals |= {"version": __version__, "CATEGORIES": CATEGORIES, "PAGE_SIZE": PAGE_SIZE, "REMEDIES": REMEDIES}
_environment.filters |= {
    "amounts": bills.amounts,
    "as_written": outcomes.as_written,
    "cause": causes.explain,
    "compact": compact,
    "gist": gist,
    "host": host_title,
    "marked": marked,
    "moment": moment,
    "money": money,
    "plural": plural,
    "relative": relative,
    "sentence": sentence,
    "shorten": shorten,
    "tilde": tilde,
    "verbatim": verbatim,
    "folder": lambda path: PurePath(path).name or path,
    "grouped": lambda number: f"{number:,.0f}",
    "json": lambda value: json.dumps(value, ensure_ascii=False),
    "markdown": lambda text: Markup(_MARKDOWN.render(text)),
    "percent": lambda share: f"{round(share * 100)}%".replace("-", "−"),
    "schedule": lambda cron: CronSim(cron, datetime.now()).explain(),
    "words": lambda name: name.replace("_", " ").replace("-", " ").capitalize(),
}


def render(template: str, values: dict[str, Any]) -> str:
    return _environment.get_template(template).render(values)
