"""A bill as the rows of a table, rounded so that they add up as they are shown."""

from typing import NamedTuple

from magic_context.transcript.message import Json

_PARTS = ("requests", "rebuilds", "summaries", "rereads")


class Amount(NamedTuple):
    tokens: str
    dollars: str


def _rounded(lines: Json, digits: int) -> dict[str, float]:
    """What rounding loses goes to the largest part."""
    shown = {name: round(value, digits) for name, value in lines.items()}
    shown[max(_PARTS, key=shown.__getitem__)] += shown["total"] - sum(shown[name] for name in _PARTS)
    return shown | {"saved": shown["baseline"] - shown["total"], "whole": shown["total"] + shown["output"]}


def amounts(totals: Json) -> dict[str, Amount]:
    """By the names of the ledger's lines, and `whole` for prompts and replies together."""
    digits = 2 if totals["dollars"]["total"] >= 1 else 4
    tokens, dollars = _rounded(totals["tokens"], 0), _rounded(totals["dollars"], digits)

    def signed(value: float, text: str) -> str:
        return "−" * (round(value, digits) < 0) + text.format(abs(value), digits)

    return {name: Amount(signed(tokens[name], "{:,.0f}"), signed(dollars[name], "${:,.{}f}")) for name in tokens}
