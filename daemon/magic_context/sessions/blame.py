"""Which rebuild hid a thing. Runs inside a transaction of the store."""

import functools
from collections.abc import Callable

from magic_context.planner.view import View
from magic_context.sessions import records
from magic_context.store.database import db

_MOST_TRIED = 20  # rebuilds; each costs loading a view


class Blame:
    def __init__(self, session: int, request: int) -> None:
        """Only the rebuilds up to the request with this number are asked."""
        self._session = session
        self._rebuilds = db.execute_sql(
            """SELECT id, head, view FROM request,
                 (SELECT id AS last FROM request WHERE session_id = ?1 ORDER BY id LIMIT 1 OFFSET ?2)
               WHERE session_id = ?1 AND id <= last AND cause IS NOT NULL AND (error IS NULL OR id = last)
               ORDER BY id""",
            (session, request - 1),
        ).fetchall()
        self._view = functools.cache(functools.partial(records.load_view, session))
        self._place = functools.cache(self._look_up)

    def _look_up(self, id: int) -> tuple[int, int]:
        """A request's number, and the view of the last one before it that did not fail."""
        number, before = db.execute_sql(
            """SELECT COUNT(*),
                 (SELECT view FROM request WHERE session_id = ?1 AND id < ?2 AND error IS NULL ORDER BY id DESC)
               FROM request WHERE session_id = ?1 AND id <= ?2""",
            (self._session, id),
        ).fetchone()
        return number, before or 0

    def first(self, ordinal: int, holds: Callable[[View], bool]) -> int:
        """The number of the first request, from that message on, whose rebuild made this true of the view; or 0."""
        for id, _, view in [each for each in self._rebuilds if each[1] >= ordinal][:_MOST_TRIED]:
            if holds(self._view(view)) and not holds(self._view(self._place(id)[1])):
                return self._place(id)[0]
        return 0
