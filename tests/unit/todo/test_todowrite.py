import json

import pytest

from magic_context.tools import todowrite

ON = {"todowrite": True}


def offered(caller):
    return {tool["name"]: tool for tool in caller.hello["tools"]}


@pytest.mark.parametrize(
    ("host", "switches", "expected"),
    [("pi", ON, True), ("pi", None, False), ("omp", ON, False), ("opencode", ON, False), ("", ON, False)],
)
async def test_it_is_offered_only_when_switched_on_in_a_host_without_a_list(connect, host, switches, expected):
    assert (todowrite.TOOL.name in offered(await connect(host=host, switches=switches))) == expected


async def test_its_definition_is_small(connect):
    tool = offered(await connect(host="pi", switches=ON))["todowrite"]
    assert len(json.dumps([tool["name"], tool["description"], tool["parameters"]], separators=",:")) <= 450


@pytest.mark.parametrize(
    ("todos", "reply"),
    [
        ([{"content": "a", "status": "Completed"}, {"content": "b", "status": "in progress"}], "1 of 2 open"),
        ('[{"content": "a"}]', "1 of 1 open"),
        ([], "cleared"),
        ([{"content": "a"}, {"content": " "}], "Todo 2 has no content"),
        ([{"content": "a", "status": "later"}], "'later' is not a valid choice"),
    ],
)
async def test_replies(connect, todos, reply):
    assert reply in await (await connect(host="pi", switches=ON)).tool("todowrite", todos=todos)
