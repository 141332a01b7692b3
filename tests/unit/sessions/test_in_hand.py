"""The planner knows what the agent is in the middle of, and notices when it was wrong."""

import pytest

from magic_context.planner.situation import Fetches
from magic_context.sessions.registry import Address, Sessions
from tests.unit.sessions.test_heeded import rebuilt
from tests.unit.sessions.world import filler


def read(path, text):
    return "read", {"path": path}, text


def edit(path, old, new="a line that the agent wrote"):
    return "edit", {"path": path, "oldText": old, "newText": new}, "Edited."


@pytest.fixture
async def host(world):
    host = await world.host()
    host.say("Work.")
    return host


async def let_go(host, *paths, tokens=3000):
    """Reads files, and works on something else until they have left."""
    texts = [filler(tokens) for _ in paths]
    await host.step(*map(read, paths, texts))
    await host.step(("write", {"path": "other.py", "content": "x"}, "Written."))
    text = await rebuilt(host, 14)
    assert not any(each in text for each in texts)
    return texts


async def fetches(host):
    async with host.world.daemon.get(Sessions).use(Address("pi", host.session)) as session:
        return session.meter.fetches, session.project_fetches


@pytest.mark.parametrize("window", [200_000, 1_000_000])
async def test_the_sources_of_a_review_stay_until_it_is_answered(world, window):
    host, texts = await world.host(window=window), [filler(4500) for _ in range(19)]
    host.say("Review these.")
    for number, text in enumerate(texts):
        await host.step(read(f"{number}.py", text))
        await host.run(filler(900))
    await host.step(text="It is fine.")
    assert all(text in host.requests[-1].results[call] for call, text in _reads(host, texts))
    host.say("Now something else.")
    later = await rebuilt(host, 10)
    assert not any(text in later for text in texts)


def _reads(host, texts):
    results = [message for message in host.messages if message.get("toolName") == "read"]
    return zip((message["toolCallId"] for message in results), texts, strict=True)


async def test_files_that_were_read_up_front_wait_for_their_turn(host):
    texts = [filler(3000) for _ in range(8)]
    for number, text in enumerate(texts):
        await host.step(read(f"{number}.py", text))
    for number, text in enumerate(texts):
        await host.step(edit(f"{number}.py", old := text.splitlines()[50]))
        assert old in host.requests[-1].text
        await rebuilt(host, 4)
    assert texts[0].splitlines()[200] not in host.requests[-1].text


async def test_the_file_that_was_changed_last_stays_through_a_long_hunt(host):
    lines = filler(4000).splitlines()
    await host.step(read("a.py", "\n".join(lines)))
    await host.step(edit("a.py", lines[0]))
    assert "\n".join(lines[1:]) in await rebuilt(host, 30)


async def test_a_file_that_is_still_spoken_of_stays(host):
    kept, gone = filler(3000), filler(3000)
    await host.step(read("kept.py", kept), read("gone.py", gone))
    await host.step(("write", {"path": "other.py", "content": "x"}, "Written."))
    await host.work(12, tokens=900)
    await host.step(("bash", {"command": "ls"}, ""), text="The cause may be in kept.py.")
    text = await rebuilt(host, 3)
    assert (kept in text, gone in text) == (True, False)


async def test_overlapping_reads_by_any_tool_leave_one_copy_of_each_line(host):
    lines = filler(6000).splitlines()
    numbered = "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines[150:400], 151))
    await host.step(("read", {"path": "/app/src/a.py", "offset": 1, "limit": 300}, "\n".join(lines[:300])))
    await host.step(("bash", {"command": "nl -ba src/a.py | sed -n '151,400p'"}, numbered))
    await host.step(("bash", {"command": "cd src && sed -n '351,450p' a.py"}, "\n".join(lines[350:450])))
    text = await rebuilt(host, 8)
    assert "\n".join(lines[:450]) in text
    assert [text.count(line) for line in (lines[200], lines[375])] == [1, 1]


@pytest.mark.parametrize("pointer", ["prompt", "todo", "failed edit"])
async def test_a_file_comes_back_when_something_points_at_it(host, pointer):
    wanted, other = await let_go(host, "src/parser.py", "src/lexer.py")
    before = host.requests[-1]
    if pointer == "prompt":
        await host.step()
        host.say("Now mend parser.py, please.")
    elif pointer == "todo":
        todos = [{"content": "Mend parser.py", "status": "in_progress"}, {"content": "lexer.py", "status": "pending"}]
        await host.step(("todowrite", {"todos": todos}, "Saved."))
    else:
        await host.step(edit("src/parser.py", "no such text"))
        host.messages[-1]["isError"] = True
    request = await host.ask()
    assert request.extends(before)
    assert (wanted in request.text, other in request.text) == (True, False)
    assert "anything else may have changed them since" in request.text
    assert wanted in await rebuilt(host, 4)


async def test_an_edit_from_memory_brings_the_file_back_with_that_edit(host):
    (text,) = await let_go(host, "a.py")
    first, rest = text.split("\n", 1)
    await host.step(edit("a.py", first, "import os"))
    assert f"import os\n{rest}" in (await host.ask()).text


async def test_what_the_agent_dropped_does_not_come_back(host):
    lines = filler(2000).splitlines()
    await host.step(read("a.py", "\n".join(lines)))
    await host.step(edit("a.py", lines[0]))
    assert 'path="a.py" shown="all of it" tag="§3§"' in await rebuilt(host, 6)
    assert (await host.step(("ctx_reduce", {"drop": "3"})))[0].startswith("Dropped tags: 3.")
    assert lines[50] not in (await host.ask()).text
    host.say("What about a.py?")
    assert lines[50] not in await rebuilt(host, 2)


async def test_only_fetching_again_what_we_hid_is_counted(host):
    same, changed = await let_go(host, "a.py", "b.py")
    for call in (read("b.py", filler(3000)), read("c.py", changed), read("a.py", same), read("a.py", same)):
        await host.step(call)
    await host.ask()
    assert (await fetches(host))[0] == Fetches(let_go=2, again=1)


async def test_files_are_kept_longer_once_they_have_been_fetched_again_here_or_in_the_project(world, host):
    async def lasts(host):
        text = filler(3000)
        await host.step(read(f"{len(host.requests)}.py", text))
        await host.step(("write", {"path": "other.py", "content": "y"}, "Written."))
        return text in await rebuilt(host, 10)

    assert not await lasts(host)
    paths = [f"{name}.py" for name in "abcdef"]
    await host.step(*map(read, paths, await let_go(host, *paths, tokens=1500)))
    assert await lasts(host)
    later = await world.host()
    later.say("Another task.")
    assert await lasts(later)
    assert (await fetches(later))[1].again == 6
