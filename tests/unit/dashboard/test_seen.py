import itertools

import msgspec

from magic_context.planner.situation import Cause
from magic_context.sessions import causes
from magic_context.transcript import edits
from magic_context.transcript.text import compact
from magic_context_adapters.pi.codec import decode
from tests.dashboard import sample


def sent(messages, reply):
    patched = edits.apply(messages, msgspec.convert(reply["patches"], list[edits.Patch]))
    return [(message.role, part.text) for message in map(decode, patched) for part in message.parts]


def shown(pieces):
    parts = []
    for piece in pieces:
        if piece["kind"] == "notice":
            parts[-1] = (parts[-1][0], parts[-1][1] + piece["text"])
        elif piece["sent"]:
            parts.append((piece["role"], piece["text"]))
    return parts


async def test_every_request_of_two_branches_is_shown_as_it_was_sent(host):
    trunk = list(itertools.islice(sample.conversation(), 120))
    prompts = [at for at, message in enumerate(trunk) if message["role"] == "user"]
    branch = trunk[: prompts[-2]] + list(itertools.islice(sample.conversation(3), 50))
    requests = []
    for messages in (trunk, branch):
        async for so_far, reply in sample.play(host, "tree", messages):
            requests.append(sent(so_far, reply))
            if len(requests) == 10:
                await sample.remember(host)
    kinds = set()
    for number, request in enumerate(requests, 1):
        pieces = (await host.call("ledger.seen", id=1, request=number))["pieces"]
        assert shown(pieces) == request, f"request {number}"
        kinds |= {piece["kind"] for piece in pieces}
    assert kinds >= {"briefing", "history", "notice"}


async def test_each_change_has_its_reason_its_true_size_and_the_request_that_first_showed_it(host, browser):
    await sample.session(host, 200)
    first_shown, blamed = {}, set()
    for number in range(1, (await host.call("ledger.session", id=1))["totals"]["requests"] + 1):
        seen = await host.call("ledger.seen", id=1, request=number)
        assert bool(seen["departures"]) == bool(seen["request"]["cause"])
        for piece in (each for each in seen["pieces"] if each["fate"] not in ("kept", "injected")):
            name = piece["end"] if piece["kind"] == "history" else piece["text"]
            assert piece["why"] and piece["rebuild"] == first_shown.setdefault(name, number)
            blamed.add((piece["fate"], piece["rebuild"]))
    assert {fate for fate, _ in blamed} >= {"dropped", "summarised"} and len({number for _, number in blamed}) > 1
    history = next(piece for piece in seen["pieces"] if piece["kind"] == "history")
    messages = await host.call("ledger.messages", id=1, start=history["start"], end=history["end"])
    assert history["original_tokens"] == sum(part["tokens"] for each in messages for part in each["message"]["parts"])

    number = min(number for fate, number in blamed if fate == "dropped") + 1
    seen = await host.call("ledger.seen", id=1, request=number)
    page = " ".join((await (await browser.get(f"/sessions/1/seen?request={number}")).text()).split())
    dropped = sum(piece["original_tokens"] for piece in seen["pieces"] if piece["fate"] == "dropped")
    scale = (await host.call("ledger.session", id=1))["scale"]
    assert f"Dropped </a> <small> {compact(dropped * scale)} →" in page and "Done by the rebuild at" in page
    assert "rent reached" not in page and tells_the_cause(page)
    assert tells_the_cause((await host.call("command.run", session="sample-0", name="ctx-status"))["text"])


def tells_the_cause(text):
    return causes.SENTENCES[Cause.RENT] in text


def test_every_cause_has_a_sentence():
    assert set(causes.SENTENCES) == set(Cause)


async def test_pins_and_a_pause_are_shown_from_the_request_that_took_them_up(host, browser):
    async for so_far, _ in sample.play(host, "pins", list(itertools.islice(sample.conversation(), 6))):
        if len(so_far) == 4:
            await host.call("command.run", session="pins", name="ctx-pin", arguments="billing/invoices.py, 1")
            await host.call("command.run", session="pins", name="ctx-pause")
    for path, shown in (("", True), ("/seen?request=3", True), ("/seen?request=2", False)):
        page = await (await browser.get(f"/sessions/1{path}")).text()
        assert [words in page for words in (">Paused<", "<code>billing/invoices.py", "<code>§1§")] == [shown] * 3


async def test_a_spill_is_shortened_and_only_a_placeholder_is_dropped(host):
    messages = list(itertools.islice(sample.conversation(), 120))
    messages[3]["content"][0]["text"] = "a line of the log\n" * 20_000
    requests = [reply async for _, reply in sample.play(host, "spill", messages)]
    fates = {}
    for number in range(1, len(requests) + 1):
        for piece in (await host.call("ledger.seen", id=1, request=number))["pieces"]:
            fates.setdefault(piece["fate"], set()).add(piece["text"])
    assert any('"spilled"' in text for text in fates["shortened"])
    assert all(not text or text.startswith("[dropped §") for text in fates["dropped"])
