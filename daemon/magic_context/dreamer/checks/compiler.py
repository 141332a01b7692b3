"""Has a model turn a condition into a check."""

import asyncio
import contextlib
import re
from datetime import datetime

from magic_context import git
from magic_context.dreamer import wording, worker
from magic_context.dreamer.checks import language, releases
from magic_context.dreamer.job import Confused, Job
from magic_context.dreamer.reader import Reader
from magic_context.errors import UserError

_TRIES = 2
_MAX_TOKENS = 1500  # a small model may ramble until it is stopped
SYSTEM = """\
Translate the condition into one JSON check, which a program will run until it holds. Reply with the JSON only.
Fields marked ? are optional. Use no others, and never guess a name, number or address.

{"type":"file","path":FILE_OR_FOLDER_OR_GLOB,"state":"exists|missing|contains|lacks|changed","text"?:LITERAL}
{"type":"git_tag","version"?:RANGE,"pattern"?:GLOB,"prerelease"?:true,"new"?:true}
{"type":"git_commit","branch"?:NAME,"message"?:LITERAL,"path"?:PATH}  a commit made from now on
{"type":"git_branch","name":NAME,"state":"exists|missing|merged","into"?:NAME}
{"type":"date","after":ISO_DATE_OR_TIME}
{"type":"github_release","repo":OWNER/NAME,"version"?:RANGE,"pattern"?:GLOB,"prerelease"?:true,"new"?:true}
{"type":"github_issue","repo":OWNER/NAME,"number":N,"state":"closed|open|any","label"?:NAME}
{"type":"github_pull","repo":OWNER/NAME,"number":N,"state":"merged|closed"}
{"type":"web","url":URL,"state"?:"reachable|contains|lacks|changed","text"?:LITERAL,"field"?:JSON.PATH,"version"?:RANGE}
{"type":"all|any","of":[CHECK,CHECK]}
{"type":"uncheckable","reason":WHY}

A RANGE is a comparison and a version: >=X.Y.Z, or ==X.Y.Z, or >=X,<Y. "new" counts only what appears from now on.
File and git checks are about this project, and paths are relative to its root.
For a package's version, use web with its registry's JSON address, a field and a version.
What depends on a person's word, on the conversation, on running a command or on judgement is uncheckable.

Condition: When the team agrees on a name
JSON: {"type":"uncheckable","reason":"it depends on what people decide"}
Condition: When a tag for 7.41 or later is made
JSON: {"type":"git_tag","version":">=7.41"}
Condition: When zoo/okapi.csv has been added
JSON: {"type":"file","path":"zoo/okapi.csv","state":"exists"}"""


def _context(root: str, condition: str) -> list[str]:
    facts = []
    with contextlib.suppress(UserError):
        if named := Reader(root).named_in(condition):
            facts.append(f"Files that exist: {', '.join(named)}")
        if found := re.search(r"github[\w.-]*[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?\s", git.ask(root, "remote", "-v")):
            facts.append(f"This project on GitHub: {found[1]}")
        for title, refs in (("Newest tags", "refs/tags"), ("Branches", "refs/heads")):
            names = git.ask(root, "for-each-ref", "--count=8", "--sort=-creatordate", "--format=%(refname:short)", refs)
            facts.append(f"{title}: {', '.join(names.split()) or 'none'}")
    return facts


def _invented(check: language.Single, condition: str) -> str | None:
    """A weak model writes a well-formed check about something else, which would wake the note wrongly or never."""
    digits = {int(number) for number in re.findall(r"\d{1,18}", condition)}
    if isinstance(check, language.Issue | language.Pull) and check.number not in digits:
        return f"the number {check.number}"
    if (version := getattr(check, "version", "")) and digits:
        limits = [limit.numbers for _, limit in releases.bounds(version)]
        if not any({number for number in numbers if number} <= digits for numbers in limits):
            return f"the version {version}"
    for literal in (getattr(check, name, "") for name in ("path", "text", "message", "label", "name")):
        if (words := wording.words(literal)) and not words & wording.words(condition):
            return repr(literal)
    if isinstance(check, language.Tag | language.Release) and not (version or check.new or check.pattern != "*"):
        return "any tag at all; give a version, a pattern or new"
    if isinstance(check, language.Commit) and not (check.message or check.path or "commit" in condition.lower()):
        return "any commit at all" if check.branch not in condition else None
    return None


def read(reply: str, condition: str, since: float) -> language.Check:
    found = list(worker.objects(reply))
    # One part of a combination, taken for the whole, would wake the note early.
    if not found or any(other != found[0] for other in found) or ('"of"' in reply and "of" not in found[0]):
        raise UserError("That was not one complete JSON object.")
    check = language.parse(found[0])
    for part in language.parts(check):
        if invented := _invented(part, condition):
            raise UserError(f"The condition does not speak of {invented}.")
        past = isinstance(part, language.Date) and datetime.fromisoformat(part.after).timestamp() <= since
        if isinstance(part, language.Date) and past and part.after[:4] not in condition:
            raise UserError(f"{part.after} was already past when the condition was written.")
    return check


async def compile_condition(job: Job, condition: str, since: float) -> language.Check:
    facts = await asyncio.to_thread(_context, job.project.root, condition)
    written = f"Written on: {datetime.fromtimestamp(since):%A %Y-%m-%dT%H:%M}"
    prompt = worker.shown("\n".join([written, *facts, f"Condition: {condition}", "JSON:"]))
    for _ in range(_TRIES):
        reply = await job.ask(SYSTEM, prompt, max_tokens=_MAX_TOKENS)
        try:
            return read(reply, condition, since)
        except UserError as error:
            prompt += f"\n\nYou replied:\n{reply[:1000]}\n\n{error} Reply with the corrected JSON only."
    raise Confused("The model could not turn a condition into a check.")
