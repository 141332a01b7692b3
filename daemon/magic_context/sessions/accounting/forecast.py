"""What is known of a request before it is sent."""

from dataclasses import dataclass, replace

from magic_context.planner.situation import Cause, Decision, Situation, Terms
from magic_context.sessions.accounting.warming import Pause
from magic_context.transcript.steps import Step, Timeline

# The host alone would make no call of these. What ctx_expand returns counts as fetched again.
OUR_TOOLS = frozenset({"ctx_reduce", "context", "ctx_search", "ctx_memory", "ctx_note", "get_context", "remember"})


@dataclass(frozen=True)
class Forecast:
    """Sizes are in our tokens."""

    terms: Terms
    size: int
    fixed: int  # the system prompt and tools
    overhead: int  # our tools and guidance, within those
    added: int  # the steps that are new since the last request, as the host gave them
    rewritten: int  # what the cache is not expected to have
    cause: Cause | None
    cold: bool  # the cache is thought to be lost, whatever we do
    pause: Pause
    refetched: int  # the new results that only fetch again what we hid
    asking: int  # what the model wrote to ask for them, if it did nothing else
    host_added: int  # the part of `added` that the host alone would have too
    host_skips: bool  # the host alone would make no such request
    host_steps: list[int] | None  # the sizes of all its steps, when its prompt has to be counted afresh
    host_compacts: bool  # False where the real host still compacts, so that it needs no modelling
    unmarked: bool = False  # neither we nor the host can place a breakpoint

    def after_failure(self, failed: "Forecast") -> "Forecast":
        """The cache never got the failed request, so this one pays for what that brought."""
        return replace(
            self,
            added=self.added + failed.added,
            rewritten=min(self.size, self.rewritten + failed.rewritten),
            cause=self.cause or failed.cause,
            cold=self.cold or failed.cold,
            pause=failed.pause,
            refetched=self.refetched + failed.refetched,
            asking=0 if self.added else failed.asking,
            host_added=self.host_added + failed.host_added,
            host_skips=failed.host_skips and not self.added,
        )


def _host_tokens(step: Step) -> int:
    ours = [item for item in step.items if item.call.tool in OUR_TOOLS]
    if ours and len(ours) == len(step.items):
        return 0
    return step.tokens - sum(item.call.tokens + (item.result.tokens if item.result else 0) for item in ours)


def forecast(
    timeline: Timeline, since: int, decision: Decision, situation: Situation, overhead: int, pause: Pause, afresh: bool
) -> Forecast:
    """`since` is the ordinal with which the last request ended. `afresh` says that nothing is known of that one."""
    steps = timeline.steps[timeline.index_after(since) :]
    replies = [index for index, step in enumerate(steps) if step.is_reply]
    if len(replies) > 1:  # the requests between went out without us
        steps, afresh = steps[replies[-1] :], True
    refetched, refetch_only = decision.refetched, decision.refetch_only
    host_added = max(0, sum(map(_host_tokens, steps)) - refetched)
    only_results = len(steps) == 1 and bool(steps[0].items)
    host_skips = only_results and (refetch_only or not _host_tokens(steps[0]))
    afresh = afresh or decision.cause == Cause.MODEL_SWITCH  # another model counts differently
    return Forecast(
        terms=situation.terms,
        size=decision.size,
        fixed=situation.fixed_tokens,
        overhead=min(overhead, situation.fixed_tokens),
        added=sum(step.tokens for step in steps),
        rewritten=decision.rewritten,
        cause=decision.cause,
        cold=decision.cold,
        pause=pause,
        refetched=refetched,
        asking=steps[0].fixed_tokens if only_results and refetch_only else 0,
        host_added=0 if host_skips else host_added,
        host_skips=host_skips,
        host_steps=list(map(_host_tokens, timeline.steps)) if afresh else None,
        host_compacts=situation.automatic,
        unmarked=situation.is_unmarked,
    )
