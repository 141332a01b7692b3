"""One table of cases for the two places that put cache marks into a request: the shims and the gateway."""

import pytest

from magic_context_adapters.ck_mc.anthropic.marks import place_marks
from tests.rig.node import run

LIFETIMES = {"": None, "*": {"type": "ephemeral"}, "**": {"type": "ephemeral", "ttl": "1h"}}

# A request is a row of blocks: `tool`, `system`, `reply`, `#id` for the result of a call, or else the user's text.
# One star is a mark, and two are a mark that lasts an hour. Each case is the request, our marks, and what is sent.
CASES = {
    "caching is off": ("system hi reply #a", "hi", "system hi reply #a"),
    "we ask for none": ("tool* system* hi reply #a*", "", "tool* system* hi reply #a*"),
    "there is room": ("system* hi reply #a reply #b*", "hi #a", "system* hi* reply #a* reply #b*"),
    "a spare one gives way": ("tool* system* hi reply #a reply #b*", "hi #a", "tool system* hi* reply #a* reply #b*"),
    "the earliest gives way": ("tool* system* hi reply* #a*", "hi", "tool system* hi* reply* #a*"),
    "too many": ("system* hi reply #a reply #b reply #c*", "#b hi #a", "system* hi* reply #a reply #b* reply #c*"),
    "one is absent": ("system* hi reply #a reply #b*", "gone hi #a", "system* hi* reply #a* reply #b*"),
    "one is the host's": ("tool* system* hi reply #a*", "#a hi", "tool* system* hi* reply #a*"),
    "a reused call id": ("system* hi reply #a reply #a reply #b*", "#a", "system* hi reply #a reply #a reply #b*"),
    "a repeated text": ("system* hi reply hi reply #a*", "hi", "system* hi reply hi reply #a*"),
    "a text that the host added to": ("system* today,hi reply #a*", "hi", "system* today,hi* reply #a*"),
    "the model's own text": ("system* hi reply #a*", "reply", "system* hi reply #a*"),
    "no message is marked": ("system* hi reply #a", "", "system* hi reply #a*"),
    "only an old message is marked": ("system* hi* reply #a", "", "system* hi* reply #a*"),
    "a side question is not cached": ("system* hi reply* why", "", "system* hi reply* why"),
    "the host's lifetime": ("system** hi reply #a**", "hi", "system** hi** reply #a**"),
    "two lifetimes": ("system** hi reply #a** reply #b*", "hi", "system** hi** reply #a** reply #b*"),
}


def body_of(row):
    body = {"tools": [], "system": [], "messages": []}
    for word in row.split():
        name = word.rstrip("*")
        block = {"type": "tool_result", "tool_use_id": name[1:]} if name[0] == "#" else {"type": "text", "text": name}
        if lifetime := LIFETIMES[word[len(name) :]]:
            block["cache_control"] = lifetime
        if name in ("tool", "system"):
            body["tools" if name == "tool" else name].append(block)
        else:
            body["messages"].append({"role": "assistant" if name == "reply" else "user", "content": [block]})
    return body


def in_a_shim(body, marks):
    return run("shim/marks.ts", "placeMarks", body, marks)


@pytest.fixture(params=[place_marks, pytest.param(in_a_shim, marks=pytest.mark.slow)], ids=["gateway", "shim"])
def place(request):
    return request.param


@pytest.mark.parametrize(("given", "ours", "sent"), CASES.values(), ids=CASES)
def test_where_the_marks_go(place, given, ours, sent):
    marks = [{"call": word[1:]} if word[0] == "#" else {"text": word} for word in ours.split()]
    assert place(body_of(given), marks) == body_of(sent)


def test_the_providers_automatic_mark_is_one_of_the_four(place):
    automatic = {"cache_control": LIFETIMES["*"]}
    placed = place(body_of("system* hi reply #a reply #b*") | automatic, [{"text": "hi"}, {"call": "a"}])
    assert placed == body_of("system* hi* reply #a reply #b*") | automatic


@pytest.mark.slow
def test_a_shim_turns_a_bare_string_into_a_block_only_to_mark_it():
    body = body_of("system*") | {"messages": [{"role": "user", "content": text} for text in ("one", "two")]}
    assert in_a_shim(body, [])["messages"] == [body["messages"][0], *body_of("two*")["messages"]]
