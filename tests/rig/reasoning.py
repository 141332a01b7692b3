"""What providers demand of the reasoning in a request. Each regime refuses what another needs."""

import itertools

from tests.rig.request import THINKING, Refusal

REGIMES = ("bound", "open_turn", "keep_all")


class Reasoning:
    """Signs the reasoning in replies and checks it when it comes back.

    bound: a block is valid only after the very prompt that it followed.
    open_turn: the assistant message whose calls are being answered must begin with its reasoning.
    keep_all: every assistant message must.
    """

    def __init__(self, regime):
        assert regime is None or regime in REGIMES
        self.regime = regime
        self._signed = {}

    def sign(self, block, request):
        block["signature"] = f"sig{len(self._signed):09}"
        earlier = self._signatures(request)
        self._signed[block["signature"]] = request.model, request.binding, earlier[-1][0] if earlier else None

    def check(self, request):
        groups = itertools.groupby(request.history, lambda part: part.role)
        turns = [(role, next(parts)) for role, parts in groups if role != "system"]
        openings = [part for role, part in turns if role == "assistant"]
        if self.regime == "bound":
            self._check_binding(request)
        elif self.regime == "keep_all" and request.tools and any(part.kind not in THINKING for part in openings):
            raise Refusal("reasoning", "The `reasoning_content` in the thinking mode must be passed back to the API.")
        elif self.regime == "open_turn" and turns[-1][1].kind == "tool_result" and openings[-1].kind not in THINKING:
            raise Refusal(
                "reasoning",
                f"{openings[-1].path}.type: Expected `thinking` or `redacted_thinking`, but found "
                f"`{openings[-1].kind}`. When `thinking` is enabled, a final `assistant` message must start "
                "with a thinking block.",
            )

    def _signatures(self, request):
        """Another model's blocks are dropped without an error."""
        found = ((part.block.get("signature"), part) for part in request.history if part.kind == "thinking")
        return [(key, part) for key, part in found if self._signed.get(key, [request.model])[0] == request.model]

    def _check_binding(self, request):
        previous = None
        for signature, part in self._signatures(request):
            _, binding, predecessor = self._signed.get(signature, (None, None, None))
            # The oldest blocks may be left out, but none from the middle.
            if binding != part.binding or previous not in (None, predecessor):
                raise Refusal(
                    "reasoning",
                    f"{part.path}: Invalid `signature` in `thinking` block. "
                    "The block is bound to a different conversation.",
                )
            previous = signature
