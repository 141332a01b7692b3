"""Runs a check."""

import asyncio
import logging

from magic_context.dreamer.checks import language, local
from magic_context.dreamer.checks.look import Limited, Look, Outcome, Uncheckable
from magic_context.errors import UserError

log = logging.getLogger(__name__)


async def _remote(check: language.Release | language.Issue | language.Pull | language.Web, look: Look) -> Outcome:
    from magic_context.dreamer.checks import github, web  # they load aiohttp

    match check:
        case language.Release():
            return await github.release(check, look)
        case language.Issue():
            return await github.issue(check, look)
        case language.Pull():
            return await github.pull(check, look)
        case language.Web():
            return await web.web(check, look)


async def _single(check: language.Single, look: Look) -> Outcome:
    match check:
        case language.Date():
            return local.date(check, look)
        case language.File():
            return await asyncio.to_thread(local.file, check, look)
        case language.Tag():
            return await asyncio.to_thread(local.tag, check, look)
        case language.Commit():
            return await asyncio.to_thread(local.commit, check, look)
        case language.Branch():
            return await asyncio.to_thread(local.branch, check, look)
    return await _remote(check, look)


async def evaluate(check: language.Check, look: Look) -> Outcome:
    """Raises Uncheckable, Limited, or a plain UserError for trouble that may pass."""
    if isinstance(check, language.Impossible):
        raise Uncheckable(check.reason)
    outcomes: list[Outcome] = []
    errors: list[UserError] = []
    # Every part is looked at, so that each takes its baseline the first time.
    for part in language.parts(check):
        try:
            outcomes.append(await _single(part, look))
        except UserError as error:
            errors.append(error)
        except OSError as error:
            errors.append(UserError(f"A file cannot be read: {error.strerror}."))
        except Exception as error:  # one odd page or repository must not hold up every other note
            log.exception("A %s check failed", type(part).__name__)
            errors.append(UserError(f"The check failed with {type(error).__name__}."))
    either = isinstance(check, language.Either)
    if either and (met := [outcome for outcome in outcomes if outcome.met]):
        return met[0]
    if errors:
        raise max(errors, key=lambda error: (isinstance(error, Uncheckable), isinstance(error, Limited)))
    return Outcome(all(outcome.met for outcome in outcomes), "; ".join(outcome.evidence for outcome in outcomes))
