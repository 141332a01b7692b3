"""Where cache breakpoints go, and which entries we count on."""

import pytest
from msgspec.structs import replace

from magic_context.planner.layout import position
from magic_context.planner.positions import START
from magic_context.planner.price.cache import place_marks
from magic_context.planner.price.economy import is_cached
from magic_context.planner.situation import Mark
from magic_context.planner.view import Block
from tests.unit.planner.support import Talk


def session(steps, **options):
    """With the position of each reply."""
    talk = Talk(**{"marked": True, "marks": 2, "ttl": 300} | options)
    talk.work(steps)
    return talk, [position(step) for step in talk.timeline.steps[1:]]


def cache(talk, used, anchors=None):
    talk.meter = replace(talk.meter, cached=used, anchors=sorted(used) if anchors is None else anchors)


def calls(marks):
    """The numbers of the replies that are marked."""
    return [int(mark.call.removeprefix("call_")) // 2 for mark in marks.marks]


@pytest.mark.parametrize(
    ("age", "options", "expected"),
    [
        (260, {}, True),
        (280, {}, False),
        (9999, {"ttl": 0}, True),
        (0, {"marks": 0}, False),
        (9999, {"marked": False}, True),
    ],
)
def test_an_entry_is_counted_on_while_it_surely_lives_and_can_be_reached(age, options, expected):
    talk, (at,) = session(1, **options)
    cache(talk, {at: talk.situation.now - age})
    assert is_cached(talk.state, at) == expected


def test_marks_keep_alive_the_entries_that_are_closest_to_expiry():
    talk, at = session(5)
    cache(talk, {at[0]: 0.9, at[1]: 0.1, at[2]: 0.5})
    marks = place_marks(talk.state, 0, None, lost=False)
    assert calls(marks) == [1, 2]
    assert marks.cached == {at[0]: 0.9, at[1]: 1, at[2]: 1, at[4]: 1}


def test_a_provider_that_needs_no_marks_gets_none():
    talk, at = session(2, marked=False)
    cache(talk, {at[0]: 1})
    assert place_marks(talk.state, 0, None, lost=False).marks == ()


@pytest.mark.parametrize(("lost", "surviving"), [(False, {0, 1}), (True, set())])
def test_a_rebuild_forgets_the_entries_after_its_boundary_and_a_lost_cache_all(lost, surviving):
    talk, at = session(5)
    cache(talk, dict.fromkeys(at[:4], 0.5))
    cached = place_marks(talk.state, 0, at[1], lost).cached
    assert set(cached) == {at[number] for number in surviving | {4}}


@pytest.mark.parametrize(("steps", "marked"), [(4, [2]), (12, [0, 10])])
def test_the_boundary_is_marked_only_if_the_next_mark_cannot_reach_back_to_it(steps, marked):
    talk, at = session(steps)
    cache(talk, {at[0]: 1})
    assert calls(place_marks(talk.state, talk.timeline.steps[-1].ordinal, at[0], lost=False)) == marked


@pytest.mark.parametrize("then", ["files", "a call"])
def test_a_rebuild_marks_the_end_of_what_will_last_and_the_end_of_all_that_it_wrote(then):
    talk, _ = session(2)
    blocks = [Block(2, 1, 1, "history", 5), Block(2 if then == "files" else 4, 0, 1, "files", 5, kind="files")]
    talk.view = replace(talk.view, blocks=tuple(blocks))
    recent = 2 if then == "files" else 4
    assert place_marks(talk.state, recent, START, lost=False).marks == (Mark("history"), Mark("files"))


def test_the_oldest_and_the_newest_anchors_are_kept_however_many_entries_follow():
    talk, at = session(80)
    cache(talk, dict.fromkeys(at, 1), anchors=at[:6])
    marks = place_marks(talk.state, 0, None, lost=False)
    assert marks.anchors == [at[0], at[1], at[4], at[5]]
    assert sorted(marks.cached) == marks.anchors + at[20:]
