"""Takes the provider's answer to a session's latest request into its account, the ledger and the status line."""

from collections.abc import Callable

from magic_context.sessions import ledger
from magic_context.sessions.session import Session
from magic_context.transcript.message import Usage


async def _record(session: Session, change: Callable[[], None]) -> None:
    def work() -> float:
        change()
        return ledger.saving(session.id)

    session.account.kept.saving = await session.daemon.store.write(work)


def settle(session: Session, request: int, usage: Usage | None) -> None:
    """Without a usage that can be believed, our estimate stands."""
    entry = session.account.settle(usage) if usage and request else None
    # The next request does not wait for this. The one writer keeps the order.
    session.daemon.spawn(_record(session, lambda: ledger.settle(request, usage, entry)), "ledger")


async def fail(session: Session, request: int, status: int | None, kind: str) -> None:
    if request:
        session.account.fail()
        await _record(session, lambda: ledger.fail(request, status, kind))
