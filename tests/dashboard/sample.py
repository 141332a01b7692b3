"""Made-up work on a billing service, played through the real daemon by the protocol that hosts use."""

import asyncio
import itertools
import random
import time

from magic_context.sessions.historian import Historian
from tests.conftest import Caller

MODEL = {
    "provider": "sample",
    "id": "model",
    "api": "anthropic-messages",
    "window": 200_000,
    "max_output": 16_000,
    "prices": {"input": 3, "cache_read": 0.3, "cache_write": 3.75, "output": 15},
}
TASKS = [
    ("invoices", "Move billing from floats to Decimal, starting with invoices", "Invoice totals use Decimal"),
    ("refunds", "Partial refunds are a cent short. Find out why.", "Refunds round half to even"),
    ("webhooks", "Make the webhook handler idempotent.", "Webhooks are keyed by event id"),
    ("payouts", "Batch the payouts by currency.", "Payouts are batched per currency"),
    ("taxes", "VAT is charged twice on credit notes. Mend that.", "Credit notes reverse VAT once"),
    ("ledger", "Add a nightly check that the ledger balances.", "The ledger is reconciled nightly"),
    ("exports", "Stream the CSV export, it runs out of memory.", "Exports are streamed in pages"),
    ("dunning", "Retry failed charges after 1, 3 and 7 days.", "Failed charges are retried on a schedule"),
]
MEMORIES = [
    ("ARCHITECTURE", "Amounts are Decimal everywhere, and are stored as integer minor units."),
    ("PROJECT_RULES", "Run `make check` before every commit."),
    ("CONSTRAINTS", "The payment provider sends webhooks at least once, and in any order."),
    ("NAMING", "Database tables are singular: invoice, refund, payout."),
    ("CONFIG_VALUES", "The ledger is reconciled at 02:30 UTC."),
    ("ARCHITECTURE", "Money is kept in integer minor units in the database."),
]
VERBS = ("parse", "validate", "convert", "round", "total", "export", "settle", "void")
CURRENCIES = ("eur", "usd", "gbp", "jpy", "chf", "sek", "pln", "cad", "aud", "nok")


class Clock:
    def __init__(self):
        self.now = time.time()

    def __call__(self):
        return self.now


class Summariser:
    """A host's side of `model.complete`."""

    async def request(self, method, params):
        module, _, title = max(TASKS, key=lambda task: params["prompt"].count(f"/{task[0]}.py"))
        text = f"Title: {title}\nChanged billing/{module}.py and its callers. All of tests/test_{module}.py passes."
        return {"text": text, "model": "sample/model", "usage": {"input": len(params["prompt"]) // 4, "output": 60}}

    def notify(self, method, params):
        pass


def _text(words):
    return {"type": "text", "text": words}


def _source(module, chance):
    pairs = itertools.product(VERBS, CURRENCIES[: chance.randint(3, 10)])
    body = '    amount = Decimal(entry["amount"]) * rates["{1}"]\n    return record("{0}", amount.quantize(CENT))\n'
    functions = (f"def {verb}_{currency}(entry, rates):\n{body.format(verb, currency)}" for verb, currency in pairs)
    return f'"""Amounts of {module}."""\n\nfrom decimal import Decimal\n\n' + "\n".join(functions)


def _test_log(module, failing):
    cases = [f"tests/test_{module}.py::test_{verb}[{currency}]" for verb in VERBS for currency in CURRENCIES]
    lines = [f"{case} {'FAILED' if n < failing else 'PASSED'}" for n, case in enumerate(cases)]
    return "\n".join([f"{failing} failed, {len(cases) - failing} passed", *lines])


def conversation(seed=0):
    """Messages in Pi's shape, without end."""
    chance, calls = random.Random(seed), itertools.count()

    def use(said, *uses):
        """A reply that calls tools, each given as its name, its arguments and its result."""
        made = [
            {"type": "toolCall", "id": f"call_{seed}_{next(calls)}", "name": tool, "arguments": arguments}
            for tool, arguments, _ in uses
        ]
        yield {"role": "assistant", "content": [_text(said), *made]}
        for call, (tool, _, result) in zip(made, uses, strict=True):
            yield {"role": "toolResult", "content": [_text(result)], "toolCallId": call["id"], "toolName": tool}

    for module, prompt, outcome in itertools.islice(itertools.cycle(TASKS), seed % len(TASKS), None):
        path, test = f"billing/{module}.py", {"command": f"pytest -v tests/test_{module}.py"}
        failures = chance.randint(2, 7)
        yield {"role": "user", "content": [_text(prompt)]}
        read = ("read", {"path": path}, _source(module, chance))
        yield from use(f"I will read {path} and run its tests.", read, ("bash", test, _test_log(module, failures)))
        for left in reversed(range(failures)):
            change = {"path": path, "oldText": "round(amount, 2)", "newText": f"{VERBS[left]}(amount).quantize(CENT)"}
            yield from use(f"{VERBS[left]}_eur still rounds a float.", ("edit", change, f"Edited {path}."))
            yield from use("Running the tests again.", ("bash", test, _test_log(module, left)))
        yield {"role": "assistant", "content": [_text(f"Done. {outcome}, and the tests pass.")]}


async def connect(daemon, directory, peer=None):
    directory.mkdir(parents=True, exist_ok=True)
    caller = Caller(daemon, peer or Summariser())
    caller.hello = await caller.call("initialize", directory=str(directory), host="pi", side_calls=True)
    return caller


async def play(caller, key, messages):
    """Ask before each reply, as a host does, and yield the list so far with the daemon's answer."""
    tools = [tool["name"] for tool in caller.hello["tools"]]
    request = {"session": key, "model": MODEL, "tools": tools, "fixed": "You are a coding agent. " * 500, "keep": 0}
    for end, message in enumerate(messages, 1):
        answering = end < len(messages) and messages[end]["role"] == "toolResult"
        if message["role"] != "assistant" and not answering:
            reply = await caller.call("session.prepare", **request, messages=messages[request["keep"] : end])
            request |= {"keep": end, "revision": reply["revision"], "fixed": None}
            yield messages[:end], reply
            await asyncio.gather(*caller.daemon.get(Historian).working.values())  # as if the agent's model were slow


async def session(caller, length, seed=0, clock=None):
    """Returns our number for it. With no provider to report usage, the daemon's own estimate is reported back."""
    key, requests = f"sample-{seed}", itertools.count()
    messages, number = list(itertools.islice(conversation(seed), length)), None
    async for _ in play(caller, key, messages):
        number = number or max(each["id"] for each in (await caller.call("ledger.sessions"))["sessions"])
        [planned] = await caller.call("ledger.requests", id=number, limit=1, offset=next(requests))
        usage = {"cache_read": planned["size"] - planned["rewritten"], "cache_write": planned["rewritten"]}
        await caller.call("session.report", session=key, usage=usage | {"output": 120})
        if clock:
            clock.now += 12
    # A report is stored in the background. Once that write is queued, an empty one waits behind it.
    await asyncio.sleep(0)
    await caller.daemon.store.write(lambda: None)
    return number


async def remember(caller):
    for category, content in MEMORIES:
        await caller.tool("ctx_memory", action="write", category=category, content=content)
