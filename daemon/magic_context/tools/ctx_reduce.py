import msgspec

from magic_context.daemon import Client
from magic_context.errors import UserError
from magic_context.planner import stand_ins
from magic_context.planner.situation import Cause, Intent
from magic_context.tools.arguments import parse
from magic_context.tools.base import Call, Definition, Tool
from magic_context.transcript.ranges import parse_tags, spell


class Arguments(msgspec.Struct):
    drop: str | int | list[str | int]


def define(client: Client) -> Definition | None:
    if not client.switches.compaction:
        return None
    return Definition(
        "Drop tagged content that you are done with from your view.",
        {"drop": {"type": "string", "description": 'Tags: "3-5" or "1,2,9"'}},
        ("drop",),
        "§N§ tags mark results and user text; never write them. Use ctx_reduce only to drop a lot at once.",
    )


async def run(call: Call) -> str:
    drop = parse(call.arguments, Arguments).drop
    tags = parse_tags(",".join(map(str, drop)) if isinstance(drop, list) else str(drop))
    if (session := call.session) is None:
        raise UserError("This conversation is not managed by Magic Context, so it has no tags to drop.")
    view, steps = session.view, session.steps_in_view()
    present = {part.tag for step in steps for entry in step.entries for part in entry.message.parts}
    droppable = {part.tag for step in steps for part, _ in step.hideable()}
    gone = {tag for tag, each in view.stand_ins.items() if each.kind == stand_ins.Kind.HIDDEN}
    dropped = [tag for tag in tags if tag in droppable and tag not in gone]
    unknown = [tag for tag in tags if not 0 < tag <= session.tree.last_tag]
    hidden = [tag for tag in tags if 0 < tag <= session.tree.last_tag and (tag in gone or tag not in present)]
    lines = []
    if dropped:
        deferred = call.settings.compaction.defer_drops
        intent = Intent(None if deferred else Cause.DROP, {tag: stand_ins.dropped(tag) for tag in dropped})
        await session.intend(intent, call.id)
        if deferred:
            lines.append(f"Queued tags: {spell(dropped)}. They stay in view until a rebuild pays for itself.")
        else:
            lines.append(f"Dropped tags: {spell(dropped)}. Changes take effect on next message.")
    if hidden:
        lines.append(f"Already out of view: {spell(hidden)}.")
    if unknown:
        lines.append(f"No such tags: {spell(unknown)}. Use the §N§ numbers that you can see.")
    if not lines:
        lines.append("Nothing was dropped: your own text leaves only with its whole message.")
    if len(unknown) == len(tags):
        raise UserError(lines[0])
    return " ".join(lines)


TOOL = Tool("ctx_reduce", define, run, frozenset({"host"}), holds_session=True)
