"""What people are told of a session whose originals retention has deleted. Runs inside a transaction of the store."""

from datetime import date

from magic_context.store.tables.sessions import PrunedRow, SessionRow

_UNKNOWN = "deleted, or stored in another database"


def fate(**session: object) -> str:
    """When and why the session with these columns was pruned, as the end of a sentence. Empty if it was not."""
    row = PrunedRow.filter(**session).order_by(PrunedRow.id.desc()).first()
    return f"pruned on {date.fromtimestamp(row.time)}, under the setting {row.setting}" if row else ""


def missing_start(row: SessionRow) -> str:
    """For a session that its host has resumed from a summary of ours, whose originals we no longer have."""
    return (
        f"The originals behind this session's opening summary were {fate(host=row.host, key=row.key) or _UNKNOWN}. "
        "`magic-context import` brings them back from the host's own file."
    )
