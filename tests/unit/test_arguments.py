"""Tool arguments as models really send them."""

import contextlib
import importlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from magic_context.errors import UserError
from magic_context.tools import ctx_expand, ctx_memory
from magic_context.tools.arguments import parse
from magic_context.tools.base import all_tools

MODULES = [importlib.import_module(tool.run.__module__) for tool in all_tools().values()]
KINDS = [module.Arguments for module in MODULES if hasattr(module, "Arguments")]


@pytest.mark.parametrize("nothing", [None, "", " ", "null", "None", []])
def test_a_field_that_says_nothing_is_left_out(nothing):
    sent = {"Message": "#7", "start": nothing, "verbose": nothing}
    assert parse(sent, ctx_expand.Arguments) == ctx_expand.Arguments(message=7)


def test_free_text_may_say_null():
    assert parse({"action": "Write", "content": "null"}, ctx_memory.Arguments).content == "null"


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(["[1", "{}", "write"])
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4)


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(KINDS), st.data())
def test_any_arguments_are_read_or_refused(kind, data):
    names = st.sampled_from([field.encode_name for field in structs.fields(kind)])
    with contextlib.suppress(UserError):
        assert isinstance(parse(data.draw(st.dictionaries(names, values)), kind), kind)
