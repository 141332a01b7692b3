import re

from hypothesis import given, settings
from hypothesis import strategies as st

from magic_context.memory import hidden

MARKUP = ["<!--", "-->", "<details>", "</details>", "```", "~~~", "`", "\n", "[", "[^", "]:", "![", "](", ")", '"', " "]
pieces = st.lists(st.sampled_from([*MARKUP, " " * 40, "\n" * 11, "\\", None, None, None, None]), max_size=30)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(pieces)
def test_labelling_any_markup_keeps_every_word_in_its_order(pieces):
    text = "".join(piece or f"W{number}" for number, piece in enumerate(pieces))
    assert re.findall(r"W\d+", hidden.label(text)) == re.findall(r"W\d+", text)
