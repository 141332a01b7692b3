"""Finds the period that a query names."""

import calendar
import contextlib
import re
from datetime import datetime, timedelta
from typing import NamedTuple

from magic_context.base.english import MONTHS

DAY = 86_400
_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|{'|'.join(month[:3] for month in MONTHS)}|sept)\b\.?"
_DATE = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_CALENDAR = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"\b{_YEAR}[-/](?P<month>\d\d)(?:[-/](?P<day>\d\d))?(?!\d)",
        rf"\b{_DATE} ?(?:of )?{_MONTH}(?:,? *{_YEAR})?",
        rf"\b{_MONTH} {_DATE}(?:,? *{_YEAR})?",
        rf"\b{_MONTH},? (?:of )?{_YEAR}",
        rf"\b(?:in|of|during|since|last|this|early|late|mid)[ -]{_MONTH}",  # alone, "may" and "march" are verbs
        rf"\b(?:in|during|since) {_YEAR}",
    )
]
_UNITS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "a few": 3}
_RELATIVE = re.compile(
    rf"\b(?:today|yesterday|(?:last|this|(?P<count>\d{{1,2}}|{'|'.join(_COUNTS)})) "
    rf"(?P<unit>{'|'.join(_UNITS)})(?(count)s? ago))\b",
    re.IGNORECASE | re.ASCII,
)


class Period(NamedTuple):
    words: str  # as the query has them
    spans: list[tuple[float, float]]  # several if the year is not given

    def nearness(self, time: float) -> float:
        """1 within the period. It fades over the days after, when what happened is still being talked about."""
        best = 0.0
        for start, end in self.spans:
            days = (time - end) / DAY if time >= start else 4 * (start - time) / DAY
            best = max(best, 0.5 ** (max(days, 0) / 5))
        return best


def _span(year: int, month: int, day: int) -> tuple[float, float]:
    first = datetime(year, month or 1, day or 1)
    last = datetime(year, month or 12, day or calendar.monthrange(year, month or 12)[1])
    return first.timestamp(), last.timestamp() + DAY


def _on_calendar(found: re.Match[str], today: datetime) -> Period | None:
    fields = found.groupdict()
    name = (fields.get("month") or "0").lower()
    month = int(name) if name.isdigit() else [month[:3] for month in MONTHS].index(name[:3]) + 1
    spans = []
    for year in [int(fields["year"])] if fields.get("year") else range(today.year - 9, today.year + 1):
        with contextlib.suppress(ValueError):  # there is no such date
            spans.append(_span(year, month, int(fields.get("day") or 0)))
    return Period(found[0], spans) if spans and spans[0][0] < today.timestamp() + 365 * DAY else None


def _before_today(found: re.Match[str], today: datetime) -> Period:
    words, unit = found[0].lower(), _UNITS[(found["unit"] or "day").lower()]
    if count := (found["count"] or "").lower():
        days = unit * (_COUNTS.get(count) or int(count))
        first, last = days + unit // 2, days - unit // 2
    elif words == "yesterday":
        first = last = 1
    else:
        first, last = (2 * unit - 1, unit // 7) if words.startswith("last") else (unit - 1, 0)
    return Period(found[0], [((today - timedelta(first)).timestamp(), (today - timedelta(last - 1)).timestamp())])


def period(query: str, now: float) -> Period | None:
    """Dates are in the user's time zone."""
    today = datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0, microsecond=0)
    for pattern in _CALENDAR:
        if (found := pattern.search(query)) and (named := _on_calendar(found, today)):
            return named
    found = _RELATIVE.search(query)
    return _before_today(found, today) if found else None
