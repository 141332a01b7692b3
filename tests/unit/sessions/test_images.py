"""Bytes and images have a budget, as tokens do."""

import json

import pytest

from magic_context.errors import UserError
from tests.rig import errors


def shot(number, size=50_000):
    return {"type": "image", "data": f"{number:04}" * (size // 4), "mimeType": "image/png"}


def images_in(request):
    blocks = [inner for part in request.history for inner in part.block.get("content", [part.block])]
    return [int(block["source"][:4]) for block in blocks if block["type"] == "image"]


def paste(host, number, size=50_000):
    host.add("user", content=[{"type": "text", "text": f"Screen {number}."}, shot(number, size)])


async def send(host, refusal):
    """Retry as a shim does. `refusal` gives a provider's error for a request, or nothing. Counts the refusals."""
    refused = 0
    while error := refusal(await host.prepare()):
        refused += 1
        assert (await host.call("session.report", error=error))["retry"]
    await host.step()
    return refused


@pytest.mark.parametrize("error", errors.BYTES, ids=lambda error: error.name)
async def test_a_413_teaches_a_limit_on_bytes_and_none_on_tokens(world, error):
    def too_large(request):
        size = len(json.dumps(request.body))
        return size > 300_000 and f"{error.status} {error.saying(size, 300_000)}"

    host, refused = await world.host(), 0
    for number in range(14):
        paste(host, number)
        refused += await send(host, too_large)
        assert images_in(host.requests[-1])[-1] == number
    assert 1 <= refused <= 2
    assert [each["fact"] for each in (await host.call("models.lessons"))["lessons"]] == ["max_request_bytes"]
    assert "/200k" in host.plans[-1]["status"]
    assert host.refusals == []


@pytest.mark.parametrize("error", errors.IMAGES, ids=lambda error: error.name)
async def test_a_limit_on_the_number_of_images_is_learned(world, error):
    def too_many(request):
        count = len(images_in(request))
        return count > 4 and f"{error.status} {error.saying(count, 4)}"

    host, refused = await world.host(), 0
    for number in range(12):
        paste(host, number, 400)
        refused += await send(host, too_many)
        assert images_in(host.requests[-1])[-1] == number
    assert refused == 1


@pytest.mark.parametrize("error", errors.IMAGE, ids=lambda error: error.name)
async def test_an_image_that_is_refused_leaves_alone_and_the_agent_is_told(world, error):
    host = await world.host()
    paste(host, 1, 400)
    await host.step(("read", {"path": "big.png"}, [{"type": "text", "text": "Read big.png"}, shot(2)]))
    assert await send(host, lambda request: 2 in images_in(request) and error.saying(50_000, 10_000)) == 1
    assert images_in(host.requests[-1]) == [1]
    assert "Read big.png\n[An image that the provider refused. A smaller copy" in host.requests[-1].last_result


@pytest.mark.parametrize("denied", [(), ("ctx_reduce",)], ids=["tagged", "untagged"])
async def test_old_images_leave_first_in_batches_and_can_be_recovered(world, denied):
    world.configure(models={"*": {"max_images": 6}})
    host = await world.host()
    host.denied = denied
    for number in range(12):
        paste(host, number, 400)
        await host.step()
        shown = images_in(host.requests[-1])
        assert shown == list(range(number + 1))[-len(shown) :]
        assert len(shown) <= 6
    assert len(host.rebuilds) == 2
    name, _, number = host.requests[-1].text.partition("Original: ctx_expand ")[2].partition("]")[0].partition("=")
    original = await host.call("tool.call", name="ctx_expand", arguments={name: int(number)})
    assert [media["data"] for media in original["media"]] == [shot(0, 400)["data"]]


async def test_the_tables_limit_on_bytes_is_kept_with_no_refusal(world):
    host = await world.host()
    for number in range(10):
        paste(host, number, 4_000_000)
        await host.step()
        assert 0 < len(images_in(host.requests.pop())) < 8


async def test_an_image_that_the_model_has_not_seen_reaches_the_provider_whatever_we_have_learned(world):
    host = await world.host()
    paste(host, 1)
    await send(host, lambda request: images_in(request) and "image exceeds 5 MB maximum: 50000 bytes > 10000 bytes")
    assert (await host.call("models.lessons"))["lessons"]
    paste(host, 2)
    assert images_in(await host.ask()) == [2]
    assert (await host.call("models.lessons"))["lessons"] == []


async def test_a_list_that_is_sent_in_pieces_is_planned_as_one(world):
    host = await world.host()
    for number in range(3):
        paste(host, number, 400)
        await host.step()
    whole = await host.call("session.peek", messages=host.messages)
    for piece in (host.messages[:2], host.messages[2:4]):
        await host.call("session.stage", batch="one", messages=piece)
    assert await host.call("session.peek", batch="one", messages=host.messages[4:]) == whole
    with pytest.raises(UserError, match="Send the list again"):  # as after a restart between two pieces
        await host.call("session.record", batch="one", messages=host.messages[4:])
