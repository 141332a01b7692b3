"""Keeps a project's commits searchable. The index mirrors what the branches reach, so a rewrite is just a change."""

import asyncio
import logging
from collections import defaultdict
from typing import NamedTuple

from magic_context import git
from magic_context.daemon import Daemon, Service
from magic_context.errors import UserError
from magic_context.projects import Project
from magic_context.search import index, passages
from magic_context.search.embeddings import Embeddings
from magic_context.search.passages import Passage, Profile
from magic_context.store.database import db
from magic_context.store.tables.search import CommitRow

log = logging.getLogger(__name__)

_FILES = 30  # named for each commit
_PER_READ, _PER_WRITE = 500, 25


class _Commit(NamedTuple):
    hash: str
    author: str
    time: float
    text: str
    profiles: list[Profile]


def _describe(root: str, hashes: list[str]) -> list[_Commit]:
    command = ["log", "--no-walk=unsorted", "--stdin", "--encoding=UTF-8", "--format=%x00%H%x00%an%x00%at%x00%B%x00"]
    try:
        output = git.ask(root, *command, "--name-only", "--no-renames", given="\n".join(hashes))
    except UserError:  # a clone without trees still has the messages
        output = git.ask(root, *command, given="\n".join(hashes))
    fields, commits = output.split("\0")[1:], []
    for at in range(0, len(fields), 5):
        hash, author, time, message, names = fields[at : at + 5]
        files = ", ".join(names.strip().splitlines()[:_FILES])
        text = message.strip() + (f"\n\nFiles: {files}" if files else "")
        profiles = [
            passages.profile(passage if passage.start else passage._replace(text=f"{passage.text}\n{hash} {author}"))
            for passage in passages.cut([Passage("record", text)])
        ]
        commits.append(_Commit(hash, author, float(time or 0), text, profiles))
    return commits


def _stored(project: str) -> dict[str, int]:
    return dict(db.execute_sql("SELECT hash, id FROM git_commit WHERE project = ?", (project,)))


def _add(project: str, commits: list[_Commit]) -> None:
    items = []
    for hash, author, time, text, profiles in commits:
        row = CommitRow.insert(project=project, hash=hash, author=author, text=text).execute()
        items += [index.Item(row, piece, time, profile) for piece, profile in enumerate(profiles)]
    index.shelve(project, "git_commit", items)


class Commits(Service):
    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon)
        self._indexed: dict[str, tuple[str, int]] = {}  # by project: its tips and its limit at the time
        self._working: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def refresh(self, project: Project) -> bool:
        """Bring the index up to date. False if this project's commits are not to be searched."""
        settings = self.daemon.config.get(project.root).memory.git_commit_indexing
        if not settings.enabled or not project.id.startswith("git:"):
            return False
        async with self._working[project.id]:
            try:
                tips = await asyncio.to_thread(git.ask, project.root, "rev-parse", "HEAD", "--branches")
                kept = await self.daemon.store.read(CommitRow.select().where(CommitRow.project == project.id).exists)
                if not kept or self._indexed.get(project.id) != (tips, settings.max_commits):
                    await self._mirror(project, tips, settings.max_commits)
                    self._indexed[project.id] = tips, settings.max_commits
            except UserError:
                log.warning("git could not be read, so the indexed commits may be stale")
        return True

    async def _mirror(self, project: Project, tips: str, limit: int) -> None:
        store = self.daemon.store
        listed = await asyncio.to_thread(
            git.ask, project.root, "rev-list", f"--max-count={limit}", "--stdin", given=tips
        )
        reached, stored = dict.fromkeys(reversed(listed.split())), await store.read(_stored, project.id)
        gone = [row for hash, row in stored.items() if hash not in reached]
        for at in range(0, len(gone), _PER_WRITE):
            await store.write(CommitRow.delete().where(CommitRow.id.in_(gone[at : at + _PER_WRITE])).execute)
        new = [hash for hash in reached if hash not in stored]
        for first in range(0, len(new), _PER_READ):
            commits = await asyncio.to_thread(_describe, project.root, new[first : first + _PER_READ])
            for at in range(0, len(commits), _PER_WRITE):
                await store.write(_add, project.id, commits[at : at + _PER_WRITE])
        self.daemon.get(Embeddings).wake()
