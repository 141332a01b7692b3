import itertools

import msgspec

from magic_context.transcript import edits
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
