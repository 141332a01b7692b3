"""Checks through GitHub's REST API."""

from datetime import datetime
from typing import TypeVar

import msgspec
from yarl import URL

from magic_context.dreamer.checks import fetch, releases
from magic_context.dreamer.checks.language import Issue, Pull, Release
from magic_context.dreamer.checks.look import Limited, Look, Outcome, Uncheckable
from magic_context.errors import UserError
from magic_context.models.attempts import hint_in_headers
from magic_context.transcript.text import shorten

T = TypeVar("T")
_PAGES = 5


class _Release(msgspec.Struct):
    tag_name: str
    draft: bool = False
    prerelease: bool = False
    published_at: datetime | None = None


class _Label(msgspec.Struct):
    name: str = ""


class _Ticket(msgspec.Struct):
    state: str
    state_reason: str | None = None
    labels: list[_Label | str] = []
    merged_at: datetime | None = None


def _limit(page: fetch.Page, now: float) -> float | None:
    """When GitHub will listen again, if it has stopped."""
    if page.status not in (403, 429):
        return None
    if (wait := hint_in_headers(page.headers, now)) is not None:
        return now + wait
    reset = page.headers.get("x-ratelimit-reset", "")
    if page.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return float(reset)
    return now + 60 if page.status == 429 or "rate limit" in page.text.lower() else None


async def _get(look: Look, address: str, kind: type[T]) -> tuple[T, str | None]:
    github = look.settings.github
    api = URL(github.api_url)
    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    if github.token:
        headers["Authorization"] = f"Bearer {github.token.strip()}"
    page = await fetch.get(address, (*look.settings.allow_hosts, f"{api.host}:{api.port}"), headers)
    if (until := _limit(page, look.now)) is not None:
        raise Limited("GitHub's rate limit is reached. dreamer.github.token raises it.", until)
    if page.status in (401, 403, 404, 410, 451):
        raise Uncheckable(
            f"GitHub answers {page.status} for {URL(address).path}. Check the name; a private repository needs a "
            "valid dreamer.github.token."
        )
    try:
        answer = msgspec.json.decode(page.text, type=kind)
    except msgspec.DecodeError as error:
        raise UserError(f"GitHub gave an unexpected answer (HTTP {page.status}).") from error
    return answer, page.next if page.next and URL(page.next).origin() == api.origin() else None


def _address(look: Look, repo: str, rest: str) -> str:
    return f"{look.settings.github.api_url.rstrip('/')}/repos/{repo}/{rest}"


def _wanted(check: Release, found: _Release, since: float) -> bool:
    new = found.published_at is not None and found.published_at.timestamp() > since
    if found.draft or (check.new and not new):
        return False
    number = releases.version(found.tag_name)
    if found.prerelease and not check.prerelease and (number is None or number.final):
        return False  # only GitHub's flag gives it away; `matches` judges those that say so in their name
    return releases.matches(found.tag_name, check.pattern, check.version, check.prerelease)


async def release(check: Release, look: Look) -> Outcome:
    address: str | None = _address(look, check.repo, "releases?per_page=30")
    for _ in range(_PAGES):
        if address is None:
            break
        page, address = await _get(look, address, list[_Release])
        if names := [found.tag_name for found in page if _wanted(check, found, look.since)]:
            return Outcome(True, f"{check.repo} has released {shorten(releases.newest(names), 80)}")
        # Newest come first, so once the list has been read, a page that is older than the note ends the search.
        old = all(found.published_at and found.published_at.timestamp() <= look.since for found in page[-1:])
        if old and (check.new or look.memo(check).get("read")):
            break
    look.memo(check)["read"] = True
    return Outcome(False, f"{check.repo} has no such release yet")


async def issue(check: Issue, look: Look) -> Outcome:
    ticket, _ = await _get(look, _address(look, check.repo, f"issues/{check.number}"), _Ticket)
    labels = {(label if isinstance(label, str) else label.name).casefold() for label in ticket.labels}
    labelled = not check.label or check.label.casefold() in labels
    seen = f"{check.repo}#{check.number} is {'closed' if ticket.state == 'closed' else 'open'}"
    if ticket.state_reason in ("not_planned", "duplicate"):
        seen += f" as {ticket.state_reason.replace('_', ' ')}"
    if check.label:
        seen += f" and {'has' if labelled else 'lacks'} the label {check.label}"
    return Outcome(labelled and check.state in ("any", ticket.state), seen)


async def pull(check: Pull, look: Look) -> Outcome:
    ticket, _ = await _get(look, _address(look, check.repo, f"pulls/{check.number}"), _Ticket)
    name = f"pull request {check.repo}#{check.number}"
    if ticket.merged_at:
        return Outcome(True, f"{name} was merged on {ticket.merged_at:%Y-%m-%d}")
    if ticket.state == "closed" and check.state == "merged":
        raise Uncheckable(f"The {name} was closed without being merged.")
    return Outcome(ticket.state == "closed", f"{name} is {'closed, unmerged' if ticket.state == 'closed' else 'open'}")
