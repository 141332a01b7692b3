"""A made-up session in Pi's shape, for setup to demonstrate with: an agent mends three failing modules."""

from magic_context.transcript.message import Json

_MODULES = ("invoices", "refunds", "payouts")
_STEPS = ("parse", "validate", "convert", "round", "total", "export")
_CURRENCIES = ("eur", "usd", "gbp", "jpy", "chf", "sek", "pln")


def _source(module: str, mended: bool) -> str:
    rounding = "ROUND_HALF_EVEN" if mended else "ROUND_DOWN"
    functions = (
        f"def {step}_{currency}(entry, rates):\n"
        f'    amount = Decimal(entry["amount"]) * rates["{currency}"]\n'
        f"    return record({step!r}, amount.quantize(CENT, MODE))\n"
        for step in _STEPS
        for currency in _CURRENCIES
    )
    return "\n".join((f'"""Amounts of {module}."""\nMODE = {rounding}\n', *functions))


def _test_log(mended: int) -> str:
    lines = [
        f"tests/test_{module}.py::test_{step}[{currency}] {'FAILED' if at >= mended and step == 'round' else 'PASSED'}"
        for at, module in enumerate(_MODULES)
        for step in _STEPS
        for currency in _CURRENCIES
    ]
    failed = sum(line.endswith("FAILED") for line in lines)
    return "\n".join((f"collected {len(lines)} items", *lines, f"{failed} failed, {len(lines) - failed} passed"))


def messages() -> list[Json]:
    session: list[Json] = []

    def add(role: str, *blocks: Json, **fields: object) -> None:
        session.append({"role": role, "content": list(blocks), **fields})

    def text(words: str) -> Json:
        return {"type": "text", "text": words}

    def use(tool: str, arguments: Json, result: str) -> None:
        call = f"call_{len(session)}"
        add("assistant", {"type": "toolCall", "id": call, "name": tool, "arguments": arguments})
        add("toolResult", text(result), toolCallId=call, toolName=tool)

    for done, module in enumerate(_MODULES):
        path = f"billing/{module}.py"
        add("user", text(f"The rounding tests of {module} fail. Please find out why, and mend it."))
        use("bash", {"command": "pytest -v"}, _test_log(done))
        use("read", {"path": path}, _source(module, False))
        use("edit", {"path": path, "oldText": "ROUND_DOWN", "newText": "ROUND_HALF_EVEN"}, f"Edited {path}.")
        use("read", {"path": path}, _source(module, True))
        use("bash", {"command": "pytest -v"}, _test_log(done + 1))
        add("assistant", text(f"{path} rounded down. It now rounds half to even, and its tests pass."))
    add("user", text("Thanks. Write a commit message for all three."))
    return session
