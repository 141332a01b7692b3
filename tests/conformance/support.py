"""The vocabulary of the conformance tests."""

import itertools
import random

import pytest

from tests.conformance import variants
from tests.rig.host import drivers
from tests.rig.request import TAG
from tests.rig.script import call

OUR_TOOLS = {
    *("ctx_reduce", "ctx_expand", "ctx_note", "ctx_memory", "ctx_memory_list", "ctx_search"),
    *("context", "get_context", "remember"),
}
OTHER_WIRES = {"pi": ("openai", "responses", "gemini"), "opencode2": ("openai",)}
WORDS = "alpha build cache delta error fetch graph index merge parse query retry state token value worker".split()  # noqa: SIM905


def on_hosts(*needs, all_wires=False, only=None):
    """Run a test on each host that can do all of `needs`; core cases also over the other providers' wires."""
    names = [name for name, driver in drivers().items() if driver.can >= set(needs) and name in (only or [name])]
    cases = [(name, "anthropic") for name in names]
    cases += [(name, wire) for name in names if all_wires for wire in OTHER_WIRES.get(name, ())]

    def mark(test):
        chosen = [case for case in cases if case[0] != "codex"]
        chosen += [("codex", variant) for variant in variants.of(test.__name__) if "codex" in names]
        ids = ["-".join(case).removesuffix("-anthropic").rstrip("-") for case in chosen]
        return pytest.mark.parametrize("host", chosen, ids=ids, indirect=True)(pytest.mark.slow(test))

    return mark


class Output:
    """A command's output, with a word in its middle that is found nowhere else."""

    def __init__(self, host, name, size=6000):
        words = random.Random(name)
        lines = [f"{n} {' '.join(words.choices(WORDS, k=10))}" for n in range(size // 64)]
        self.needle = f"needle{words.getrandbits(40):x}"
        lines.insert(len(lines) // 2, f'{self.needle} <é> & "日本語"')
        self.text = "\n".join(lines)
        (host.project / f"{name}.txt").write_text(self.text + "\n")
        self.call = host.shell(f"cat {name}.txt")
        self.id, self.tag = self.call["id"], None

    def drop(self, request):
        """A step: the agent drops this output by the tag that it sees on it."""
        self.tag = request.tag_of(self.needle)
        return call("ctx_reduce", drop=str(self.tag))

    def expand(self, request):
        """A step: the agent asks for it back."""
        return call("ctx_expand", tag=self.tag)

    def is_dropped(self, request):
        return f"[dropped §{self.tag}§]" in request.results.get(self.id, "") and self.needle not in request.text


def ours(request):
    return OUR_TOOLS & set(request.tools)


def tagged(request):
    return bool(TAG.search(request.text))


def rebuilds(requests):
    """How each request that does not extend the one before differs from it."""
    changes = ((n, later.difference(earlier)) for n, (earlier, later) in enumerate(itertools.pairwise(requests), 1))
    return [f"request {n}: {change}" for n, change in changes if change]


def fixed_tokens(request):
    """The size of the tool definitions and the system prompt."""
    return request.parts[-len(request.history) - 1].total
