"""What git knows of the memory files. Everything here blocks. Outside a repository, git knows nothing."""

import getpass
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex

from magic_context import git
from magic_context.errors import UserError
from magic_context.memory import provenance
from magic_context.memory.team import folder
from magic_context.memory.team.folder import NO_FILE, PLACE


def _ask(root: str, *arguments: str) -> str:
    try:
        return git.ask(root, *arguments)
    except UserError:
        return ""


@dataclass(frozen=True)
class Position:
    """Where a checkout stands in its history."""

    head: str  # empty before the first commit
    locked: bool  # git is changing its files just now
    rebasing: bool  # a file that we changed would stop the rebase


def position(root: str) -> Position:
    own, _, head = _ask(root, "rev-parse", "--absolute-git-dir", "--revs-only", "HEAD").partition("\n")
    if not own:
        return Position("", False, False)
    rebasing = Path(own, "rebase-merge").exists() or Path(own, "rebase-apply").exists()
    return Position(head.strip(), Path(own, "index.lock").exists(), rebasing)


def user(root: str) -> str:
    """The name under which this user commits."""
    return provenance.person(_ask(root, "config", "user.name")) or getpass.getuser()


def warning(root: str) -> str:
    """Why files written here would reach nobody, if that is so."""
    if not _ask(root, "rev-parse", "--git-dir"):
        return f"git finds no repository at {root}, so the files will reach nobody until there is one."
    if rule := _ask(root, "check-ignore", "--verbose", f"{PLACE}/memory.md").partition("\t")[0]:
        return (
            "" if ":!" in rule else f"git ignores {PLACE} ({rule}), so the files will reach nobody. Change that rule."
        )
    return ""


def _log(root: str, label: str, *arguments: str) -> Iterator[tuple[str, str, str]]:
    """Each change to a memory file, newest first: its commit's `label`, the file's name, and its new blob."""
    options = ("--raw", "--root", "--no-abbrev", "--no-renames", "--no-color", "--relative", "--full-history")
    commit = ""
    for line in git.ask(root, "log", f"--format=>{label}", *options, *arguments, "--", PLACE).split("\n"):
        if line.startswith(">"):
            commit = line[1:]
        elif change := re.fullmatch(rf":.* ([0-9a-f]+) [A-Z]+\t{re.escape(PLACE)}/(.+)", line):
            yield commit, change[2], change[1]


def _digests(root: str, objects: Sequence[str]) -> list[str]:
    """Of each blob or `commit:path`, in one run of git."""
    if not objects:
        return []
    boundary = token_hex(8)
    # git answers a missing object with a line of its own, so each is followed by one that marks its end.
    given = "".join(f"{name}\n{boundary}?\n" for name in objects)
    answers = git.ask(root, "cat-file", "--batch=found", given=given).split(f"{boundary}? missing\n")[:-1]
    return [folder.digest(text[len("found\n") : -1]) if text.startswith("found\n") else NO_FILE for text in answers]


def authors(root: str, head: str) -> dict[str, str]:
    """Who last committed each file."""
    changes = list(_log(root, "%aN", head)) if head else []
    return {name: provenance.person(author) for author, name, _ in reversed(changes)}


def deleted(root: str, head: str, earlier: str) -> set[str]:
    """The files that a commit deleted, among the commits that `head` has and `earlier` lacked."""
    if not head or head == earlier:
        return set()
    since = ["--ignore-missing", f"^{earlier}"] if earlier else []
    return {name for _, name, _ in _log(root, "%H", "-m", "--diff-filter=D", head, *since)}


def _changed_beyond(roots: Sequence[str], head: str, other: str) -> set[str] | None:
    """The files that `head` changed in commits that `other` lacks. None if no one repository has both."""
    for root in roots:
        try:
            return {name for _, name, _ in _log(root, "%H", "-c", head, f"^{other}")}
        except UserError:
            continue
    return None


def behind(
    root: str, head: str, files: Mapping[str, tuple[str, str]], holders: Sequence[tuple[str, str, Collection[str]]]
) -> set[str]:
    """Which files are only earlier versions of what the store has.

    `files` gives each one's digest here and in the store. `holders` gives each other checkout's folder and commit,
    and the names of which it has the store's version.
    """
    names = [name for name in files if head and name.isprintable()]
    committed = _digests(root, [f"{head}:./{PLACE}/{name}" for name in names])
    unedited = {name for name, digest in zip(names, committed, strict=True) if digest == files[name][0]}
    if not unedited:
        return set()
    later: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for where, commit, held in holders:
        later[where, commit] = unedited.intersection(held)
    elsewhere = _log(root, "%H", "-m", "--branches", "--remotes", f"^{head}")
    changes = [change for change in elsewhere if change[1] in unedited]
    for (commit, name, _), digest in zip(changes, _digests(root, [blob for _, _, blob in changes]), strict=True):
        if digest == files[name][1]:
            later[root, commit].add(name)
    found: set[str] = set()
    for (where, commit), having in later.items():
        if commit and having - found and (changed := _changed_beyond([root, where], head, commit)) is not None:
            found |= having - changed
    return found
