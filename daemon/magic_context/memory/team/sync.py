"""One pass that brings a project's store and the files of its checkouts into step."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from msgspec import Struct

from magic_context.daemon import Daemon
from magic_context.errors import UserError
from magic_context.memory.importing import BATCH
from magic_context.memory.team import folder, form, history, links
from magic_context.memory.team.folder import NO_FILE, Folder
from magic_context.memory.team.form import Shared
from magic_context.memory.team.links import Unwritten
from magic_context.memory.versions import Stamp
from magic_context.projects import Project
from magic_context.store.tables.team import CheckoutRow
from magic_context.transcript.text import shorten

_OVERRULED = (
    "Memory #{} was reworded both here and in its file, and now has the file's wording. "
    'The other is kept among its versions: "{}"'
)


class Problem(Struct, frozen=True):
    text: str  # a whole message: the place, the cause and the remedy
    file: str = ""
    memory: int | None = None


class Report(Struct):
    """What one pass did, and what it had to leave."""

    added: list[int] = []  # ids of the memories that files brought, changed or archived
    changed: list[int] = []
    archived: list[int] = []
    authors: list[str] = []  # of what was added
    written: list[str] = []  # paths
    removed: list[str] = []
    behind: list[str] = []  # paths of files that are earlier versions of their memories
    waiting: list[int] = []  # changed here, while no checkout has the file that the change was made on
    missing: list[int] = []  # active, and no checkout has their files
    busy: list[str] = []  # checkouts that were left alone because git is at work in them
    warnings: list[str] = []
    problems: list[Problem] = []


@dataclass
class Checkout:
    row: CheckoutRow
    folder: Folder
    position: history.Position
    files: dict[str, str]  # digests by name
    skipped: set[str] = field(default_factory=set)

    @property
    def root(self) -> str:
        return self.folder.root

    @property
    def busy(self) -> bool:
        return self.position.locked or self.position.rebasing

    @cached_property
    def user(self) -> str:
        return history.user(self.root)

    @cached_property
    def committers(self) -> dict[str, str]:
        return history.authors(self.root, self.position.head)

    def has(self, name: str, digest: str) -> bool:
        return self.files.get(name, NO_FILE) == digest

    def path(self, name: str) -> str:
        return f"{self.folder.path}/{name if name.isprintable() else ascii(name)}"

    def leave_alone(self) -> None:
        """For this pass it counts as the last one left it, and is neither read nor written."""
        self.position, self.files = history.Position(self.row.head, True, False), self.row.files


class Sync:
    def __init__(self, daemon: Daemon, project: str) -> None:
        self.daemon, self.project, self.report = daemon, project, Report()
        self.checkouts: list[Checkout] = []
        self.agreed: dict[str, str] = {}  # by name, the digest of the text that the store has

    async def run(
        self, places: Sequence[tuple[CheckoutRow, Folder]], unwritten: Collection[int], write_missing_in: str
    ) -> Report:
        """`unwritten` are the memories to write. Any that change meanwhile are for the next pass."""
        store = self.daemon.store
        self.checkouts = [await asyncio.to_thread(self._look, row, files) for row, files in places]
        self.agreed = await store.read(links.digests, self.project)
        for checkout in self.checkouts:
            try:
                await self._read(checkout)
            except UserError as error:
                self._give_up(checkout, error)
        changes = await store.read(links.unwritten, self.project) if unwritten else []
        await self._write([change for change in changes if change.id in unwritten])
        if absent := [name for name in self._absent() if self.agreed[name] != NO_FILE]:
            missing = await store.read(links.current_among, self.project, absent)
            if write_missing_in:
                await self._write([replace(change, checkout=write_missing_in) for change in missing])
            else:
                self.report.missing = [change.id for change in missing]
        for checkout in self.checkouts:
            await self._remember(checkout)
        return self.report

    def _absent(self) -> set[str]:
        return set(self.agreed).difference(*(checkout.files for checkout in self.checkouts))

    def _give_up(self, checkout: Checkout, error: UserError) -> None:
        self.report.problems.append(Problem(f"{checkout.root} was not synced. {error}", str(checkout.folder.path)))
        checkout.leave_alone()

    def _look(self, row: CheckoutRow, files: Folder) -> Checkout:
        """Blocks."""
        checkout = Checkout(row, files, history.position(files.root), {})
        try:
            checkout.files = files.scan()
        except UserError as error:
            self._give_up(checkout, error)
            return checkout
        if checkout.position.locked or (
            checkout.files != row.files and history.position(files.root) != checkout.position
        ):
            checkout.leave_alone()
        if checkout.busy:
            self.report.busy.append(checkout.root)
        return checkout

    def _news(self, checkout: Checkout) -> list[str]:
        """The files that the store should take, deleted ones among them. Blocks."""
        agreed, seen, head = self.agreed, checkout.row.files, checkout.position.head
        others = [other for other in self.checkouts if other is not checkout]
        # A file that has not changed is looked at again once no checkout has the store's version of it.
        news = {
            name: digest
            for name, digest in checkout.files.items() - agreed.items()
            if name not in agreed or digest != seen.get(name) or not any(o.has(name, agreed[name]) for o in others)
        }
        if absent := {name for name in agreed.keys() - checkout.files.keys() if agreed[name] != NO_FILE}:
            deleted = absent & history.deleted(checkout.root, head, checkout.row.head)
            if checkout.files or len(deleted) == 1:  # a team that removes the whole folder has only stopped sharing
                news |= dict.fromkeys(deleted, NO_FILE)
        known = {name: (digest, agreed[name]) for name, digest in news.items() if name in agreed}
        holders = [(o.root, o.position.head, [name for name in known if o.has(name, agreed[name])]) for o in others]
        behind = history.behind(checkout.root, head, known, holders)
        self.report.behind += [checkout.path(name) for name in sorted(behind) if name in checkout.files]
        return sorted(news.keys() - behind)

    def _parse(self, checkout: Checkout, names: Sequence[str]) -> dict[str, Shared | None]:
        """None stands for a deleted file. One with a mistake is reported and left out. Blocks."""
        parsed: dict[str, Shared | None] = dict.fromkeys(name for name in names if name not in checkout.files)
        for name in (name for name in names if name in checkout.files):
            try:
                text = checkout.folder.read(name)
                memory = form.read(text, Project(self.project, checkout.root))
            except UserError as error:
                self.report.problems.append(Problem(f"{checkout.path(name)} was skipped. {error}", checkout.path(name)))
                checkout.skipped.add(name)
            else:
                checkout.files[name] = folder.digest(text)
                parsed[name] = replace(memory, author=memory.author or checkout.committers.get(name) or checkout.user)
        return parsed

    async def _read(self, checkout: Checkout) -> None:
        if checkout.position.locked or not (names := await asyncio.to_thread(self._news, checkout)):
            return
        parsed = list((await asyncio.to_thread(self._parse, checkout, names)).items())

        def take(start: int) -> None:
            for name, memory in parsed[start : start + BATCH]:
                reason = "its file was changed" if memory else "its file was deleted"
                stamp = Stamp("git", self.daemon.clock(), reason if name in self.agreed else "", checkout=checkout.root)
                self.agreed[name] = checkout.files.get(name, NO_FILE)
                effect, number, overruled = links.take(self.project, name, self.agreed[name], memory, stamp)
                if effect:
                    getattr(self.report, effect).append(number)
                if overruled:
                    self.report.warnings.append(_OVERRULED.format(number, shorten(overruled, 200)))
                if memory and effect == "added" and memory.author not in self.report.authors:
                    self.report.authors.append(memory.author)

        for start in range(0, len(parsed), BATCH):
            await self.daemon.store.write(take, start)
        if parsed:
            self.daemon.changed("memory")

    def _write_one(self, change: Unwritten) -> tuple[str, str] | None:
        """The name and digest of the file that now agrees with the memory, if there is one. Blocks."""
        if change.same:
            return change.name, change.digest
        holders = [checkout for checkout in self.checkouts if checkout.has(change.name, change.digest)]
        target = next((one for one in holders if one.root == change.checkout), holders[0] if holders else None)
        if target and not target.busy:
            memory = change.memory and replace(change.memory, author=change.memory.author or target.user)
            name = form.name_for(memory) if memory and not change.name else change.name
            text = form.write(memory, name) if memory else None
            if target.folder.replace(name, change.digest, text):
                if text:
                    target.files[name] = folder.digest(text)
                else:
                    del target.files[name]
                (self.report.written if text else self.report.removed).append(target.path(name))
                return name, target.files.get(name, NO_FILE)
        self.report.waiting.append(change.id)
        return None

    async def _write(self, changes: Sequence[Unwritten]) -> None:
        def write(batch: Sequence[Unwritten]) -> list[tuple[str, int, int, str]]:
            done = []
            for change in batch:
                try:
                    if file := self._write_one(change):
                        self.agreed[file[0]] = file[1]
                        done.append((file[0], change.id, change.version, file[1]))
                except UserError as error:
                    self.report.problems.append(Problem(f"Memory #{change.id} was not shared. {error}", "", change.id))
            return done

        for start in range(0, len(changes), BATCH):
            if done := await asyncio.to_thread(write, changes[start : start + BATCH]):
                await self.daemon.store.write(links.link_all, self.project, done)

    async def _remember(self, checkout: Checkout) -> None:
        """A skipped file is left out, so that the next pass tries it again."""
        row, files = checkout.row, {name: d for name, d in checkout.files.items() if name not in checkout.skipped}
        if (row.head, row.files) != (checkout.position.head, files):
            row.head, row.files = checkout.position.head, files
            await self.daemon.store.write(row.save)
