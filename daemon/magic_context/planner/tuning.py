"""Every number that steers the planner, with its unit and its reason. "Fitted" means chosen on recorded sessions."""

from typing import NamedTuple

from magic_context.config.context import Strategy


class Budget(NamedTuple):
    recent: int  # tokens of the newest steps, which stay as they are
    working: int  # tokens of older results that the agent may come back to
    working_share: float  # the most that those may take of the room
    patience: float  # how many times the price of fetching something again we pay to keep it


# What stays. Fitted.
STRATEGIES: dict[Strategy, Budget] = {
    "thrifty": Budget(2500, 12_000, 0.2, 1.0),
    "balanced": Budget(4000, 20_000, 0.4, 3.0),
    "generous": Budget(12_000, 40_000, 0.45, 8.0),
}
IN_USE_STEPS = 8  # steps, times patience and the chance of reuse, for which something counts as in use
LONGEST_HOLD = 100  # steps for which prose stays where history could stand for it
LONG_ANSWER = 300  # tokens that a summary would not do justice to
ANSWERS = 3  # of how many prompts the answer before may stay
REWRITE_STEPS = 12  # requests whose rent equals writing a text to the cache again
INTERRUPTION = 100_000  # tokens of prompt at which we price the request that fetches it
LEAST_IDLE_STEPS = 1.5  # steps, times patience: even a long test log is worked through over several
SMALL_RESULT = 1000  # tokens; below this, size no longer says how long a text matters
# The chance that the agent needs something again, beside a file that it has changed.
REUSE_CHANCES = {"summary": 1.0, "named": 0.35, "read": 0.14, "command": 0.015, "search": 0.015}
OTHER_REUSE_CHANCE = 0.2  # a subagent's report or a fetched page is slow to get again
CHANCE_WEIGHT = 0.3  # when room is short, a likely file outranks a fresher but unlikely one
LEAST_MERGE_GAIN = 200  # tokens

# Shares of the room, which is what the fixed prompt leaves under the first size limit.
RECENT_SHARE = 0.15
RESULTS_SHARE = 0.6
HISTORY_SHARE = 0.5
QUOTES_SHARE = 0.3
MOST_QUOTES = 32_000  # tokens of the user's older prompts

# When a rebuild pays.
LEAST_GAIN = 1000  # tokens; where rewriting is free, less is still not worth disturbing the model
REBUILD_FEE = 2000  # tokens on any rebuild, for the chance that the cache has lost the entry that it counts on
WORTH_HIDING = 60  # tokens; a placeholder would save nothing on a shorter result
PLACEHOLDER_TOKENS = 12
RETHOUGHT = 0.25  # the share of its recent reasoning that a model is assumed to produce again after losing it
TRUSTED_CACHE_LIFE = 0.9  # the share of a cache entry's life in which we count on it; the provider's clock is not ours
MOST_ANCHORS = 4  # cache entries that we keep alive; providers allow about as many marks
MOST_CACHE_ENTRIES = 60  # that we remember; OpenAI looks at its latest 80

# When a summary pays.
LEAST_SUMMARY_STEPS = 8  # fewer say too little to summarise
MOST_SUMMARY_STEPS = 100  # more do not fit one short summary
DIGEST_AFTER_STEPS = 24  # steps that wait before code stands in for a historian that is not there
HISTORIAN_PROMPT, SUMMARY_TOKENS = 400, 250  # tokens of its instructions, and of a usual answer
CONDENSED_STEP = 120  # tokens that a step takes in its prompt

# Near the window. The first limit is the user's execute_threshold_percentage.
FORCE_SHARE = 0.85  # of the usable window: the working set may be emptied
CEILING_SHARE = 0.95  # of the usable window: texts are clipped. The rest is for our miscounting
SQUEEZES = (1.0, 0.7, 0.45, 0.2, 0.0)  # shares of the usual budgets, tried in turn
GENTLE_SQUEEZES = 3  # how many of them are tried below FORCE_SHARE
RELIEF = 0.5  # the share of the room that may stay filled, so that relief lasts
LEAST_RELIEF = 0.08  # share of the first limit; a rebuild that frees less would be repeated on every request
AFTER_OVERFLOW = 0.8  # the share of a refused request's size that the next one may have
LEAST_CLIP = 300  # tokens of a clipped text that always stay
BYTES_PER_TOKEN = 4  # of text in a request, with its JSON
HISTORY_HEADROOM = 0.7  # the share of its budget that shortened history fills, so that it need not be redone soon

# Reminding the agent to make room.
REMIND_FROM = 0.75  # share of the first limit
QUIET_STEPS = 30  # between two reminders
PAYBACK_STEPS = 30  # within which the drop that we ask for must repay its rebuild
