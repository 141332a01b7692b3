"""Gathers what get_context could say: facts, memories, corrections, open notes, past messages and standing rules."""

import re
from dataclasses import dataclass, field

from magic_context.base import words
from magic_context.memory import documents, facts, reviews, visibility
from magic_context.search import engine
from magic_context.search.documents import of_memories
from magic_context.search.hits import Document, Hit, Results
from magic_context.sessions.left_off.service import LeftOff
from magic_context.store.tables.memory import MemoryRow, VersionRow
from magic_context.store.tables.sessions import RequestRow
from magic_context.tools.base import Call
from magic_context.tools.get_context import carrying_on, views
from magic_context.tools.get_context.relevance import Judge
from magic_context.tools.get_context.reply import Found, Item
from magic_context.transcript.message import Json

MAX_FACTS, PROFILE_FACTS = 12, 20
MAX_FORMER = 2  # earlier wordings shown for one correction, unless history is asked for
MAX_HOPS = 64
TOKENS_PER_CANDIDATE = 20
NEW_SESSION = 12  # messages; a longer session has work of its own to carry on
_RECENT = re.compile(r"\b(latest|newest|most recent(ly)?|current(ly)?|now|nowadays|these days|still)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Request:
    query: str
    scope: str | None
    budget: int
    history: bool

    @property
    def in_project(self) -> bool:
        """Messages and notes count as the project's scope."""
        return self.scope in (None, visibility.PROJECT)

    @property
    def candidates(self) -> int:
        return max(24, min(120, self.budget // TOKENS_PER_CANDIDATE))


@dataclass
class _Shelf:
    """The memories that one request may see. Its methods read the store."""

    call: Call
    request: Request
    # Earlier wordings, as unsaved rows, by the negative ids under which they are ranked.
    former: dict[int, MemoryRow] = field(default_factory=dict)
    items: dict[int, Item] = field(default_factory=dict)

    @property
    def visible(self) -> object:
        return visibility.visible(self.call.project.id, self.request.scope)

    def documents(self) -> list[Document]:
        wanted = MemoryRow.status == "active"
        if self.request.history:
            wanted = MemoryRow.status.is_null(False)
        else:  # a fact's old values are history; a corrected statement stays, next to its correction
            wanted |= (MemoryRow.status == "replaced") & (MemoryRow.predicate == "")
        self._load_former()
        former = [Document("memory", number, row.content, row.written) for number, row in self.former.items()]
        return of_memories(wanted & self.visible) + former

    def _load_former(self) -> None:
        edited = MemoryRow.select(MemoryRow.id).where(self.visible, visibility.writable(self.call.project.id))
        edited = edited.where(MemoryRow.version > 1, MemoryRow.written != MemoryRow.created)
        query = VersionRow.select().where(VersionRow.kind == "memory", VersionRow.item.in_(edited))
        later: dict[int, VersionRow] = {}
        for version in query.order_by(VersionRow.id.desc()):
            after, later[version.item] = later.get(version.item), version
            # The dreamer's rephrasing is no correction.
            corrects = after and (self.request.history or after.writer != "dreamer")
            if after and corrects and after.state["digest"] != version.state["digest"]:
                state = version.state | {"status": "replaced", "replaced_by": version.item, "id": version.item}
                self.former[-version.id] = MemoryRow(project=self.call.project.id, **state)

    def _correction(self, row: MemoryRow) -> MemoryRow | None:
        """The current memory at the end of the row's chain of corrections."""
        for _ in range(MAX_HOPS):
            if row.status != "replaced":
                return row if row.status == "active" else None
            if (successor := MemoryRow.get_or_none(MemoryRow.id == row.replaced_by, self.visible)) is None:
                break
            row = successor
        return None

    def _item(self, row: MemoryRow, match: Item) -> Item:
        """The row's item, with the better score if it is reached twice."""
        reader, project = self.call.client.name, self.call.project.id
        current = row.status == "active"
        if current and row.id in self.items:
            self.items[row.id].relevant |= match.relevant
            return self.items[row.id]
        if current and row.predicate:
            shown = views.fact(row, reader, project)
        else:
            shown = views.memory(row, reader, project) | match.shown
        item = Item(shown, row.written, match.score, match.relevant and current, row.session)
        if current:
            self.items[row.id] = item
        return item

    def _outdated(self, row: MemoryRow, match: Item, others: list[Item]) -> list[Item]:
        """A memory that is no longer current, after its correction. Empty if it is not worth showing."""
        history, correction = self.request.history, self._correction(row)
        if not history and (correction is None or correction.digest == row.digest):
            return []
        item = self._item(row, match)
        if history:
            item.shown["historical"] = True
        if correction is None:
            return [item]
        item.correction = self._item(correction, match)
        item.shown["replaced"] = views.replaced(correction, self.call.client.name)
        # A memory's earlier wording, or one that the dreamer merged, is history. It only leads to the current one.
        tidied = correction.id == row.id or correction.origin == "dreamer"
        crowded = sum(other.correction is item.correction for other in others) >= MAX_FORMER
        return [item.correction, item] if history or not (tidied or crowded) else [item.correction]

    def arrange(self, matches: list[tuple[int | None, Item]]) -> tuple[list[Item], list[Item], list[Item]]:
        """Facts, memories and rules, from (document id, match) pairs. A match with no id is no memory."""
        rows = self.former | visibility.lookup(self.call.project.id, [number for number, _ in matches if number])
        rules = self._rules()
        listed: list[Item] = []
        for number, match in matches:
            if number is None:
                listed.append(match)
            elif number in rules:
                rules[number].relevant = match.relevant
            elif row := rows.get(number):
                listed += [self._item(row, match)] if row.status == "active" else self._outdated(row, match, listed)
        listed = list(dict.fromkeys(listed))
        found = sorted((item for item in listed if item.key != "text"), key=lambda item: not item.relevant)
        self._add_conflicts(found)
        return found, [item for item in listed if item.key == "text"], list(rules.values())

    def _add_conflicts(self, items: list[Item]) -> None:
        rows = visibility.lookup(self.call.project.id, [item.shown["id"] for item in items])
        current = facts.Current(self.visible, list(rows.values()))
        groups = {number: current.conflict(row) for number, row in rows.items()}
        widest = facts.widest(list(groups.values()))
        for item in items:
            if group := groups[item.shown["id"]]:
                group = next(wider for wider in widest if set(group) <= set(wider))
                item.conflict = views.conflict(group, self.call.client.name, self.call.project.id)

    def _rules(self) -> dict[int, Item]:
        if not self.call.settings.memory.pinned_rules:
            return {}
        project = self.call.project.id
        scopes = visibility.within(project, self.request.scope or visibility.PROJECT)
        named = MemoryRow.subject.startswith("standing") | MemoryRow.content.startswith("standing")
        rows = MemoryRow.select().where(scopes | (MemoryRow.scope == visibility.GLOBAL), named)
        newest = rows.where(MemoryRow.status == "active").order_by(MemoryRow.written.desc(), MemoryRow.id.desc())
        return {row.id: Item(views.rule(row)) for row in newest if views.is_rule(row)}

    def profile(self) -> list[int]:
        """With no query: the newest facts and the most important memories."""
        query = MemoryRow.select(MemoryRow.id).where(self.visible)
        query = query if self.request.history else query.where(MemoryRow.status == "active")
        newest = (MemoryRow.written.desc(), MemoryRow.id.desc())
        others = query.where(MemoryRow.predicate == "").order_by(MemoryRow.importance.desc(), *newest)
        rows = [*query.where(MemoryRow.predicate != "").order_by(*newest).limit(PROFILE_FACTS + 1)]
        if self.request.history:
            self._load_former()
        return [row.id for row in (*rows, *others.limit(self.request.candidates))] + [*self.former][:PROFILE_FACTS]


def _imported(hits: list[Hit]) -> set[int]:
    """The sessions that we know only from a file: none of their requests passed through us."""
    sessions = {hit.session for hit in hits if hit.session is not None}
    managed = RequestRow.select(RequestRow.session).where(RequestRow.session.in_(sessions)).distinct()
    return sessions - set(managed.scalars())


def _match(hit: Hit, relevant: bool, imported: bool) -> tuple[int | None, Item]:
    semantic = hit.why.get("meaning", 0) > 0
    how: Json = {"reason": "semantic" if semantic else "fts", "score": round(hit.score, 2)}
    how |= {} if hit.matched else {"matched": False}
    if hit.source == "note":
        return None, Item(views.note(hit.id, hit.excerpt, hit.time) | how, hit.time, hit.score, relevant)
    if isinstance(hit.id, int):
        return hit.id, Item(how, hit.time, hit.score, relevant)
    return None, Item(views.message(hit, imported) | how, hit.time, hit.score, relevant, hit.session)


async def _notes(call: Call, request: Request) -> list[Document]:
    return await documents.visible(call.daemon, call.project, ["note"] if request.in_project else [], call.sight)


async def _latest_work(call: Call, request: Request, subject: str) -> list[Item]:
    """Where the last session ended, unless the request names something else. With no subject, the open notes too."""
    found, left_off, sight = [], call.daemon.get(LeftOff), call.sight
    if request.in_project and not (sight and sight.head > NEW_SESSION):
        place = await left_off.place(call.project.id, call.project.root)
        if record := await left_off.record(place, 0, sight.session if sight else 0):
            row, text = record[0].session, "\n".join(record[1].values())
            if not subject or set(words.stems(subject)) & set(words.stems(text)):
                found.append(Item(views.latest_work(row, text), row.updated, 1.0, relevant=True))
    for note in [] if subject else sorted(await _notes(call, request), key=lambda note: -note.time):
        found.append(Item(views.note(note.id, note.text, note.time) | {"reason": "open"}, note.time, relevant=True))
    return found[: request.candidates]


async def _search(shelf: _Shelf, query: str) -> tuple[Results, Judge, list[tuple[int | None, Item]]]:
    call, request = shelf.call, shelf.request
    on_file = await call.daemon.store.read(shelf.documents) if call.client.switches.memory else []
    results = await engine.search(
        call.daemon,
        call.project,
        query,
        documents=on_file + await _notes(call, request),
        sources=["message"] if request.in_project else [],
        limit=request.candidates,
        sight=call.sight,
        width=max(300, min(2000, request.budget)),
    )
    named = {int(number) for number in re.findall(r"(?i)(?:^|memory |memories )#(\d{1,18})\b", request.query)}
    identity: list[tuple[int | None, Item]] = [
        (document.id, Item({"reason": "note-identity", "score": 1.0}, relevant=True))
        for document in on_file
        if document.id in named
    ]
    imported = await call.daemon.store.read(_imported, results.hits)
    judge = Judge(query, results, call.daemon.clock())
    matches = identity + [
        _match(hit, judge.relevant(hit), hit.session in imported)
        for hit in results.hits
        if hit.id not in named or hit.source == "note"
    ]
    # Semantic matches are listed first and dropped last.
    return results, judge, sorted(matches, key=lambda match: match[1].shown["reason"] != "semantic")


async def gather(call: Call, request: Request) -> Found:
    shelf, remembers = _Shelf(call, request), call.client.switches.memory
    carries_on, subject = carrying_on.read(request.query)
    if subject:
        results, judge, matches = await _search(shelf, subject)
    elif carries_on:
        results, judge, matches = Results([]), Judge("", Results([]), 0), []
    else:
        ids = await call.daemon.store.read(shelf.profile) if remembers else []
        results, judge, matches = Results([]), None, [(number, Item({"reason": "profile"})) for number in ids]
    if carries_on:  # a note or memory on the subject comes first, then the latest work, then older talk
        latest = [(None, item) for item in await _latest_work(call, request, subject)]
        saved = [match for match in matches if match[1].relevant and "from" not in match[1].shown]
        matches = [*saved, *latest, *(match for match in matches if match not in saved)]
    if remembers:
        found, memories, rules = await call.daemon.store.read(shelf.arrange, matches)
    else:
        found, memories, rules = [], [item for _, item in matches], []
    for number, warning in (await reviews.stale(call.daemon, call.project, shelf.items)).items():
        shelf.items[number].shown["stale"] = warning.strip("[]")

    retrieval = "facts" if not request.query else "hybrid" if results.semantic else "keyword"
    about: Json = {"ok": True, "scope": request.scope or "all", "retrieval": retrieval, "maxTokens": request.budget}
    if results.notice:
        about |= {"degraded": list(results.degraded), "notice": results.notice[:160]}
    kept = found[: MAX_FACTS if request.query else PROFILE_FACTS]
    relevant = any(item.relevant for item in (*kept, *memories, *rules))
    return Found(
        about,
        kept,
        memories,
        rules,
        relevance=judge.verdict(relevant) if judge else None,
        by_date=not request.query or bool(_RECENT.search(request.query)),
        more=len(kept) < len(found) or len(matches) >= request.candidates,
    )
