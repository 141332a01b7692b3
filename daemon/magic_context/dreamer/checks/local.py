"""Checks of the project's files, its repository and the date. They block, and they fetch nothing."""

import math
from collections.abc import Iterator
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from magic_context import git
from magic_context.base import project_files
from magic_context.dreamer.checks import releases
from magic_context.dreamer.checks.language import Branch, Commit, Date, File, Tag
from magic_context.dreamer.checks.look import Look, Outcome, Uncheckable, search
from magic_context.errors import UserError


def date(check: Date, look: Look) -> Outcome:
    met = look.now >= datetime.fromisoformat(check.after).timestamp()
    return Outcome(met, f"{check.after} has {'come' if met else 'not come yet'}")


def _present(root: str, path: str) -> list[str]:
    try:
        exact = project_files.inside(root, path)
    except UserError as error:
        raise Uncheckable(f"{error} File checks stay inside it.") from error
    if exact.exists():
        return [path]
    if "*" not in path:
        return []
    patterns = {path, path.replace("**/", "")}
    named = (name for name in project_files.readable(root) if any(fnmatchcase(name, pattern) for pattern in patterns))
    return [name for name in named if project_files.digest(root, name) != project_files.MISSING]


def _texts(root: str, names: list[str]) -> Iterator[str]:
    for name in names:
        try:
            yield project_files.text(root, name)
        except UserError:
            if len(names) == 1:  # a pattern may well take in a picture or two
                raise


def file(check: File, look: Look) -> Outcome:
    names = _present(look.root, check.path)
    if check.state in ("exists", "missing"):
        seen = f"{names[0]} exists" if names else f"{check.path} does not exist"
        return Outcome(bool(names) == (check.state == "exists"), seen)
    if names == [check.path] and (folder := project_files.inside(look.root, check.path)).is_dir():
        root = project_files.inside(look.root, ".")
        names = [name for name in project_files.readable(look.root) if (root / name).is_relative_to(folder)]
    if check.state == "changed":
        digests = {name: project_files.digest(look.root, name) for name in names}
        paths = (Path(look.root, name) for name in names if digests[name] != project_files.MISSING)
        # Until the first look there is only the file's time to go by.
        early = look.first(check, {"digests": digests, "changed": any(p.stat().st_mtime > look.since for p in paths)})
        met = early["changed"] or early["digests"] != digests
        return Outcome(met, f"{check.path} has {'changed' if met else 'not changed'}")
    if not names:
        if check.state == "lacks" and "existed" not in look.memo(check):  # a mistyped path lacks every text
            raise UserError(f"There is no file {check.path}.")
        return Outcome(check.state == "lacks", f"{check.path} does not exist")
    look.memo(check)["existed"] = True
    return search(check.path, _texts(look.root, names), check.text, check.state)


def _ask(look: Look, *arguments: str) -> list[str]:
    try:
        return git.ask(look.root, *arguments).splitlines()
    except UserError as error:
        if "not a git repository" in str(error):
            raise Uncheckable("The project is not a git repository.") from error
        raise


def tag(check: Tag, look: Look) -> Outcome:
    lines = _ask(look, "for-each-ref", "--format=%(refname:lstrip=2) %(creatordate:unix)", "refs/tags")
    made = {name: float(time or 0) for name, _, time in (line.partition(" ") for line in lines)}
    found = [name for name in made if releases.matches(name, check.pattern, check.version, check.prerelease)]
    if check.new:
        # A lightweight tag bears its commit's date, so the date alone would miss one on an old commit.
        old = look.first(check, [name for name in found if made[name] <= look.since])
        found = [name for name in found if name not in old]
    if found:
        return Outcome(True, f"git tag {releases.newest(found)} exists")
    return Outcome(False, f"no such tag yet; the newest is {releases.newest(list(made))}" if made else "no tags yet")


def _tips(look: Look, name: str) -> list[str]:
    """The branch's commit here and on each remote, as far as it was fetched."""
    if name == "HEAD":
        return _ask(look, "rev-list", "-1", "--ignore-missing", "HEAD", "--")
    names = (f"refs/heads/{name}", f"refs/remotes/{name}", f"refs/remotes/*/{name}")
    refs = (line.split() for line in _ask(look, "for-each-ref", "--format=%(objectname) %(refname)", *names))
    return [commit for commit, ref in refs if ref.endswith(f"/{name}")]


def commit(check: Commit, look: Look) -> Outcome:
    if not (tips := _tips(look, check.branch)):
        return Outcome(False, f"there is no branch {check.branch}")
    log = [
        "--literal-pathspecs",
        "log",
        "-1",
        "--format=%h",
        "--ignore-missing",
        "-F",
        "-i",
        f"--grep={check.message}",
        *tips,
    ]
    paths = ["--", check.path] if check.path else ["--"]
    # A merge brings in commits that are older than the note, yet new on this branch.
    arrived = _ask(look, *log, "--not", *look.first(check, tips), *paths)
    found = arrived or _ask(look, *log, f"--since=@{math.floor(look.since) + 1} +0000", *paths)
    return Outcome(bool(found), f"commit {found[0]} is on {check.branch}" if found else "no such commit yet")


def branch(check: Branch, look: Look) -> Outcome:
    tips = _tips(look, check.name)
    if check.state != "merged" or not check.into:
        seen = f"branch {check.name} {'exists' if tips else 'does not exist'}"
        return Outcome(bool(tips) == (check.state == "exists"), seen)
    targets = _tips(look, check.into)
    last = tips or look.memo(check).get("tips")  # the branch may be deleted once it is merged
    if not last:
        raise UserError(f"There is no branch {check.name}.")
    look.memo(check)["tips"] = last
    if targets and not _ask(look, "rev-list", "-1", *last, "--not", *targets, "--"):
        return Outcome(True, f"branch {check.name} is merged into {check.into}")
    if not tips:
        raise Uncheckable(f"Branch {check.name} is gone and its commits are not in {check.into}: perhaps a squash.")
    return Outcome(False, f"branch {check.name} is not merged into {check.into}")
