import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from magic_context.config import jsonc
from magic_context.errors import UserError

seeded = settings(derandomize=True, deadline=None, max_examples=80, database=None)
words = st.text('ab/*",:]}\\\n é', max_size=5)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)


def spelled(value, random):
    """The value as a person might write it."""

    def gap():
        return random.choice(["", "", " ", "\n  ", "\r\n", ' /* kept ", */ ', " // kept ]},\n"])

    if isinstance(value, dict):
        items, ends = [f"{json.dumps(key)}{gap()}:{spelled(each, random)}" for key, each in value.items()], "{}"
    elif isinstance(value, list):
        items, ends = [spelled(each, random) for each in value], "[]"
    else:
        return gap() + json.dumps(value) + gap()
    comma = random.choice(["", ","]) if items else ""
    return ends[0] + ",".join(gap() + item for item in items) + comma + gap() + ends[1]


@seeded
@given(st.dictionaries(words, values, max_size=3), words, values, st.randoms(use_true_random=True))
def test_edits_change_one_value_and_keep_the_comments(document, key, value, random):
    document = {"list": [1, 2, 3][: random.randrange(4)]} | document
    text = spelled(document, random)
    assert jsonc.parse(text) == document
    changed, longer = jsonc.put(text, [key], value), jsonc.append(text, ["list"], value)
    assert jsonc.parse(changed) == document | {key: value}
    assert jsonc.parse(longer) == document | {"list": [*document["list"], value]}
    assert longer.count("kept") == text.count("kept")
    assert jsonc.parse(jsonc.remove(changed, [key])) == {k: v for k, v in document.items() if k != key}
    for index in range(len(document["list"])):
        shorter = jsonc.remove(text, ["list", index])
        assert jsonc.parse(shorter)["list"] == document["list"][:index] + document["list"][index + 1 :]
        assert shorter.count("kept") == text.count("kept")


@seeded
@given(st.text('{}[],:"/*\\\n 1a', max_size=20))
def test_any_text_gives_a_value_or_a_clear_error(text):
    with contextlib.suppress(UserError):
        assert jsonc.parse(jsonc.put(text, ["a", "b"], 1))["a"]["b"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "{}\n",
        '{"a": 1}',
        '{ "a": 1 }',
        '{\n  "a": 1\n}\n',
        '{\n\t"a": 1, // why\n}\n',
        '// top\r\n{\r\n    "a": [1] // why\r\n    // "b": 2\r\n}\r\n',
        "{\n  // nothing yet\n}\n",
    ],
)
def test_removing_what_was_added_restores_the_file(text):
    assert jsonc.remove(jsonc.put(text, ["new", "key"], [1]), ["new"]) == text


def test_a_new_key_follows_the_layout_of_the_file():
    assert jsonc.put('{\n\t"a": 1 // why\n}\n', ["b", "c"], 2) == '{\n\t"a": 1, // why\n\t"b": {\n\t\t"c": 2\n\t}\n}\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('/* one\ntwo */ {\n "a": 1\n "b": 2}', "f:4:2: Expecting ','"),
        ("{'a': 1}", "f:1:2: .*use double quotes"),
        ('{"a": 1 /* open', "f:1:9: .*not closed"),
        ("[,]", "f:1:2"),
        ("[" * 200_000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_an_error_names_the_place_and_the_cause(text, message):
    with pytest.raises(UserError, match=message):
        jsonc.parse(text, "f")
