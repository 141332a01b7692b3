"""One request: record what is new, plan, store the outcome, and address it in the host's terms."""

import asyncio
import hashlib
import logging

from msgspec import Struct
from msgspec.structs import replace

from magic_context.adapter import Codec
from magic_context.config.settings import Settings
from magic_context.daemon import Client
from magic_context.models import facts
from magic_context.models.lessons import Learned
from magic_context.models.side_calls import SideCalls
from magic_context.planner.edits import edits
from magic_context.planner.plan import plan
from magic_context.planner.rewrite.briefing import taken_as_told, with_notices
from magic_context.planner.situation import Decision, Intent, Mark, Situation, Terms
from magic_context.sessions import checkpoint, feedback, hints, pruned, results, stepping_aside, workdir
from magic_context.sessions.accounting.warming import Warming, after_pause
from magic_context.sessions.briefings import Briefings
from magic_context.sessions.historian import Historian
from magic_context.sessions.records import Changes
from magic_context.sessions.recovery import Recoveries, Recovery
from magic_context.sessions.session import LastRequest, Session
from magic_context.sessions.status import status_line
from magic_context.sessions.tree import Node, anchor_of
from magic_context.transcript import tokens
from magic_context.transcript.edits import Patch
from magic_context.transcript.message import Json, Model

log = logging.getLogger(__name__)


class Facts(Struct):
    """What the host says about the request, besides its messages."""

    model: Model
    tools: list[str]
    fixed: str | None  # None if it has not changed
    partial: bool  # there is more to the fixed prompt than the host can show
    marks: int
    missed: bool  # the last request went out without our answer, which may have been stored and then lost
    patches_kept: int  # how many patches the host has kept from our last answer
    warming: Warming


class Prepared(Struct, omit_defaults=True):
    revision: str
    patches: list[Patch]
    marks: tuple[Mark, ...]
    status: str
    rebuild: str = ""
    checkpoint: bool = False
    extend: Json = {}
    refuse: str = ""
    stepped_aside: bool = False
    same: int = 0  # that many of the patches that the host holds come first


def situation_for(settings: Settings, terms: Terms) -> Situation:
    return Situation(
        terms,
        strategy=settings.compaction.strategy,
        threshold=settings.execute_threshold_percentage / 100,
        history_share=settings.history_budget_percentage,
        keep_files=settings.compaction.keep_files,
    )


async def follow(
    session: Session, client: Client, codec: Codec, keep: int, revision: str | None, messages: list[Json]
) -> list[Node] | None:
    """Record what is new in the host's list. None if the host counts on a list that we no longer have."""
    listed = session.listed
    if keep and (revision != listed.revision or not 0 < keep <= len(listed.raw)):
        return None
    session.client = client
    made = await session.follow(codec, keep, messages)
    if client.peer and made and not made[0].parent and anchor_of(made[0].entry.message):
        client.peer.notify("notice", {"text": await session.daemon.store.read(pruned.missing_start, session.row)})
    if client.switches.context_tool and made:
        await asyncio.to_thread(workdir.log_results, session.id, session.timeline, made)
    return made


def _intents(session: Session) -> list[Intent]:
    """A tool's intent holds only on a branch that has its call."""
    if not session.intents:
        return []
    calls = {item.call.call_id for step in session.steps_in_view() for item in step.items}
    return [intent for call_id, intent in session.intents.values() if not call_id or call_id in calls]


def _first_unmanaged(session: Session) -> int:
    """The first ordinal of what was sent without us. Only the first message after our last request can answer it."""
    steps = session.timeline.steps[session.timeline.index_after(session.meter.head) :]
    return steps[0].ordinal if any(step.is_reply for step in steps[1:]) else 0


async def _terms(session: Session, model: Model) -> Terms:
    lessons, fixed = await session.daemon.get(Learned).about(model.name), session.fixed_tokens + session.sizing.unseen
    return facts.terms(
        model, session.settings.models, lessons, session.sizing.scale, fixed, session.account.kept.cache_life
    )


async def _situation(session: Session, client: Client, given: Facts, recovery: Recovery) -> Situation:
    is_new = session.timeline.head > session.meter.head
    daemon, switches = session.daemon, client.switches
    settings = session.settings
    session.sizing = session.sizing.for_request(session.view.model == given.model.name, given.partial)
    terms, missed = await _terms(session, given.model), given.missed or recovery.came_back
    daemon.get(SideCalls).terms[session.id] = terms
    return replace(
        situation_for(settings, terms),
        now=daemon.clock(),
        fixed=session.fixed,
        fixed_tokens=session.fixed_tokens + session.sizing.unseen,
        tagged=switches.compaction and "ctx_reduce" in given.tools,
        automatic=switches.compaction,
        context_tool=switches.context_tool and "context" in given.tools,
        marks=given.marks,
        project_fetches=session.project_fetches,
        briefing=(briefing := await daemon.get(Briefings).current(session, client)),
        own_changes=await daemon.get(Briefings).own_changes(session, briefing),
        historian=not settings.historian.disable and not daemon.get(Historian).troubles.paused(session),
        is_new=is_new,
        new_stand_ins=await results.stand_ins(session, client, terms) if is_new else {},
        asides=await hints.for_prompt(session, client, given.tools, briefing) if is_new else (),
        compartments=session.compartments,
        intents=_intents(session),
        first_unmanaged=session.timeline.steps[0].ordinal if missed else _first_unmanaged(session),
        refused=recovery.mend,
    )


def _decide(session: Session, situation: Situation) -> Decision:
    view, base = session.view, session.listed.base
    absent = session.timeline.entries[base - 1].ordinal if base else 0
    if view.history_through < absent or (view.older_steps and view.older_steps[0] <= absent):
        # The host no longer has messages that this view shows, so history must stand for them.
        kept = tuple(ordinal for ordinal in view.older_steps if ordinal > absent)
        view = replace(view, model="", history_through=max(view.history_through, absent), older_steps=kept)
    if view.notices and not session.timeline.step_at(view.notices[-1].ordinal):  # its prompt was taken back
        view = with_notices(view, [notice for notice in view.notices if session.timeline.step_at(notice.ordinal)])
    view = taken_as_told(view, session.timeline.head, situation.briefing, situation.own_changes)
    return plan(session.timeline, view, session.meter, situation)


async def _hosts_own(session: Session, codec: Codec, made: list[Node], given: Facts) -> Prepared:
    """The messages are stored, and nothing is planned."""
    await session.save(Changes(made))
    session.last, listed = LastRequest(0, given.model, await _terms(session, given.model)), session.listed
    found = stepping_aside.edits(session, session.timeline, listed.indexes, listed.base)
    await asyncio.to_thread(lambda: listed.addressed.update(codec, listed.raw, list(found)))
    return Prepared(listed.revision, listed.addressed.patches, (), stepping_aside.STATUS, stepped_aside=True)


def _address(session: Session, codec: Codec) -> int:
    listed = session.listed
    found = edits(session.timeline, session.view, listed.indexes, len(listed.raw), listed.base)
    return listed.addressed.update(codec, listed.raw, found)


async def prepare(session: Session, client: Client, codec: Codec, made: list[Node], given: Facts) -> Prepared:
    timeline, listed = session.timeline, session.listed
    if len(timeline.entries) == listed.base:
        return Prepared(listed.revision, [], (), status_line(session))
    if given.fixed is not None:
        session.fixed = hashlib.blake2b(given.fixed.encode(errors="replace"), digest_size=8).hexdigest()
        session.fixed_tokens = await asyncio.to_thread(tokens.estimate, given.fixed)
    new = [node.entry.message for node in made]
    is_prompt = any(message.role == "user" and part.kind == "text" for message in new for part in message.parts)
    recovery = session.daemon.get(Recoveries).for_request(session.id, given.model.name, is_prompt)
    if recovery.stepped_aside:
        return await _hosts_own(session, codec, made, given)
    situation = await _situation(session, client, given, recovery)
    session.meter, pause = after_pause(session.meter, given.warming, situation.now)
    decision = await asyncio.to_thread(_decide, session, situation)
    entry: Json = {}
    if not decision.refuse:
        entry = session.account.enter(timeline, session.meter.head, decision, situation, client.overhead, pause)
    # A request that is not sent uses up no intent.
    changes = Changes(made) if decision.refuse else Changes(made, spent_intents=list(session.intents), request=entry)
    if decision.view != session.view:
        session.last_view += 1
        session.view, session.view_number = decision.view, session.last_view
        # A prompt may be taken back, and what the agent did before it must still hold.
        head, *earlier = session.tree.before_prompts(timeline.head)
        holders = [head, *(node for node in earlier if node.entry.ordinal >= decision.view.history_through)]
        for node in holders:
            node.view = session.view_number
        changes.view = (session.view_number, decision.view, [node.entry.ordinal for node in holders])
    entry["view"] = session.view_number
    session.meter, session.intents = decision.meter, session.intents if decision.refuse else {}
    if not decision.refuse:
        session.sizing = replace(session.sizing, size=decision.size, window=situation.terms.window)
    session.last = LastRequest(await session.save(changes), given.model, situation.terms)
    if decision.cause:
        figures = (session.id, decision.cause.value, entry["size"], entry["rewritten"], entry["price"])
        log.info("rebuild session=%d cause=%r size=%d rewritten=%d price=%d", *figures)
    if decision.refuse:
        await feedback.not_sent(session, decision.refuse)
    if decision.summarise:
        session.daemon.get(Historian).start(session, decision.summarise)
    has_last = given.patches_kept == len(listed.addressed.patches)
    same = await asyncio.to_thread(_address, session, codec) * has_last
    return Prepared(
        listed.revision,
        listed.addressed.patches[same:],
        decision.marks,
        status_line(session),
        decision.cause or "",
        checkpoint.is_due(session),
        results.extensions(session.adapter, given.tools) if situation.context_tool else {},
        decision.refuse,
        same=same,
    )
