"""The current view of a list that must not advance the session, such as the host's own compaction request."""

from collections.abc import Sequence

from msgspec.structs import replace

from magic_context.adapter import Codec
from magic_context.planner.edits import edits
from magic_context.sessions import stepping_aside
from magic_context.sessions.addressing import Addressed
from magic_context.sessions.session import Session
from magic_context.sessions.tree import ROOT, Tree, anchor_of, chains, place
from magic_context.transcript.edits import Patch
from magic_context.transcript.message import Json


def peek(session: Session, codec: Codec, raw: Sequence[Json]) -> list[Patch]:
    """The list is the start of the current branch, and then anything, which is left as it is."""
    placed = place(map(codec.decode, raw))
    branch = session.timeline.entries
    anchor = anchor_of(placed[0].message) if placed else None
    depths = {ROOT: 0} | {entry.chain: depth for depth, entry in enumerate(branch, 1)}
    base = depths.get(anchor or ROOT, 0)
    placed = placed[1:] if anchor in depths else placed
    links = chains(branch[base - 1].chain if base else ROOT, (item.message for item in placed))
    shared = sum(chain in depths for chain in links)
    if not shared:
        return []
    nodes = [session.tree.nodes[entry.ordinal] for entry in branch[: base + shared]]
    tree = Tree(session.adapter.tools, nodes, branch[base - 1].ordinal if base else 0)
    tree.extend(item.message for item in placed[:shared])
    indexes = {entry.ordinal: item.at for entry, item in zip(tree.timeline.entries[base:], placed, strict=False)}
    end = placed[shared].at if shared < len(placed) else len(raw)
    blocks = tuple(block for block in session.view.blocks if block.start <= tree.timeline.head)
    if stepping_aside.holds_for_side_requests(session):
        found = list(stepping_aside.edits(session, tree.timeline, indexes, base))
    else:
        found = edits(tree.timeline, replace(session.view, blocks=blocks), indexes, end, base)
    addressed = Addressed()
    addressed.update(codec, raw, found)
    return addressed.patches
