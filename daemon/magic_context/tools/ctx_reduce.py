import msgspec

from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.planner import stand_ins
from magic_context.planner.situation import Cause, Intent
from magic_context.sessions import pins
from magic_context.sessions.session import Session
from magic_context.tools.arguments import parse
from magic_context.tools.base import Call, Definition, Tool
from magic_context.transcript.ranges import parse_tags, spell


class Arguments(msgspec.Struct):
    drop: str | int | list[str | int] = ""
    keep: str | int | list[str | int] = ""


def define(client: Client) -> Definition | None:
    if not client.switches.compaction:
        return None
    return Definition(
        "Drop tagged content that you are done with from your view, or keep what you will need much later.",
        {
            "drop": {"type": "string", "description": 'Tags: "3-5" or "1,2,9"; "" for none'},
            "keep": {"type": "string", "description": "Tags or paths"},
        },
        ("drop",),
        "§N§ tags mark results and user text; never write them. Use ctx_reduce only to drop a lot at once.",
    )


def _joined(given: str | int | list[str | int]) -> str:
    return ",".join(map(str, given)) if isinstance(given, list) else str(given)


def _inserted_files(session: Session, tags: list[int]) -> dict[int, list[str]]:
    """By tag, the files whose text we show under it."""
    visited = session.timeline.files.visited_with
    found = {
        tag: [file.path for file, _ in visited(tag) if file.path in each.files]
        for each in session.view.inserted
        for tag in tags
        if f'tag="§{tag}§"' in each.text
    }
    return {tag: paths for tag, paths in found.items() if paths}


async def _drop(call: Call, session: Session, tags: list[int]) -> list[str]:
    view, steps, files = session.view, session.steps_in_view(), _inserted_files(session, tags)
    items = {item.call.tag: item for step in steps for item in step.items}
    present = {part.tag for step in steps for entry in step.entries for part in entry.message.parts}
    gone = {tag for tag in view.stand_ins if view.kind_of(tag) == stand_ins.Kind.HIDDEN}
    # A range may sweep up an instruction, or the words that revoke one.
    told = (said for step in steps for said in step.said if said.is_standing and not said.is_in_output)
    binding = {said.part.tag for said in told} & {*tags}
    droppable = {part.tag for step in steps for part, _ in step.hideable()} - gone - binding
    dropped = [tag for tag in tags if tag in droppable or tag in files]
    unknown = [tag for tag in tags if not 0 < tag <= session.tree.last_tag]
    hidden = sorted({tag for tag in tags if tag in gone or tag not in present} - {*unknown, *dropped})
    lines = []
    if dropped:
        deferred = call.settings.compaction.defer_drops
        replace = {tag: stand_ins.dropped(tag, items.get(tag)) for tag in dropped if tag in droppable}
        paths = {path: session.timeline.head for each in files.values() for path in each}
        await session.intend(Intent(None if deferred else Cause.DROP, replace, drop_files=paths), call.id)
        if deferred:
            lines.append(f"Queued tags: {spell(dropped)}. They stay in view until a rebuild pays for itself.")
        else:
            lines.append(f"Dropped tags: {spell(dropped)}. Changes take effect on next message.")
    if binding:
        lines.append(f"Kept, as they hold instructions: {spell(sorted(binding))}.")
    if hidden:
        lines.append(f"Already out of view: {spell(hidden)}.")
    if unknown:
        lines.append(f"No such tags: {spell(unknown)}. Use the §N§ numbers that you can see.")
    if len(unknown) == len(tags):
        raise UserError(lines[0])
    return lines or ["Nothing was dropped: your own text leaves only with its whole message."]


async def run(call: Call) -> str:
    given = parse(call.arguments, Arguments)
    drop, keep = _joined(given.drop), _joined(given.keep)
    tags = parse_tags(drop) if drop or not keep else []
    if (session := call.session) is None:
        raise UserError("This conversation is not managed by Magic Context, so it has no tags to drop.")
    kept = pins.read(session, keep)
    tags = [tag for tag in tags if tag not in kept]
    lines = await _drop(call, session, tags) if tags else []
    return " ".join(lines + ([await pins.pin(session, keep, call.id)] if keep else []))


TOOL = Tool("ctx_reduce", define, run, frozenset({"host"}), holds_session=True)
